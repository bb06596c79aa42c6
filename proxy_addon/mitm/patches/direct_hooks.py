"""Calling the addon's hooks directly, where it is the only addon that has any for HTTP.

mitmproxy runs each hook in a task of its own and offers it to every addon, which costs a third of a small request.
"""

import logging
from collections.abc import Awaitable, Coroutine, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mitmproxy.proxy import commands
from mitmproxy.proxy.layers.http import _hooks

logger = logging.getLogger("lexgate")

HOOKS = frozenset(
    {_hooks.HttpRequestHeadersHook, _hooks.HttpRequestHook, _hooks.HttpResponseHeadersHook, _hooks.HttpResponseHook}
)
addon: object = None


@dataclass
class FinishHook(commands.StartHook):
    """Suspends a stream while the addon's `finish` awaits the rest of a hook that had to wait."""

    rest: Awaitable[None]


@dataclass
class _Rest:
    coroutine: Coroutine[Any, Any, None]
    awaited: Any

    def __await__(self) -> Generator[Any, None, None]:
        with suppress(Exception):  # The coroutine finds the fault in the future that it waits for.
            yield self.awaited
        yield from self.coroutine.__await__()


def call(hook: Any) -> FinishHook | None:
    """Run a hook for as long as it need not wait. Gives what is left of it, if anything."""
    try:
        coroutine = getattr(addon, hook.name)(hook.flow)
        return FinishHook(_Rest(coroutine, coroutine.send(None))) if coroutine else None
    except StopIteration:
        return None
    except Exception:
        logger.exception("Lexgate failed on a request. Please report this.")
        return None
