"""Several sinks as one. A sink that fails keeps nothing from the others, nor from the client."""

import logging
from collections.abc import Callable, Sequence

from proxy_addon.filtering.exchange import FinishedExchange, Sink
from proxy_addon.net.addresses import Address

logger = logging.getLogger("lexgate")


class FanOut(Sink):
    def __init__(self, sinks: Sequence[Sink]) -> None:
        self._sinks = sinks

    def record(self, finished: FinishedExchange) -> None:
        self._each(lambda sink: sink.record(finished))

    def record_failed_handshake(self, client: Address, host: str) -> None:
        self._each(lambda sink: sink.record_failed_handshake(client, host))

    def _each(self, call: Callable[[Sink], None]) -> None:
        for sink in self._sinks:
            try:
                call(sink)
            except Exception:
                logger.exception("%s failed. Please report this.", type(sink).__name__)
