"""Headless Chromium, set up to use a proxy and to trust its CA as a user's would."""

import os
import shutil
import subprocess
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.support.samples import need

_WATCH_FOCUS = """() => {
  const controls = document.querySelectorAll("a[href], button, input, select, textarea, summary, [tabindex]");
  const missed = new Set([...controls].filter((one) => one.checkVisibility() && !one.disabled));
  const hasRing = (one) =>
    one?.checkVisibility({opacityProperty: true}) && getComputedStyle(one).outlineStyle !== "none";
  // The arrow keys move within these, so Tab stops at one of each.
  const groupOf = (one) => one.closest(".week") || (one.type === "radio" && one.name) || one;
  document.addEventListener("keyup", () => {
    const focused = document.activeElement;
    if (hasRing(focused) || hasRing(focused.nextElementSibling)) {
      missed.forEach((one) => groupOf(one) === groupOf(focused) && missed.delete(one));
    }
  });
  return missed;
}"""


@contextmanager
def chromium(proxy, home, **options):
    with sync_playwright() as playwright, launch(playwright, home, [proxy.ca]) as browser:
        yield proxied_context(browser, proxy, **options).new_page()


def launch(playwright, home, authorities, *, loopback_names=(), arguments=()):
    """A browser, closed by `with`, that trusts the CAs in the files `authorities`."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(program and shutil.which("certutil"), "Chromium and certutil")
    (home / ".pki" / "nssdb").mkdir(parents=True, exist_ok=True)
    certutil = ["certutil", "-d", f"sql:{home}/.pki/nssdb"]
    subprocess.run([*certutil, "-N", "--empty-password"], check=True, stdin=subprocess.DEVNULL)
    for file in authorities:
        subprocess.run([*certutil, "-A", "-t", "C,,", "-n", file.stem, "-i", file], check=True)
    # Any other name resolves to nothing, the browser's own calls home included.
    rules = [
        *(f"MAP {name} 127.0.0.1" for name in loopback_names),
        "MAP * ~NOTFOUND",
        "EXCLUDE 127.0.0.1",
        "EXCLUDE ::1",
    ]
    arguments = ["--disable-quic", f"--host-resolver-rules={', '.join(rules)}", *arguments]
    environment = {**os.environ, "HOME": str(home)}
    return closing(playwright.chromium.launch(executable_path=program, args=arguments, env=environment))


def proxied_context(browser, proxy, **options):
    # Only the test's own pages go through the proxy.
    bypass = "<-loopback>,*.google.com,*.googleapis.com,*.gstatic.com"
    return browser.new_context(proxy={"server": proxy.url, "bypass": bypass}, **options)


def missed_by_keyboard(page):
    """The visible controls that Tab does not reach, or where the focus cannot be seen."""
    missed = page.evaluate_handle(_WATCH_FOCUS)
    for _ in range(50):
        for _ in range(10):
            page.keyboard.press("Tab")
        if not missed.evaluate("missed => missed.size"):
            break
    return missed.evaluate("missed => [...missed].map((one) => one.outerHTML)")
