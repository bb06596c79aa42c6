// While a list is on its way, its state is fetched again, and nothing else on the page moves.
async function refreshLists() {
  if (!document.querySelector("[data-busy]")) return;
  const response = await fetch("/settings/lists", { redirect: "manual" }).catch(() => null);
  if (response?.type === "opaqueredirect") return; // The session has ended.
  const fresh = new DOMParser().parseFromString(response?.ok ? await response.text() : "", "text/html");
  for (const list of document.querySelectorAll("[data-list]")) {
    const state = fresh.querySelector(`[data-list="${list.dataset.list}"]`);
    if (state) list.replaceWith(state.cloneNode(true));
  }
  setTimeout(refreshLists, 1000);
}
setTimeout(refreshLists, 500);
