"""Deciding, from a tunnel's first bytes, whether it passes through without being decrypted or read."""

import re
from dataclasses import dataclass
from datetime import datetime

from model.sites import address_of, normal_host
from proxy_addon.filtering import policy, safesearch
from proxy_addon.filtering.exchange import Exchange
from proxy_addon.filtering.headers import Headers
from proxy_addon.filtering.messages import RequestInfo
from proxy_addon.filtering.request import decide_addresses
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import Reason, allow
from proxy_addon.identity.principal import Principal

# The start of a request from a browser, or of a TLS record, however little of it has come.
_WEB_START = re.compile(
    rb"\x16(?:\x03|\Z)|\s*(?:[A-Z]{0,7}\Z|(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS) [^\n]*\Z|[^\n]* HTTP/1\.)"
)


@dataclass(frozen=True, slots=True)
class ClientHello:
    sni: str
    """Empty if it gives none, or if the protocol is not TLS."""
    host: str
    port: int
    """Where the tunnel leads, or in transparent mode the address that the client dialled."""
    is_transparent: bool = False
    host_addresses: frozenset[str] = frozenset()
    """What the name resolves to, if any group blocks by address."""


@dataclass(frozen=True, slots=True)
class PassThrough:
    """Relay the connection's bytes to `host`. Its one exchange is finished already."""

    exchange: Exchange
    host: str
    resolve_as: str | None = None
    """The name whose addresses to use for it, for SafeSearch."""


def is_other_protocol(first_bytes: bytes) -> bool:
    """Whether what a client sends first is neither TLS nor HTTP."""
    return not _WEB_START.match(first_bytes[:4096])


def exempt_host(rules: Rules, hello: ClientHello) -> str | None:
    """The host to relay to, if `no_inspect` covers it."""
    sni, host = normal_host(hello.sni), normal_host(hello.host)
    if address_of(host) and rules.no_inspect.find(host):
        return host
    # The client chooses the SNI, so it must be where the tunnel leads. In transparent mode we connect to it.
    name = sni if hello.is_transparent else host
    return name if name and sni in ("", name) and rules.no_inspect.find(name) else None


def decide_hello(rules: Rules, principal: Principal, hello: ClientHello, now: datetime) -> PassThrough | None:
    """None means decrypt. That is also how a blocked site gets its block page."""
    host = exempt_host(rules, hello)
    group = policy.find_group(rules, principal, can_sign_in=not hello.is_transparent) if host else None
    if not (host and group):
        return None
    names = frozenset({host, normal_host(hello.sni) or host})
    verdict = policy.decide(rules, group, policy.Destination(names), now, principal.seconds_used).verdict
    verdict = verdict or decide_addresses(rules, group, hello.host_addresses, now)
    if verdict and verdict.blocked:
        return None
    url = f"https://[{host}]/" if ":" in host else f"https://{host}/"
    request = RequestInfo("CONNECT", url, "https", host, hello.port, "", Headers())
    reason = Reason.HELP_SITE if verdict and verdict.reason is Reason.HELP_SITE else Reason.NO_INSPECT
    exchange = Exchange(principal.address, request, allow(reason), principal.user, group.settings.name)
    return PassThrough(exchange, host, safesearch.resolve_as(rules.search_engines, group.settings, host))
