"""Headless Chromium, set up to use a proxy and to trust its CA as a user's would."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from benchmarks.chromium import chromium_program, launch_chromium, proxied_context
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
        yield proxied_context(browser, proxy.url, **options).new_page()


def launch(playwright, home, authorities, **options):
    """A browser, closed by `with`, that trusts the CAs in the files `authorities`."""
    need(chromium_program(), "Chromium and certutil")
    return launch_chromium(playwright, home, authorities, **options)


def missed_by_keyboard(page):
    """The visible controls that Tab does not reach, or where the focus cannot be seen."""
    missed = page.evaluate_handle(_WATCH_FOCUS)
    for _ in range(50):
        for _ in range(10):
            page.keyboard.press("Tab")
        if not missed.evaluate("missed => missed.size"):
            break
    return missed.evaluate("missed => [...missed].map((one) => one.outerHTML)")
