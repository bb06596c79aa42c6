"""Host names in one spelling, and the site that each belongs to."""

import ipaddress
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

from ada_url import idna_to_ascii
from publicsuffixlist import PublicSuffixList

# Far above any real name. Punycode takes time quadratic in the length.
_MAX_HOST_LENGTH = 1024


def normal_host(host: str) -> str:
    """Lower case and ASCII as browsers encode it (UTS 46), with no port, brackets or final dot."""
    host = host.strip().lower()
    if host.startswith("["):
        host = host[1:].partition("]")[0]
    elif host.count(":") == 1:
        host = host.partition(":")[0]
    if not host.isascii() and len(host) <= _MAX_HOST_LENGTH:
        host = idna_to_ascii(host.encode(errors="replace")).decode() or host
    return host.rstrip(".")


def site_of(url: str) -> str | None:
    """The registered domain of an address: `bbc.co.uk` for `https://news.bbc.co.uk/x`."""
    try:
        host = normal_host(urlsplit(url if "//" in url else f"//{url}").hostname or "")
    except ValueError:
        return None
    with suppress(ValueError):
        return str(ipaddress.ip_address(host))
    return _suffixes().privatesuffix(host) or host or None


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
