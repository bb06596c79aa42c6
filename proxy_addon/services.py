"""What a proxy's front end needs around `filtering`: the I/O before a decision, and after it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from proxy_addon.activity.usage import UsageMeter
from proxy_addon.filtering.caching import AllowedCopies
from proxy_addon.filtering.exchange import Sink
from proxy_addon.filtering.help_seekers import HelpSeekers
from proxy_addon.filtering.memory_budget import MemoryBudget
from proxy_addon.filtering.messages import RequestInfo
from proxy_addon.filtering.request import (
    Decision,
    decide_after_fault,
    decide_request,
    is_for_lexgate,
    needs_host_addresses,
)
from proxy_addon.filtering.rules import Rules
from proxy_addon.filtering.searches import decide_search
from proxy_addon.identity.authenticator import CachingAuthenticator
from proxy_addon.identity.principal import Principal
from proxy_addon.net.addresses import Address
from proxy_addon.net.neighbours import Neighbours
from proxy_addon.net.resolver import Resolver
from proxy_addon.pages.render import PageRenderer
from proxy_addon.review.user_reports import UserReports
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.sinks.counters import CounterSink
from proxy_addon.sinks.fan_out import FanOut
from proxy_addon.sinks.log import LogSink


class Services:
    """One for each worker. Its sinks are the counters, the time used, the log, and those that it is given."""

    def __init__(
        self,
        watcher: RulesWatcher,
        ca_certificate: Callable[[], bytes],
        sinks: Sequence[Sink] = (),
        user_reports: UserReports | None = None,
        revocation_list: Callable[[], bytes] | None = None,
        help_seekers: HelpSeekers | None = None,
    ) -> None:
        self.watcher = watcher
        self.user_reports = user_reports
        self.counters = CounterSink()
        self._neighbours = Neighbours()
        self.usage = UsageMeter(lambda: self.watcher.rules, self._neighbours)
        self.sink = FanOut([self.counters, self.usage, *sinks, LogSink()])
        token = user_reports.make_token if user_reports else None
        self.pages = PageRenderer(
            lambda: self.watcher.rules, ca_certificate, self.counters.by_reason, token, revocation_list
        )
        self.resolver = Resolver()
        self.budget = MemoryBudget()
        self.allowed_copies = AllowedCopies()
        self._help_seekers = help_seekers or HelpSeekers()
        self._authenticator = CachingAuthenticator()

    async def identify(self, rules: Rules, client: Address, credentials: str) -> Principal:
        user = await self._authenticator.user_of(rules.settings.users, client, credentials) if credentials else None
        return self.principal(rules, client, user)

    def principal(self, rules: Rules, client: Address, user: str | None) -> Principal:
        """With its hardware address and the time that it has used, where the rules go by them."""
        if not (rules.devices or rules.metered):
            return Principal(client, user)
        principal = Principal(client, user, self._neighbours.hardware_of(client))
        if not rules.metered:
            return principal
        return replace(principal, seconds_used=self.usage.seconds_used(principal, datetime.now(UTC)))

    async def decide(self, rules: Rules, client: Address, credentials: str, request: RequestInfo) -> Decision:
        """Look up what `decide_request` needs to know, and ask it."""
        principal, accepts_reports = Principal(client), self.user_reports is not None
        try:
            principal = await self.identify(rules, client, credentials)
            if needs_host_addresses(rules, request) and not is_for_lexgate(
                rules, request, accepts_reports=accepts_reports
            ):
                request = replace(request, host_addresses=await self.addresses_of(request.host, request.port))
        except Exception as fault:
            return decide_after_fault(rules, principal, request, fault)
        now = datetime.now(UTC)
        decision = decide_request(rules, principal, request, now, accepts_reports=accepts_reports)
        return decide_search(rules, decision, now, self._help_seekers)

    def decide_with_body(self, rules: Rules, decision: Decision, body: bytes) -> Decision:
        """For a decision of which `awaits_search` is true."""
        return decide_search(rules, decision, datetime.now(UTC), self._help_seekers, body)

    async def addresses_of(self, host: str, port: int) -> frozenset[str]:
        with suppress(OSError, UnicodeError):
            return frozenset(found[4][0] for found in await self.resolver.resolve(host, port))
        return frozenset()
