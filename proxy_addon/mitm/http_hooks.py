"""The addon for mitmproxy's HTTP hooks. A response's body is handled in `patches/held_response.py`."""

import time

from mitmproxy import http

from proxy_addon.filtering.commands import Release
from proxy_addon.filtering.headers import response_edits
from proxy_addon.filtering.own_pages import ReportPage
from proxy_addon.filtering.request import Forward, ReceiveReport, Respond
from proxy_addon.filtering.response import ResponseFilter
from proxy_addon.mitm.convert import apply_edits, request_info, response_info
from proxy_addon.mitm.state import FlowState, client_state, flow_state, origin_form_requests
from proxy_addon.services import Services
from proxy_addon.sinks.log import log_fault

# mitmproxy's options, as filtering needs them.
OPTIONS = {
    "connection_strategy": "lazy",  # A block page needs no contact with the site.
    "rawtcp": False,
    "stream_large_bodies": None,  # It would release a held page unread.
    "body_size_limit": None,
}


class HttpHooks:
    def __init__(self, services: Services, proxy_ports: frozenset[int] = frozenset()) -> None:
        self._services = services
        self.proxy_ports = proxy_ports
        self.is_draining = False
        """The worker is stopping, so clients should not reuse their connections."""

    async def http_connect(self, flow: http.HTTPFlow) -> None:
        client_state(flow.client_conn).credentials = flow.request.headers.get("proxy-authorization", "")
        state = await self._decide(flow, is_direct=False)
        if isinstance(state.decision, Respond):
            state.respond(flow, state.decision.page)
            state.finish(flow)
        else:
            log_fault(state.decision.exchange)  # An open tunnel reaches no sink.

    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        request, client = flow.request, client_state(flow.client_conn)
        is_direct = request.port in self.proxy_ports if client.is_transparent else request in origin_form_requests
        state = await self._decide(flow, is_direct=is_direct)
        state.attach(flow)
        match state.decision:
            case Respond(page=page):
                state.respond(flow, page)
            case Forward() as forward:
                apply_edits(request.headers, forward.header_edits)
                request.stream = forward.streams_upload
                if forward.path:
                    request.path = forward.path
                if forward.connect_to:
                    request.data.host = forward.connect_to  # `request.host` would rewrite the Host header too.
                if forward.resolve_as:
                    client.aliases[request.host] = forward.resolve_as

    async def request(self, flow: http.HTTPFlow) -> None:
        state, reports = flow_state(flow), self._services.user_reports
        if state and isinstance(state.decision, ReceiveReport) and flow.response is None and reports:
            flow.response = http.Response.make(503)  # stays, should anything below fail
            status = await reports.submit(flow.request.raw_content or b"", state.decision.exchange.client)
            state.respond(flow, ReportPage(status))

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        state, response = flow_state(flow), flow.response
        if not (state and state.response_filter and response) or response.raw_content is not None:
            return  # The page is our own, or another addon's.
        try:
            head = response_info(flow, response)
            apply_edits(response.headers, response_edits(head.headers))
            if self.is_draining and not flow.request.is_http2 and response.status_code != 101:
                response.headers["connection"] = "close"
        except Exception as fault:  # mitmproxy would log it, and deliver the page unread.
            state.head_command = state.response_filter.on_fault(fault)
        else:
            state.head_command = state.response_filter.on_headers(head)
        response.stream = isinstance(state.head_command, Release)

    def response(self, flow: http.HTTPFlow) -> None:
        if state := flow_state(flow):
            state.finish(flow)

    def error(self, flow: http.HTTPFlow) -> None:
        self.response(flow)

    async def _decide(self, flow: http.HTTPFlow, *, is_direct: bool) -> FlowState:
        started, rules, client = time.monotonic(), self._services.watcher.rules, client_state(flow.client_conn)
        request = request_info(flow, is_transparent=client.is_transparent, is_direct=is_direct)
        credentials = client.credentials or request.headers.get("proxy-authorization")
        decision = await self._services.decide(rules, client.address, credentials, request)
        response_filter = ResponseFilter(rules, decision) if isinstance(decision, Forward) else None
        return FlowState(self._services, decision, started, response_filter)
