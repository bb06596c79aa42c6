"""Calling hooks directly, in a worker, where the addons are known.

mitmproxy offers each hook to every addon, and runs it in a task of its own. Our HTTP hooks need no task, and those of
other addons are skipped.
"""

import logging
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from mitmproxy import ctx
from mitmproxy.proxy import events
from mitmproxy.proxy.commands import StartHook
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._hooks import (
    HttpRequestHeadersHook,
    HttpRequestHook,
    HttpResponseHeadersHook,
    HttpResponseHook,
)
from mitmproxy.proxy.mode_servers import ProxyConnectionHandler

from proxy_addon.mitm.patches.held_response import FilteredStream
from proxy_addon.mitm.patches.suspend import SuspendHook
from proxy_addon.mitm.patches.transport import transport_of

logger = logging.getLogger("lexgate")

_FAULT = "Lexgate failed on a request. Please report this."
_HOOKS = frozenset({HttpRequestHeadersHook, HttpRequestHook, HttpResponseHeadersHook, HttpResponseHook})


class DirectHookStream(FilteredStream):
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        commands, reply = super()._handle_event(event), None
        while True:
            try:
                command = commands.send(reply)
            except StopIteration:
                return
            if type(command) not in _HOOKS or (type(command) is HttpResponseHook and self._must_pause()):
                reply = yield command
            else:
                reply = (yield suspend) if (suspend := _call(command)) else None

    def _must_pause(self) -> bool:
        """Before the end of a response, mitmproxy relies on the hook's pause to put its parsers in order.

        That matters only if the client has sent more already, if the connection changes its protocol, or if no origin
        has answered.
        """
        is_upgrade = self.flow.response is not None and self.flow.response.status_code == 101
        return bool(transport_of(self.context.client).unparsed) or is_upgrade or not self.origin_has_answered

    def send_response(self, already_streamed: bool = False) -> CommandGenerator[None]:
        yield from super().send_response(already_streamed)
        if self.flow.response:  # No addon wants the body, and the stream's cycles would keep it until a collection.
            self.flow.response.data.content = b""


async def handle_hook(self: ProxyConnectionHandler, hook: StartHook) -> None:
    if functions := _functions(hook.name):
        (data,) = hook.args()
        with self.timeout_watchdog.disarm():
            for function in functions:
                try:
                    if coroutine := function(data):
                        await coroutine
                except Exception:
                    logger.exception(_FAULT)


@cache
def _functions(hook_name: str) -> list[Callable[[Any], Coroutine[Any, Any, None] | None]]:
    """A worker's addons never change."""
    return [getattr(addon, hook_name) for addon in ctx.master.addons.chain if hasattr(addon, hook_name)]


@dataclass
class _Resumed:
    """The rest of a coroutine that was stepped by hand until it first had to wait."""

    coroutine: Coroutine[Any, Any, None]
    awaited: Any

    def __await__(self) -> Generator[Any, None, None]:
        with suppress(Exception):  # The coroutine finds the fault in the future that it waits for.
            yield self.awaited
        yield from self.coroutine.__await__()


def _call(hook: Any) -> SuspendHook | None:
    """Run a hook for as long as it need not wait. Gives what is left of it, if anything."""
    try:
        coroutine = getattr(ctx.master.addons.get("httphooks"), hook.name)(hook.flow)
        return SuspendHook(_Resumed(coroutine, coroutine.send(None))) if coroutine else None
    except StopIteration:
        return None
    except Exception:
        logger.exception(_FAULT)
        return None
