// Only Lexgate can answer for its own host, so a browser that loads this picture goes through the proxy.
const check = document.querySelector("[data-check]");
const loads = (scheme) => new Promise((resolve) => {
  const picture = new Image();
  picture.onload = () => resolve(true);
  picture.onerror = () => resolve(false);
  picture.src = `${scheme}://${check.dataset.check}?${Date.now()}`;
  setTimeout(() => resolve(false), 8000);
});
const show = (outcome) => check.querySelectorAll("[data-outcome]").forEach((one) => { one.hidden = one.dataset.outcome !== outcome; });

// Each failure is a refused handshake in the journal, so the tries are few, and start again when the user comes back.
let triesLeft = 0, isRunning = false;
async function run() {
  triesLeft = 5;
  if (isRunning) return;
  for (isRunning = true; triesLeft > 0; triesLeft--) {
    // A page that came over HTTPS may load nothing over HTTP.
    const outcome = await loads("https") ? "works" : location.protocol === "http:" && await loads("http") ? "untrusted" : "unfiltered";
    show(outcome);
    if (outcome === "works") break;
    await new Promise((resolve) => setTimeout(resolve, 3000));
  }
  isRunning = false;
}
if (check) {
  show("checking");
  run();
  addEventListener("focus", run);
}
