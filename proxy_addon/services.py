"""What a proxy's front end needs around `filtering`: the I/O before a decision, and after it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from proxy_addon.filtering.caching import AllowedCopies
from proxy_addon.filtering.exchange import Sink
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
from proxy_addon.identity.authenticator import CachingAuthenticator
from proxy_addon.identity.principal import Principal
from proxy_addon.net.addresses import Address
from proxy_addon.net.resolver import Resolver
from proxy_addon.pages.render import PageRenderer
from proxy_addon.review.user_reports import UserReports
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.sinks.counters import CounterSink
from proxy_addon.sinks.fan_out import FanOut
from proxy_addon.sinks.log import LogSink


class Services:
    """One for each worker. The counters and the log are always among its sinks; the argument gives any others."""

    def __init__(
        self,
        watcher: RulesWatcher,
        ca_certificate: Callable[[], bytes],
        sinks: Sequence[Sink] = (),
        user_reports: UserReports | None = None,
        revocation_list: Callable[[], bytes] | None = None,
    ) -> None:
        self.watcher = watcher
        self.user_reports = user_reports
        self.counters = CounterSink()
        self.sink = FanOut([self.counters, *sinks, LogSink()])
        self.pages = PageRenderer(
            ca_certificate, self.counters.by_reason, user_reports.make_token if user_reports else None, revocation_list
        )
        self.resolver = Resolver()
        self.budget = MemoryBudget()
        self.allowed_copies = AllowedCopies()
        self._authenticator = CachingAuthenticator()

    async def identify(self, rules: Rules, client: Address, credentials: str) -> Principal:
        user = await self._authenticator.user_of(rules.settings.users, client, credentials) if credentials else None
        return Principal(client, user)

    async def decide(self, rules: Rules, client: Address, credentials: str, request: RequestInfo) -> Decision:
        """Look up what `decide_request` needs to know, and ask it."""
        principal, accepts_reports = Principal(client), self.user_reports is not None
        try:
            if not is_for_lexgate(rules, request, accepts_reports=accepts_reports):
                principal = await self.identify(rules, client, credentials)
                if needs_host_addresses(rules, request):
                    request = replace(request, host_addresses=await self.addresses_of(request.host, request.port))
        except Exception as fault:
            return decide_after_fault(rules, principal, request, fault)
        return decide_request(rules, principal, request, datetime.now(UTC), accepts_reports=accepts_reports)

    async def addresses_of(self, host: str, port: int) -> frozenset[str]:
        with suppress(OSError, UnicodeError):
            return frozenset(found[4][0] for found in await self.resolver.resolve(host, port))
        return frozenset()
