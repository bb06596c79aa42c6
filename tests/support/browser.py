"""Headless Chromium, set up to use a proxy and to trust its CA as a user's would."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.samples import need


@contextmanager
def chromium(proxy, home, **options):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(program and shutil.which("certutil"), "Chromium and certutil")
    (home / ".pki" / "nssdb").mkdir(parents=True, exist_ok=True)
    certutil = ["certutil", "-d", f"sql:{home}/.pki/nssdb"]
    subprocess.run([*certutil, "-N", "--empty-password"], check=True, stdin=subprocess.DEVNULL)
    subprocess.run([*certutil, "-A", "-t", "C,,", "-n", "Lexgate", "-i", proxy.ca], check=True)
    with sync_playwright() as playwright:
        # Only the test's own pages go through the proxy, and the browser's own calls home resolve to nothing.
        arguments = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(
            executable_path=program, args=arguments, env={**os.environ, "HOME": str(home)}
        )
        try:
            bypass = "<-loopback>,*.google.com,*.googleapis.com,*.gstatic.com"
            yield browser.new_context(proxy={"server": proxy.url, "bypass": bypass}, **options).new_page()
        finally:
            browser.close()
