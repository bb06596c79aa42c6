"""Telling DNS over HTTPS from a request. With it, a device would get round the network's own resolver."""

import re

_DNS_TYPE = re.compile(r"application/(?:oblivious-)?dns-(?:message|json|udpwireformat)", re.IGNORECASE)
_DNS_PATH = re.compile(r"/dns-query\b[^?]*\?(?:.*&)?(?:dns|name)=")


def is_dns_over_https(media_types: str, path: str = "") -> bool:
    return bool(_DNS_TYPE.search(media_types) or _DNS_PATH.match(path))
