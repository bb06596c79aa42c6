from proxy_addon.filtering.exchange import FinishedExchange
from proxy_addon.sinks.counters import CounterSink
from proxy_addon.sinks.fan_out import FanOut
from tests.support.filtering import decide


def test_a_broken_sink_keeps_nothing_from_the_next(rules, caplog):
    broken, counters = CounterSink(), CounterSink()
    broken.requests = None
    FanOut([broken, counters]).record(FinishedExchange(decide(rules, "pupil", "https://x.com/").exchange, 403))
    assert counters.requests == {("block", "listed", "social_networks"): 1} and "CounterSink failed" in caplog.text
