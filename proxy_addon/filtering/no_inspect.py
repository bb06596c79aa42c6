"""Deciding, at a TLS ClientHello, whether a connection passes through without being decrypted."""

from dataclasses import dataclass
from datetime import datetime

from model.sites import normal_host
from proxy_addon.filtering import policy
from proxy_addon.filtering.exchange import Exchange
from proxy_addon.filtering.headers import Headers
from proxy_addon.filtering.messages import RequestInfo
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.verdict import Reason, allow
from proxy_addon.identity.principal import Principal


@dataclass(frozen=True, slots=True)
class ClientHello:
    sni: str
    host: str
    port: int
    """Where the tunnel leads, or in transparent mode the address that the client dialled."""
    is_transparent: bool = False


@dataclass(frozen=True, slots=True)
class PassThrough:
    """Relay the connection's bytes to `host`. Its one exchange is finished already."""

    exchange: Exchange
    host: str


def decide_hello(rules: Rules, principal: Principal, hello: ClientHello, now: datetime) -> PassThrough | None:
    """None means decrypt. That is also how a blocked site gets its block page."""
    name = normal_host(hello.sni)
    if not (name and rules.no_inspect.find(name)):
        return None
    # The client chooses the SNI, so it must be where the tunnel leads. In transparent mode we connect to it.
    if not hello.is_transparent and normal_host(hello.host) != name:
        return None
    group = policy.find_group(rules, principal, can_sign_in=not hello.is_transparent)
    if group is None:
        return None
    verdict = policy.decide(rules, group, policy.Destination(frozenset({name})), now).verdict
    if verdict and verdict.blocked:
        return None
    request = RequestInfo("CONNECT", f"https://{name}/", "https", name, hello.port, "", Headers())
    exchange = Exchange(principal.address, request, allow(Reason.NO_INSPECT), principal.user, group.settings.name)
    return PassThrough(exchange, name)
