"""Prometheus metrics and a health check, on a listener of their own."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from starlette.applications import Starlette

Samples = Counter[tuple[str, ...]]
"""Each key is a metric's name, then its labels' values."""

_COUNTERS = {
    "requests": ("Exchanges that have ended.", ("action", "reason", "category")),
    "failed_handshakes": ("Connections on which a client refused our certificate.", ()),
    "cpu_seconds": ("CPU time of the workers.", ()),
    "restarts": ("Processes that ended and were replaced.", ()),
}
_GAUGES = {
    "workers": ("Workers that take connections.", ()),
    "connections": ("Open connections from clients.", ()),
    "journal_failing": ("Workers that cannot write the journal.", ()),
    "reload_failing": ("Workers that keep older rules because a file is broken.", ()),
    "model": ("Workers that use a model.", ("category", "version")),
}


@dataclass
class Status:
    counters: Samples = field(default_factory=Counter)
    """These only rise, so the counts of a dead worker stay in the sum."""
    gauges: Samples = field(default_factory=Counter)


def make_app(status: Callable[[], Status]) -> "Starlette":
    from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
    from prometheus_client.registry import Collector
    from starlette.applications import Starlette
    from starlette.responses import PlainTextResponse, Response
    from starlette.routing import Route

    class Sums(Collector):
        def collect(self) -> Iterator[Any]:
            now = status()
            for kind, known, figures in (
                (CounterMetricFamily, _COUNTERS, now.counters),
                (GaugeMetricFamily, _GAUGES, now.gauges),
            ):
                for name, (meaning, labels) in known.items():
                    family = kind(f"lexgate_{name}", meaning, labels=labels)
                    for key in sorted(key for key in figures if key[0] == name) if labels else [(name,)]:
                        family.add_metric(key[1:], figures[key])
                    yield family

    registry = CollectorRegistry()
    registry.register(Sums())

    async def metrics(_: object) -> Response:
        return Response(generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def health(_: object) -> Response:
        """A database that is down does not count: filtering goes on, and every machine would be taken out at once."""
        return PlainTextResponse("ok\n") if status().gauges["workers",] else PlainTextResponse("no worker\n", 503)

    return Starlette(routes=[Route("/metrics", metrics), Route("/health", health)])
