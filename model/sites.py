"""Host names in one spelling, and the site that each belongs to."""

import ipaddress
import re
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit

from ada_url import URL, idna_to_ascii
from publicsuffixlist import PublicSuffixList

# Far above any real name. Punycode takes time quadratic in the length.
_MAX_HOST_LENGTH = 1024
_ENDS_IN_A_NUMBER = re.compile(r"(?:[0-9a-fx]+\.){0,3}(?:[0-9]+|0x[0-9a-f]*)")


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


def address_of(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    """The IP address that a normal host spells, if any. Browsers read `0x7f.1` and `2130706433` as 127.0.0.1."""
    if ":" in host:
        with suppress(ValueError):
            address = ipaddress.IPv6Address(host.partition("%")[0])
            return address.ipv4_mapped or address
    elif _ENDS_IN_A_NUMBER.fullmatch(host):
        with suppress(ValueError):
            return ipaddress.IPv4Address(URL(f"http://{host}").hostname)
    return None


def site_of(url: str) -> str | None:
    """The registered domain of an address: `bbc.co.uk` for `https://news.bbc.co.uk/x`."""
    try:
        host = normal_host(urlsplit(url if "//" in url else f"//{url}").hostname or "")
    except ValueError:
        return None
    with suppress(ValueError):
        return str(ipaddress.ip_address(host))
    return _suffixes().privatesuffix(host) or host or None


def is_public_suffix(host: str) -> bool:
    """Whether anyone can have a site under this name, as under `co.uk` or `github.io`."""
    return address_of(host) is None and bool(_suffixes().is_public(host))


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()
