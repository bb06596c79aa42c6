"""Ways round a filter that can be told from a request: DNS over HTTPS, and translation proxies."""

import re
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from model.sites import normal_host

_DNS_TYPE = re.compile(r"application/(?:oblivious-)?dns-(?:message|json|udpwireformat)", re.IGNORECASE)
_DNS_PATH = re.compile(r"/dns-query\b[^?]*\?(?:.*&)?(?:dns|name)=")
# Translators that take the address in a query parameter.
_BY_PARAMETER = re.compile(r"translate\.(?:google(?:usercontent)?|yandex)\.[a-z.]{2,6}|(?:www\.)?translatetheweb\.com")
_TURBOPAGES = re.compile(r"/proxy_u/[^/]+/https?/([^/?]+)(.*)")


def is_dns_over_https(media_types: str, path: str = "") -> bool:
    return bool(_DNS_TYPE.search(media_types) or _DNS_PATH.match(path))


def translated_targets(host: str, path: str) -> list[tuple[str, str]]:
    """The host and path of the page that a translation proxy would fetch, if this is one."""
    if "transl" not in host:
        return []
    query = parse_qs(path.partition("?")[2])
    if host.endswith(".translate.goog"):
        # A long name is split, with its start in the query. Flags say whether it was padded, or is an IDN.
        label = "".join(query.get("_x_tr_hp", ())) + host.removesuffix(".translate.goog")
        flags = "".join(query.get("_x_tr_enc", ())).split(",")
        label = label.removeprefix("1-") if "1" in flags else label
        prefix, label = ("xn--", label[2:]) if "0" in flags and label.startswith("0-") else ("", label)
        return [(normal_host(prefix + "-".join(part.replace("-", ".") for part in label.split("--"))), path)]
    if host == "translated.turbopages.org" and (match := _TURBOPAGES.match(path)):
        return [(normal_host(match[1]), match[2] or "/")]
    found = []
    for address in (value for name in ("u", "url", "a") for value in query.get(name, ())):
        with suppress(ValueError):
            parts = urlsplit(address if "//" in address else f"//{address}")
            found.append((normal_host(parts.hostname or ""), parts.path or "/"))
    return found if _BY_PARAMETER.fullmatch(host) else []
