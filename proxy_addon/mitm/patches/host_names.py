"""Leaving host names as the browser spelt them. mitmproxy decodes them by IDNA 2003, which browsers have left."""

import ipaddress
import re
from contextlib import suppress

from mitmproxy.net.http import url

_NAME = re.compile(r"(?=.{1,255}\Z)(?:[A-Za-z0-9_-]{1,63}(?:\.|\Z))+")

_stock_parse_authority = url.parse_authority


def is_valid_host(host: str | bytes) -> bool:
    text = host.decode("latin-1") if isinstance(host, bytes) else host
    if _NAME.fullmatch(text):
        return True
    with suppress(ValueError):
        return bool(ipaddress.ip_address(text))
    return False


def parse_authority(authority: str | bytes, check: bool) -> tuple[str, int | None]:
    return _stock_parse_authority(authority.decode("latin-1") if isinstance(authority, bytes) else authority, check)
