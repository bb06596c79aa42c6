"""Opening an address in the browser, and saying what came of it."""

import time
from dataclasses import dataclass

from playwright.sync_api import Error

SECONDS = 10
# Starting a renderer for each site would take most of the time, and an error page that reloads itself would add
# requests of its own. Neither switch touches the network stack.
ARGUMENTS = ["--disable-site-isolation-trials", "--disable-auto-reload"]
_READ_DOCUMENT = "[document.contentType, document.body?.innerText ?? '']"


@dataclass(frozen=True)
class Outcome:
    kind: str
    """opens, stays, cut or refused, as in `rows`; or hangs."""
    status: int | None = None
    error: str | None = None
    content_type: str | None = None
    text: str = ""
    probe: str | None = None


class Visitor:
    """Navigates a frame. That loads, sniffs and parses as a tab does, at less than half the cost."""

    def __init__(self, context):
        self._context, self._ended, self._commits = context, [], []
        self._open_tab()

    def visit(self, url):
        self._ended.clear()
        self._commits.clear()
        outcome = self._navigate(url)
        if outcome.kind == "hangs":
            self._tab.close()
            self._open_tab()
        return outcome

    def _open_tab(self):
        self._tab = self._context.new_page()
        self._tab.set_default_timeout(SECONDS * 1000)
        self._tab.set_content("<iframe></iframe>")
        self._tab.on("requestfinished", lambda request: self._ended.append(request))
        self._tab.on("requestfailed", lambda request: self._ended.append(request))
        self._tab.on("framenavigated", lambda frame: self._commits.append(frame))

    def _navigate(self, url):
        (frame,) = self._tab.main_frame.child_frames
        try:
            response = frame.goto(url, wait_until="commit")
        except Error as failure:
            if "net::ERR_" not in failure.message:
                return Outcome("hangs", error=failure.message)
            error = failure.message.split("net::ERR_")[1].split()[0]
            if error == "ABORTED":
                return Outcome("stays")
            # Chromium's error page comes a moment later, and would interrupt the next visit.
            return Outcome("refused" if self._wait(lambda: self._commits) else "hangs", error=error)
        if not self._wait(lambda: response.request in self._ended):
            return Outcome("hangs", response.status)
        if error := response.request.failure:
            error = error.removeprefix("net::ERR_")
        else:
            frame.wait_for_load_state()
        content_type, text = frame.evaluate(_READ_DOCUMENT)
        probe = response.headers.get("x-probe")
        return Outcome("cut" if error else "opens", response.status, error, content_type, text, probe)

    def _wait(self, condition):
        deadline = time.monotonic() + SECONDS
        while not (result := condition()) and time.monotonic() < deadline:
            self._tab.wait_for_timeout(5)  # Events are delivered only during a call to Playwright.
        return result
