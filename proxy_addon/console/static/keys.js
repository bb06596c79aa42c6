// A key presses the button, follows the link or enters the field that has it as data-key.
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, select, textarea");
  if (isTyping && event.key === "Escape") event.target.blur();
  // A key that is held down must not answer for the pages that follow.
  if (isTyping || event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  const control = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key.toLowerCase());
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});
