"""The mitmproxy addon: it only translates between mitmproxy's hooks and the deciding code."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from mitmproxy import ctx, http

from model.sites import normal_host
from proxy_addon.filtering import access, headers, policy, safesearch
from proxy_addon.filtering.response import HeaderLookup, RequestInfo, ResponseFilter
from proxy_addon.filtering.rules import Group
from proxy_addon.filtering.verdict import Reason, allow, block
from proxy_addon.mitm import patches
from proxy_addon.mitm.connection_hooks import ClientState, ConnectionHooks, caller_of
from proxy_addon.mitm.convert import to_response
from proxy_addon.net.ca import fingerprint
from proxy_addon.pages import render
from proxy_addon.review.user_reports import MAX_REPORT_BYTES

# mitmproxy's options, as filtering needs them.
OPTIONS = {
    "connection_strategy": "lazy",  # A block page needs no contact with the site.
    "rawtcp": False,
    "stream_large_bodies": None,  # It would release a held page unread.
    "body_size_limit": None,
}
# An upload up to this size is sent on in one piece, which costs less than streaming it.
_SMALL_UPLOAD = 64 << 10


class HttpHooks(ConnectionHooks):
    async def http_connect(self, flow: http.HTTPFlow) -> None:
        caller, view = caller_of(flow.client_conn), headers.HeaderView(flow.request.headers)
        exchange = self._begin(flow, caller, view)
        with exchange.catch_all():
            caller.credentials = view("proxy-authorization")
            if normal_host(flow.request.host) != render.OWN_HOST:
                await self._admit(flow, caller, exchange, caller.credentials)
        if exchange.verdict.blocked:
            self._refuse(flow, exchange)
            self._finish(flow, exchange)

    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        request, caller = flow.request, caller_of(flow.client_conn)
        view = headers.HeaderView(request.headers)
        exchange = self._begin(flow, caller, view)
        patches.attach(flow, exchange)
        with exchange.catch_all():
            headers.prepare_request(request.headers, view)
            host = normal_host(request.pretty_host if caller.is_transparent else request.host)
            if request.path == render.REPORT_PATH and self.user_reports:
                self._expect_report(flow, exchange)
            elif host == render.OWN_HOST or self._is_to_the_proxy(flow, caller):
                self._serve_own_page(flow, exchange)
            elif group := await self._admit(flow, caller, exchange, caller.credentials or view("proxy-authorization")):
                await self._apply_policy(flow, caller, exchange, group)
        if exchange.verdict.blocked:
            self._refuse(flow, exchange)
        elif flow.response is None and exchange.verdict.reason is not Reason.OWN_PAGE:
            request.stream = not _is_at_most(view, _SMALL_UPLOAD)

    async def request(self, flow: http.HTTPFlow) -> None:
        exchange = patches.attach(flow)
        if exchange and exchange.verdict.reason is Reason.OWN_PAGE and flow.response is None and self.user_reports:
            flow.response = http.Response.make(503)  # stays, should anything below fail
            status = await self.user_reports.submit(flow.request.raw_content or b"", exchange.visit.client)
            flow.response = to_response(render.reported(status, exchange.visit.header("accept-language")), flow.request)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        exchange, response = patches.attach(flow), flow.response
        if exchange is None or response is None or response.raw_content is not None:
            return  # The page is our own.
        with exchange.catch_all():
            view = headers.HeaderView(response.headers)
            headers.prepare_response(response.headers, view)
            if self.is_closing and not flow.request.is_http2 and response.status_code != 101:
                response.headers["connection"] = "close"
            exchange.delivery.server = (flow.server_conn.peername or (None,))[0]
            exchange.on_response(response.status_code, view)
        response.stream = not (exchange.reading or exchange.wants_whole or exchange.verdict.blocked)

    def response(self, flow: http.HTTPFlow) -> None:
        if exchange := patches.attach(flow):
            self._finish(flow, exchange)

    def error(self, flow: http.HTTPFlow) -> None:
        self.response(flow)

    def _finish(self, flow: http.HTTPFlow, exchange: ResponseFilter) -> None:
        response, delivery = flow.response, exchange.delivery
        if response and response.raw_content is not None:  # It went in one piece, and may be a page of our own.
            delivery.status, delivery.size = response.status_code, len(response.raw_content)
            delivery.media_type = response.headers.get("content-type", "")
        exchange.finish()

    def _begin(self, flow: http.HTTPFlow, caller: ClientState, view: headers.HeaderView) -> ResponseFilter:
        url = flow.request.pretty_url if caller.is_transparent else flow.request.url
        return ResponseFilter(
            self.watcher.rules,
            RequestInfo(caller.address, flow.request.method, url, view),
            self.report,
            self.user_reports.make_token if self.user_reports else None,
        )

    async def _admit(
        self, flow: http.HTTPFlow, caller: ClientState, exchange: ResponseFilter, credentials: str
    ) -> Group | None:
        """The client's group, unless it is refused whatever the policy says."""
        request, rules = flow.request, exchange.rules
        user, group = await self.identify(rules, caller, credentials)
        is_tunnel = request.method == "CONNECT"
        if group is None:
            exchange.verdict = block(Reason.SIGN_IN)
        elif not access.port_is_open(
            rules.settings.proxy, caller.address, request.host, request.port, tunnel=is_tunnel
        ):
            exchange.verdict = block(Reason.PORT, detail=f"port {request.port} is not in connect_ports")
        else:
            exchange.visit = replace(exchange.visit, group=group.settings.name, user=user)
            return group
        return None

    async def _apply_policy(
        self, flow: http.HTTPFlow, caller: ClientState, exchange: ResponseFilter, group: Group
    ) -> None:
        request, header = flow.request, exchange.visit.header
        names = {request.host, request.authority, *header("host").split(","), flow.client_conn.sni or ""}
        is_proven = True
        if caller.is_transparent:
            address = request.host
            is_proven = await self._follow_the_name(flow)
            if is_proven and len(names - {address, ""}):
                names.discard(address)
        normal = frozenset(normal_host(name) for name in names if name)
        destination = policy.Destination(normal, request.path, header("content-type") + header("accept"), is_proven)
        exchange.on_ruling(policy.decide(exchange.rules, group, destination, datetime.now(UTC)))

        settings, cookie = group.settings, "; ".join(request.headers.get_all("cookie")) if header("cookie") else ""
        youtube = settings.youtube or ("strict" if settings.safe_search else "off")
        if change := safesearch.rewrite(
            normal, request.path, cookie, safe_search=settings.safe_search, youtube=youtube
        ):
            request.path = change.path
            for name, value in change.headers.items():
                request.headers[name] = value
            if change.resolve and caller.is_transparent:
                request.data.host = flow.client_conn.sni or request.pretty_host
            if change.resolve:
                caller.aliases[request.host] = change.resolve

    async def _follow_the_name(self, flow: http.HTTPFlow) -> bool:
        """In transparent mode, see to it that a request reaches the site that it names, whatever address it dialled."""
        request = flow.request
        if request.scheme == "https":
            return bool(flow.client_conn.sni)  # The site's certificate must bear this name.
        with suppress(OSError, UnicodeError):
            addresses = await self.resolve(request.pretty_host, request.port)
            if request.host not in (found[4][0] for found in addresses):
                request.data.host = request.pretty_host
            return True
        return False

    def _refuse(self, flow: http.HTTPFlow, exchange: ResponseFilter) -> None:
        flow.response = http.Response.make(403)  # stays, should the page fail to render
        flow.response = to_response(exchange.block_page(), flow.request)

    def _is_to_the_proxy(self, flow: http.HTTPFlow, caller: ClientState) -> bool:
        # A device behind a gateway cannot look our name up, but it can visit the gateway's port.
        if caller.is_transparent:
            return flow.request.port in self.proxy_ports
        # A request that one machine sent on to the balancer, or to another, would come in under that machine's address.
        return bool(self.watcher.rules.settings.proxy.balancers) and patches.names_no_site(flow)

    def _expect_report(self, flow: http.HTTPFlow, exchange: ResponseFilter) -> None:
        """`request` answers once the form has come."""
        exchange.verdict, header = allow(Reason.OWN_PAGE), exchange.visit.header
        if flow.request.method != "POST" or not _is_at_most(header, MAX_REPORT_BYTES):
            flow.response = to_response(render.reported(400, header("accept-language")), flow.request)

    def _serve_own_page(self, flow: http.HTTPFlow, exchange: ResponseFilter) -> None:
        path, client = flow.request.path.partition("?")[0], exchange.visit.client
        if path == "/blocked":
            exchange.verdict = block(Reason.TEST_PAGE)
            return
        exchange.verdict = allow(Reason.OWN_PAGE)
        pem = ctx.master.addons.get("tlsconfig").certstore.default_ca.to_pem()
        if path in ("/ca.crt", "/ca.pem"):
            reply = render.certificate(pem, f"lexgate-{path[1:]}")
        else:
            group = policy.find_group(exchange.rules, client, None, can_sign_in=False) or exchange.rules.everyone_else
            categories = sorted(exchange.rules.always.union(() if group.settings.log_only else group.categories))
            counts = self.report.by_reason() if client.is_loopback else {}
            reply = render.status(categories, counts, fingerprint(pem), exchange.visit.header("accept-language"))
        flow.response = to_response(reply, flow.request)


def _is_at_most(header: HeaderLookup, size: int) -> bool:
    """Whether a request's body is known not to pass `size`."""
    length = header("content-length")
    return length.isascii() and length.isdigit() and int(length[:20]) <= size and not header("transfer-encoding")
