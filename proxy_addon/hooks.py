"""The mitmproxy addon: it only translates between mitmproxy's hooks and the deciding code."""

import asyncio
import logging
import socket
from functools import lru_cache

from mitmproxy import connection, ctx, http
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from model.sites import normal_host
from proxy_addon import guards, headers, pages, splice
from proxy_addon.authority import fingerprint
from proxy_addon.exchange import Exchange, Visit
from proxy_addon.replies import to_response
from proxy_addon.reporting import Reporter
from proxy_addon.rules import Rules
from proxy_addon.verdict import Reason, allow, block

logger = logging.getLogger("lexgate")

# mitmproxy's options, as filtering needs them.
OPTIONS = {
    "connection_strategy": "lazy",  # A block page needs no contact with the site.
    "rawtcp": False,
    "stream_large_bodies": None,  # It would release a held page unread.
    "body_size_limit": None,
}
# An upload up to this size is sent on in one piece, which costs less than streaming it.
_SMALL_UPLOAD = 64 << 10


class Filter:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self._report = Reporter()
        splice.install()

    def client_connected(self, client: connection.Client) -> None:
        client.error = "not admitted"  # stays, should anything below fail
        address = guards.parse_address(client.peername[0])
        if guards.admits(self.rules.settings.proxy, address):
            client.error = None
        else:
            _warn_once(f"Refused {address}. To let it use the proxy, add it to allow_clients under [proxy].")

    def http_connect(self, flow: http.HTTPFlow) -> None:
        exchange = self._begin(flow, headers.HeaderView(flow.request.headers))
        with exchange.catch_all():
            self._check_port(flow, exchange, tunnel=True)
        if exchange.verdict.blocked:
            self._refuse(flow, exchange)
            exchange.finish()

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        view = headers.HeaderView(request.headers)
        exchange = self._begin(flow, view)
        splice.attach(flow, exchange)
        with exchange.catch_all():
            if normal_host(request.host) == pages.OWN_HOST:
                self._serve_own_page(flow, exchange)
            elif verdict := self.rules.judge_host(request.host, request.host_header or "", flow.client_conn.sni or ""):
                exchange.verdict = verdict
            else:
                self._check_port(flow, exchange, tunnel=False)
            headers.prepare_request(request.headers, view)
        if exchange.verdict.blocked:
            self._refuse(flow, exchange)
        elif flow.response is None:
            length = view("content-length")
            request.stream = not (length.isascii() and length.isdigit() and int(length[:20]) <= _SMALL_UPLOAD)

    async def server_connect(self, data: ServerConnectionHookData) -> None:
        server, earlier_error = data.server, data.server.error
        server.error = guards.OUT_OF_BOUNDS  # stays, should anything below fail
        assert server.address
        host, port = server.address
        try:
            addresses = await _resolve(host, port)
        except (OSError, UnicodeError) as error:
            server.error = f"Cannot look up the name: {error}"
            return
        client = guards.parse_address(data.client.peername[0])
        own_ports = frozenset(address[1] for address in ctx.master.addons.get("proxyserver").listen_addrs())
        if all(guards.may_reach(client, guards.parse_address(found[4][0]), port, own_ports) for found in addresses):
            splice.pin_addresses(host, addresses)
            server.error = earlier_error

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        exchange, response = splice.attach(flow), flow.response
        if exchange is None or response is None or response.raw_content is not None:
            return  # The page is our own.
        with exchange.catch_all():
            view = headers.HeaderView(response.headers)
            headers.prepare_response(response.headers, view)
            exchange.on_response(response.status_code, view)
        response.stream = not (exchange.reading or exchange.wants_whole or exchange.verdict.blocked)

    def response(self, flow: http.HTTPFlow) -> None:
        if exchange := splice.attach(flow):
            exchange.finish()

    def error(self, flow: http.HTTPFlow) -> None:
        self.response(flow)

    async def take_turn(self, flow_id: str) -> None:
        await asyncio.sleep(0.001)

    def _begin(self, flow: http.HTTPFlow, view: headers.HeaderView) -> Exchange:
        client = guards.parse_address(flow.client_conn.peername[0])
        return Exchange(self.rules, Visit(client, flow.request.method, flow.request.url, view), self._report)

    def _check_port(self, flow: http.HTTPFlow, exchange: Exchange, *, tunnel: bool) -> None:
        request = flow.request
        if not guards.port_is_open(
            self.rules.settings.proxy, exchange.visit.client, request.host, request.port, tunnel=tunnel
        ):
            exchange.verdict = block(Reason.PORT, detail=f"port {request.port} is not in connect_ports")

    def _refuse(self, flow: http.HTTPFlow, exchange: Exchange) -> None:
        flow.response = http.Response.make(403)  # stays, should the page fail to render
        flow.response = to_response(exchange.block_page(), flow.request)

    def _serve_own_page(self, flow: http.HTTPFlow, exchange: Exchange) -> None:
        path = flow.request.path.partition("?")[0]
        if path == "/blocked":
            exchange.verdict = block(Reason.TEST_PAGE)
            return
        exchange.verdict = allow(Reason.OWN_PAGE)
        pem = ctx.master.addons.get("tlsconfig").certstore.default_ca.to_pem()
        if path in ("/ca.crt", "/ca.pem"):
            reply = pages.certificate(pem, f"lexgate-{path[1:]}")
        else:
            counts = self._report.counts if exchange.visit.client.is_loopback else {}
            language = exchange.visit.header("accept-language")
            reply = pages.status(list(self.rules.thresholds), counts, fingerprint(pem), language)
        flow.response = to_response(reply, flow.request)


async def _resolve(host: str, port: int) -> list[splice.AddressInfo]:
    try:  # An address needs no trip to the resolver's thread.
        return list(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST))
    except socket.gaierror:
        return list(await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM))


@lru_cache(maxsize=1024)
def _warn_once(message: str) -> None:
    logger.warning("%s", message)
