"""Headless Chromium, set up to use a proxy and to trust its CA as a user's would."""

import os
import shutil
import subprocess
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.support.samples import need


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
