"""Headless Chromium that trusts given CAs as a user's would, and reaches only loopback."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, BrowserContext, Playwright


def chromium_program() -> str | None:
    """None unless certutil is there too."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    return program if shutil.which("certutil") else None


def launch_chromium(
    playwright: Playwright,
    home: Path,
    authorities: Sequence[Path],
    *,
    loopback_names: Sequence[str] = (),
    arguments: Sequence[str] = (),
) -> closing[Browser]:
    (home / ".pki" / "nssdb").mkdir(parents=True, exist_ok=True)
    certutil = ["certutil", "-d", f"sql:{home}/.pki/nssdb"]
    subprocess.run([*certutil, "-N", "--empty-password"], check=True, stdin=subprocess.DEVNULL)
    for number, file in enumerate(authorities):
        subprocess.run([*certutil, "-A", "-t", "C,,", "-n", f"CA {number}", "-i", file], check=True)
    # Any other name resolves to nothing, the browser's own calls home included.
    rules = [
        *(f"MAP {name} 127.0.0.1" for name in loopback_names),
        "MAP * ~NOTFOUND",
        "EXCLUDE 127.0.0.1",
        "EXCLUDE ::1",
    ]
    arguments = ["--disable-quic", f"--host-resolver-rules={', '.join(rules)}", *arguments]
    environment: dict[str, str | float | bool] = {**os.environ, "HOME": str(home)}
    return closing(playwright.chromium.launch(executable_path=chromium_program(), args=arguments, env=environment))


def proxied_context(browser: Browser, proxy_url: str, **options: Any) -> BrowserContext:
    # Only the caller's own pages go through the proxy.
    bypass = "<-loopback>,*.google.com,*.googleapis.com,*.gstatic.com"
    return browser.new_context(proxy={"server": proxy_url, "bypass": bypass}, **options)
