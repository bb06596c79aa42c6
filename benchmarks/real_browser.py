"""The page views of `browsing`, made by Chromium, which chooses for itself how many files to fetch at a time."""

import argparse
import statistics
import sys
from base64 import b64decode
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import Browser, Request, sync_playwright

from benchmarks import peers
from benchmarks.browsing import bare_squid
from benchmarks.chromium import chromium_program, launch_chromium, proxied_context
from benchmarks.data import DEFAULT_DATA
from benchmarks.peers import Peer
from benchmarks.processes import metered
from benchmarks.proxies import BLOCK_PAGES, ratio
from benchmarks.squid import require_squid
from benchmarks.web_site import HOSTS, WebSite, served_site

# A real page would have the browser ask other sites for its own files. So it is only fetched, from this one.
_FRAME = "/harmless.html"
# It gives the bytes of what it fetches, since Playwright would give them decoded and encoded anew.
_LOAD_ALL = """urls => Promise.all(urls.map(async (url) => {
  const tag = {js: "script", css: "link", png: "img"}[url.split(".").pop()];
  return !tag ? (await (await fetch(url)).bytes()).toBase64() : new Promise((done) => document.body.append(
    Object.assign(document.createElement(tag), {src: url, href: url, rel: "stylesheet", onload: done, onerror: done})
  )).then(() => null);
}))"""


def view(browser: Browser, proxy: Peer, site: WebSite, path: str) -> bool:
    """With no cache, connections or TLS sessions. Gives whether the page was blocked."""
    # What a script fetches comes from the frame's host, as the others do not allow CORS.
    paths = {
        f"https://{HOSTS[0 if file.endswith(('.html', '.json')) else number % len(HOSTS)]}{file}": file
        for number, file in enumerate([path, *site.assets])
    }
    with proxied_context(browser, f"http://127.0.0.1:{proxy.port}") as context:
        tab, finished = context.new_page(), dict[str, Request]()
        tab.on("requestfinished", lambda request: finished.update({request.url: request}))
        tab.goto(f"https://{HOSTS[0]}{_FRAME}")
        fetched = dict(zip(paths, tab.evaluate(_LOAD_ALL, list(paths)), strict=True))
        bodies = {file: b64decode(fetched[url] or "") or _body(finished.get(url)) for url, file in paths.items()}
    is_blocked = any(sign in bodies[path] for sign in BLOCK_PAGES)
    if wrong := [
        file for file, body in bodies.items() if body != site.files[file] and not (file == path and is_blocked)
    ]:
        sys.exit(f"{proxy.name}: these did not come whole: {' '.join(wrong)}")
    return is_blocked


def _body(request: Request | None) -> bytes:
    return response.body() if request and (response := request.response()) else b""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    options = parser.parse_args()
    require_squid()
    if not chromium_program():
        sys.exit("Chromium or certutil is not installed. On Debian: sudo apt install chromium libnss3-tools")
    with served_site(options.data) as (site, origin, folder), ExitStack() as stack:
        ours = stack.enter_context(peers.lexgate(folder / "lexgate", origin, "Lexgate", settings=peers.school_preset()))
        squid = stack.enter_context(bare_squid(folder / "squid", origin))
        authorities = [proxy.ca for proxy in (ours, squid) if proxy.ca]
        browser = stack.enter_context(
            launch_chromium(stack.enter_context(sync_playwright()), folder / "home", authorities)
        )
        cpu: dict[Peer, list[float]] = {ours: [], squid: []}
        if [view(browser, proxy, site, "/violent.html") for proxy in cpu] != [True, False]:
            sys.exit("Lexgate does not filter as it should.")
        for start in range(0, 70, 10):
            for proxy, rounds in cpu.items():
                with metered(proxy.pid, 10, rounds):
                    for path in site.pages[start : start + 10]:
                        view(browser, proxy, site, path)
    for proxy, rounds in cpu.items():
        print(f"{proxy.name}: {statistics.median(rounds):.0f} ms of CPU a view")
    print(f"Against Squid: {ratio(cpu[ours], cpu[squid])}")


if __name__ == "__main__":
    main()
