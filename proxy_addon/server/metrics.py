"""Prometheus metrics and a health check, on a listener of their own."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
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
    "dropped_lines": ("Lines that standard output or standard error did not take.", ()),
}
_GAUGES = {
    "workers": ("Workers that take connections.", ()),
    "workers_failing": ("Workers that do not: dead, stuck, stopping, out of files, or ending again and again.", ()),
    "connections": ("Open connections from clients.", ()),
    "journal_failing": ("Workers that cannot write the journal.", ()),
    "reload_failing": ("Workers that keep older rules because a file is broken.", ()),
    "model": ("Workers that use a model.", ("category", "version")),
    "ca_expiry_timestamp_seconds": ("When the CA in use expires.", ()),
}


@dataclass
class Status:
    counters: Samples = field(default_factory=Counter)
    """These only rise, so the counts of a dead worker stay in the sum."""
    gauges: Samples = field(default_factory=Counter)


def make_app(status: Callable[[], Status], ca_expiry: datetime) -> "Starlette":
    from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
    from prometheus_client.registry import Collector
    from starlette.applications import Starlette
    from starlette.responses import PlainTextResponse, Response
    from starlette.routing import Route

    fixed: Samples = Counter({("ca_expiry_timestamp_seconds",): int(ca_expiry.timestamp())})

    class Sums(Collector):
        def collect(self) -> Iterator[Any]:
            now = status()
            for kind, known, figures in (
                (CounterMetricFamily, _COUNTERS, now.counters),
                (GaugeMetricFamily, _GAUGES, now.gauges + fixed),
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
        """Every worker counts, since the kernel gives one that fails its share of the connections all the same.

        A database that is down does not: filtering goes on, and every machine would be taken out at once.
        """
        gauges = status().gauges
        if not gauges["workers",]:
            return PlainTextResponse("no worker\n", 503)
        return PlainTextResponse("a worker fails\n", 503) if gauges["workers_failing",] else PlainTextResponse("ok\n")

    return Starlette(routes=[Route("/metrics", metrics), Route("/health", health)])
