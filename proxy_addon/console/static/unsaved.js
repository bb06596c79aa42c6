// A page has several forms, and sending one loads it anew. What was typed into the others is carried over, and leaving
// the page with unsaved edits asks first.
const CARRIED = "lexgate-unsaved", PER_LOAD = ["csrf", "once", "base"];
const editable = (form) => [...form.elements].filter((one) => one.name && !["hidden", "password", "file", "submit"].includes(one.type));
const isTicked = (control) => ["checkbox", "radio"].includes(control.type);
const nameOf = (control) => isTicked(control) ? `${control.name}=${control.value}` : control.name;
const stateOf = (control) => isTicked(control) ? "checked" : "value";
const identityOf = (form) => JSON.stringify([...form.querySelectorAll("[type=hidden]")]
  .filter((one) => !PER_LOAD.includes(one.name)).map((one) => one.value));

addEventListener("DOMContentLoaded", () => {
  // A form with no name is only a button.
  const forms = [...document.forms].filter((form) => form.elements.form?.value);
  const loaded = new Map(forms.flatMap(editable).map((one) => [one, one[stateOf(one)]]));
  const editsOf = (form) => editable(form).filter((one) => one[stateOf(one)] !== loaded.get(one));

  const carried = JSON.parse(sessionStorage.getItem(CARRIED) ?? "{}");
  sessionStorage.removeItem(CARRIED);
  for (const form of forms.filter((one) => identityOf(one) in carried)) {
    const { edits, base } = carried[identityOf(form)];
    for (const control of editable(form).filter((one) => nameOf(one) in edits)) control[stateOf(control)] = edits[nameOf(control)];
    if (base) form.elements.base.value = base; // So that an edit which someone made meanwhile is still noticed.
    for (const control of editsOf(form)) control.closest("details")?.setAttribute("open", "");
    if (editsOf(form).length) form.querySelector("button").after(document.querySelector("#unsaved").content.cloneNode(true));
  }

  let isSending = false;
  addEventListener("submit", (event) => {
    isSending = true;
    const others = forms.filter((form) => form !== event.target && editsOf(form).length).map((form) => {
      const edits = Object.fromEntries(editsOf(form).map((one) => [nameOf(one), one[stateOf(one)]]));
      return [identityOf(form), { edits, base: form.elements.base?.value }];
    });
    sessionStorage.setItem(CARRIED, JSON.stringify(Object.fromEntries(others)));
  });
  addEventListener("beforeunload", (event) => {
    if (!isSending && forms.some((form) => editsOf(form).length)) event.preventDefault();
    isSending = false;
  });
});
