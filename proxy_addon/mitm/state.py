"""What Lexgate keeps beside each of mitmproxy's client connections and flows."""

import time
from dataclasses import dataclass, field
from typing import cast
from weakref import WeakKeyDictionary, WeakSet

from mitmproxy import connection, http
from mitmproxy.proxy.mode_specs import TransparentMode

from proxy_addon.filtering.commands import Command
from proxy_addon.filtering.decisions import Decision
from proxy_addon.filtering.exchange import FinishedExchange
from proxy_addon.filtering.messages import ClientHello, RequestInfo
from proxy_addon.filtering.own_pages import OwnPage
from proxy_addon.filtering.response import ResponseFilter
from proxy_addon.filtering.rules import Rules
from proxy_addon.identity.principal import Principal
from proxy_addon.mitm.convert import to_response
from proxy_addon.net.addresses import Address, parse_address
from proxy_addon.services import Services


@dataclass
class ClientState:
    peer: Address
    address: Address
    """Behind a proxy in `forwarders`, that of whoever made the tunnel or the latest request."""
    is_transparent: bool
    has_tunnel: bool = False
    takes_ecdsa: bool = False
    credentials: str = ""
    """From its CONNECT, for the requests inside the tunnel."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Names to look up in place of others, for SafeSearch."""
    is_tunnel_exempt: bool = False
    """Its CONNECT names a host in `no_inspect`, or is a guest's."""
    last_allowed: tuple[Principal, RequestInfo | ClientHello] | None = None
    """Who made it, and the last request that was forwarded or the start of a tunnel that is not decrypted."""
    playing: list["FlowState"] = field(default_factory=list)
    """Video and sound that are on their way, and use up an allowance."""


_clients = WeakKeyDictionary[connection.Client, ClientState]()
origin_form_requests = WeakSet[http.Request]()
"""Those sent to a regular proxy as to a web server. Once mitmproxy has filled in their host, nothing else shows it."""


def client_state(client: connection.Client) -> ClientState:
    if (state := _clients.get(client)) is None:
        peer, is_transparent = parse_address(client.peername[0]), isinstance(client.proxy_mode, TransparentMode)
        state = _clients[client] = ClientState(peer, peer, is_transparent)
    return state


def open_clients() -> list[tuple[connection.Client, ClientState]]:
    return [(client, state) for client, state in _clients.items() if client.connected]


@dataclass
class FlowState:
    services: Services
    rules: Rules
    decision: Decision
    started: float
    """By `time.monotonic`."""
    response_filter: ResponseFilter | None = None
    """Set if the request is forwarded."""
    head_command: Command | None = None
    """The filter's answer to the response's head. The hook gets it, and the stream carries it out."""
    bytes_received: int = 0
    bytes_counted: int = 0
    """As time used, before its end."""
    is_finished: bool = False

    def attach(self, flow: http.HTTPFlow) -> None:
        vars(flow)["lexgate"] = self  # not in `flow.metadata`, which mitmproxy saves to files

    def respond(self, flow: http.HTTPFlow, page: OwnPage) -> None:
        flow.response = http.Response.make(403)  # stays, should the page fail to render
        exchange = self.response_filter.exchange if self.response_filter else self.decision.exchange
        flow.response = to_response(self.services.pages.render(page, exchange), flow.request)

    def finish(self, flow: http.HTTPFlow) -> None:
        """Give the exchange to the sinks, once."""
        if self.is_finished:
            return
        self.is_finished = True
        if playing := client_state(flow.client_conn).playing:
            playing[:] = (other for other in playing if other is not self)
        exchange = self.response_filter.close() if self.response_filter else self.decision.exchange
        status, media_type, size = 0, "", self.bytes_received
        if flow.response and flow.response.raw_content is not None:  # It went in one piece, and may be our own.
            status, size = flow.response.status_code, len(flow.response.raw_content)
            media_type = flow.response.headers.get("content-type", "")
        elif exchange.response:
            status, media_type = exchange.response.status, exchange.response.headers.get("content-type")
        self.services.sink.record(FinishedExchange(exchange, status, media_type, size, time.monotonic() - self.started))


def flow_state(flow: http.HTTPFlow) -> FlowState | None:
    return cast(FlowState | None, vars(flow).get("lexgate"))
