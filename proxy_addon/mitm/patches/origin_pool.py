"""Each client's connections to an origin: which to reuse, and when to dial another.

mitmproxy gives each HTTP/2 request to an HTTP/1 origin a connection of its own, remembers a failure to connect for as
long as the client stays, and forgets no connection.
"""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import (
    GetHttpConnection,
    GetHttpConnectionCompleted,
    HttpLayer,
    HTTPMode,
    RegisterHttpConnection,
)

from proxy_addon.mitm.patches.origin_errors import TIMED_OUT
from proxy_addon.mitm.patches.transport import transport_of

# What a browser opens to an HTTP/1 origin. The limit doubles each time that requests have waited a while and none has
# finished, since event streams and uploads keep their connections.
_USUAL_CONNECTIONS = 6
_LEAST_PATIENCE, _MOST_PATIENCE = 0.25, 1.0
_HUNG_UP = "connection closed"

_stock_init = HttpLayer.__init__
_stock_get_connection = HttpLayer.get_connection


class _Gone:
    def handle_event(self, event: events.Event) -> Iterator[commands.Command]:
        return iter(())


class _Layers(dict[Connection, Any]):
    """The layer of each connection, less those that have ended."""

    def __setitem__(self, connection: Connection, layer: Any) -> None:
        for ended in [one for one in self if one.timestamp_end and one.timestamp_end < time.time() - 1]:
            del self[ended]
        super().__setitem__(connection, layer)

    def __missing__(self, connection: Connection) -> _Gone:
        return _Gone()


class _Pool:
    def __init__(self, layer: HttpLayer) -> None:
        self._layer = layer
        self._waiting: deque[GetHttpConnection] = deque()
        self._waiting_for_new: deque[GetHttpConnection] = deque()
        """Those that met a stale connection. An origin that restarts closes all its idle ones at once."""
        self._free: list[Connection] = []
        self._busy: set[Connection] = set()
        self._dialling = 0
        self._limit = 1
        """One, until the origin is known to speak HTTP/1."""
        self._patience = _LEAST_PATIENCE
        self._has_timer = self._has_progressed = self._has_redialled = False

    @property
    def is_unused(self) -> bool:
        return not (self._waiting or self._dialling or any(one.connected for one in (*self._free, *self._busy)))

    def request(self, request: GetHttpConnection) -> CommandGenerator[None]:
        is_retry = getattr(self._layer.command_sources[request], "met_stale_connection", False)
        (self._waiting_for_new if is_retry and self._limit > 1 else self._waiting).append(request)
        return self._serve()

    def on_dialled(self, connection: Connection, error: str | None) -> CommandGenerator[None]:
        self._dialling -= 1
        transport = transport_of(connection)
        if not error and connection.connected:
            self._free.append(connection)
            self._limit = 1 if connection.alpn == b"h2" else max(self._limit, _USUAL_CONNECTIONS)
            took = time.time() - (connection.timestamp_start or 0)
            self._patience = min(max(_LEAST_PATIENCE, 2 * took), _MOST_PATIENCE)
            self._has_progressed, self._has_redialled = True, False
            self._promote_retry()
            transport.has_idled = not self._waiting
        else:
            error = TIMED_OUT if transport.has_timed_out else error or _HUNG_UP
            # An origin that restarts hangs up on its handshakes. No request has gone, so it is safe to dial again.
            self._has_redialled = (transport.is_worth_redialling or error == _HUNG_UP) and not self._has_redialled
            if not self._has_redialled:
                yield from self._fail(error)
        yield from self._serve()

    def on_released(self, connection: Connection) -> CommandGenerator[None]:
        if connection in self._busy:
            self._busy.remove(connection)
            self._free.append(connection)
            self._has_progressed = True
        return self._serve()

    def handle_event(self, _: events.Event) -> CommandGenerator[None]:
        """The timer. The HTTP layer would route replies to what this yields here, so it asks to be called back."""
        yield _TimeIsUp(self._layer.context.client, None, self)

    def on_timer(self) -> CommandGenerator[None]:
        if self._waiting and not (self._has_progressed or self._dialling):
            self._limit = 2 * max(self._limit, len(self._busy))
        self._has_timer = False
        return self._serve()

    def _promote_retry(self) -> None:
        if self._waiting_for_new:
            self._waiting.appendleft(self._waiting_for_new.popleft())

    def _fail(self, error: str) -> CommandGenerator[None]:
        """While the origin serves others, only one request fails for each connection that it refuses."""
        self._promote_retry()
        failing = [self._waiting.popleft() for _ in range(len(self._waiting))[: 1 if self._busy else None]]
        for request in failing:
            yield from self._answer(request, (None, error))

    def _serve(self) -> CommandGenerator[None]:
        while self._waiting and self._free:
            connection = self._free[-1]
            if getattr(self._layer.command_sources[self._waiting[0]], "is_cancelled", False):
                yield from self._answer(self._waiting.popleft(), (None, "cancelled"))
                continue
            if not connection.connected or transport_of(connection).is_retired:
                self._free.pop()
                continue
            if connection.alpn != b"h2":
                self._busy.add(self._free.pop())
            yield from self._answer(self._waiting.popleft(), (connection, None))
        if self._waiting:
            self._busy = {connection for connection in self._busy if connection.connected}
        elif self._limit > _USUAL_CONNECTIONS:
            self._limit = max(_USUAL_CONNECTIONS, min(self._limit, 2 * len(self._busy)))
        while self._dialling < self._dials_wanted():
            self._dialling += 1
            yield from _stock_get_connection(self._layer, (self._waiting or self._waiting_for_new)[0], reuse=False)
        if len(self._waiting) > self._dialling and self._busy and not self._has_timer:
            self._has_timer, self._has_progressed = True, False
            timer = commands.RequestWakeup(self._patience)
            self._layer.command_sources[timer] = cast(Any, self)
            yield timer

    def _dials_wanted(self) -> int:
        return len(self._waiting_for_new) + max(0, min(len(self._waiting), self._limit - len(self._busy)))

    def _answer(self, request: GetHttpConnection, reply: Any) -> CommandGenerator[None]:
        stream = self._layer.command_sources.pop(request)
        return self._layer.event_to_child(stream, GetHttpConnectionCompleted(request, reply))


@dataclass
class _TimeIsUp(RegisterHttpConnection):
    pool: _Pool


def init(self: HttpLayer, context: Context, mode: HTTPMode) -> None:
    _stock_init(self, context, mode)
    self.connections = _Layers()
    vars(self)["pools"] = {}


def get_connection(self: HttpLayer, event: GetHttpConnection, *, reuse: bool = True) -> CommandGenerator[None]:
    pools: dict[Any, _Pool] = vars(self)["pools"]
    if _key(event) not in pools:
        for key in [key for key, pool in pools.items() if pool.is_unused]:
            del pools[key]
        pools[_key(event)] = _Pool(self)
    return pools[_key(event)].request(event)


def register_connection(self: HttpLayer, command: RegisterHttpConnection) -> CommandGenerator[None]:
    if isinstance(command, _TimeIsUp):
        yield from command.pool.on_timer()
    elif dialled_for := self.waiting_for_establishment.pop(command.connection, None):
        vars(command.connection)["lexgate_pool"] = pool = vars(self)["pools"][_key(dialled_for[0])]
        yield from pool.on_dialled(command.connection, command.err)
    elif pool := vars(command.connection).get("lexgate_pool"):
        yield from pool.on_released(command.connection)


def _key(request: GetHttpConnection) -> tuple[object, ...]:
    return request.address, request.tls, request.via, request.transport_protocol
