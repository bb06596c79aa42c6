"""The addon's hooks for connections: who is admitted, what is inspected, and where a connection may go."""

import asyncio
import logging
import socket
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import cast

from mitmproxy import connection, tls
from mitmproxy.proxy.mode_specs import TransparentMode
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from model.sites import normal_host
from model.support.errors import printable
from proxy_addon.filtering import access, policy
from proxy_addon.filtering.response import RequestInfo, ResponseInfo, as_enforced
from proxy_addon.filtering.rules import Group, Rules
from proxy_addon.filtering.verdict import Reason, allow
from proxy_addon.identity.authenticator import CachingAuthenticator
from proxy_addon.journal.writer import JournalWriter
from proxy_addon.mitm import patches
from proxy_addon.net.addresses import Address, parse_address
from proxy_addon.review.user_reports import UserReports
from proxy_addon.rules.watcher import RulesWatcher
from proxy_addon.sinks.log import Reporter

logger = logging.getLogger("lexgate")

_NAME_SECONDS = 30
_MAX_NAMES = 10_000


@dataclass
class ClientState:
    """What is known of one client connection."""

    address: Address
    is_transparent: bool
    credentials: str = ""
    """From its CONNECT, for the requests inside the tunnel."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Names to look up in place of others, for SafeSearch."""


def caller_of(client: connection.Client) -> ClientState:
    attributes = vars(client)
    if "lexgate_caller" not in attributes:
        address = parse_address(client.peername[0])
        attributes["lexgate_caller"] = ClientState(address, isinstance(client.proxy_mode, TransparentMode))
    return cast(ClientState, attributes["lexgate_caller"])


class ConnectionHooks:
    def __init__(
        self, watcher: RulesWatcher, journal: JournalWriter | None = None, user_reports: UserReports | None = None
    ) -> None:
        self.watcher = watcher
        self.user_reports = user_reports
        self.report = Reporter(journal)
        self.proxy_ports = frozenset[int]()
        self.closed_ports = frozenset[int]()
        """This computer's ports that nobody may reach through the proxy: its own, the console's and the metrics'."""
        self.is_closing = False
        self._authenticator = CachingAuthenticator()
        self._names: dict[tuple[str, int], tuple[float, list[patches.AddressInfo]]] = {}
        patches.install()

    async def take_turn(self, flow_id: str) -> None:
        await asyncio.sleep(0.001)

    async def finish(self, rest: Awaitable[None]) -> None:
        await rest

    def client_connected(self, client: connection.Client) -> None:
        client.error = "not admitted"  # stays, should anything below fail
        address = caller_of(client).address
        if access.admits(self.watcher.rules.settings.proxy, address):
            client.error = None
        else:
            warn_once(f"Refused {address}. To let it use the proxy, add it to allow_clients under [proxy].")

    async def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        """Pass TLS through to a no-inspect host. If anything here fails, the connection is inspected."""
        rules, caller, server = self.watcher.rules, caller_of(data.context.client), data.context.server
        name = normal_host(data.client_hello.sni or "")
        if not (name and server.address and rules.no_inspect.find(name)):
            return
        # The client chooses the name. It must be where the tunnel leads, or in transparent mode it is made so.
        if not caller.is_transparent and normal_host(server.address[0]) != name:
            return
        user, group = await self.identify(rules, caller, caller.credentials)
        if group is None:
            return
        verdict = policy.decide(rules, group, policy.Destination(frozenset({name})), datetime.now(UTC)).verdict
        if not (verdict and as_enforced(verdict, rules, group).blocked):  # Otherwise it gets the block page.
            server.address, data.ignore_connection = (name, server.address[1]), True
            visit = RequestInfo(caller.address, "CONNECT", f"https://{name}/", lambda _: "", group.settings.name, user)
            self.report(visit, allow(Reason.NO_INSPECT), ResponseInfo(200))

    def tls_failed_client(self, data: tls.TlsData) -> None:
        """Reported, and no more: were a failure to exempt a host, any program could exempt any."""
        host = data.conn.sni or (data.context.server.address or ("?",))[0]
        self.report.failed_handshake(caller_of(data.context.client).address, printable(host))

    async def server_connect(self, data: ServerConnectionHookData) -> None:
        server, earlier_error, caller = data.server, data.server.error, caller_of(data.client)
        server.error = access.OUT_OF_BOUNDS  # stays, should anything below fail
        assert server.address
        host, port = server.address[:2]
        try:
            addresses = await self.resolve(caller.aliases.get(host, host), port)
        except (OSError, UnicodeError) as error:
            server.error = f"Cannot look up the name: {error}"
            return
        ports = self.closed_ports
        if all(access.may_reach(caller.address, parse_address(found[4][0]), port, ports) for found in addresses):
            patches.pin_addresses(host, addresses)
            server.error = earlier_error

    async def identify(self, rules: Rules, caller: ClientState, credentials: str) -> tuple[str | None, Group | None]:
        """The user and the group. There is no group until a client that must sign in has done so."""
        user = (
            await self._authenticator.user_of(rules.settings.users, caller.address, credentials)
            if credentials
            else None
        )
        return user, policy.find_group(rules, caller.address, user, can_sign_in=not caller.is_transparent)

    async def resolve(self, host: str, port: int) -> list[patches.AddressInfo]:
        expiry, addresses = self._names.get((host, port), (0, []))
        if expiry < time.monotonic():
            try:  # An address needs no trip to the resolver's thread.
                addresses = list(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST))
            except socket.gaierror:
                addresses = list(await asyncio.to_thread(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM))
            if len(self._names) >= _MAX_NAMES:
                self._names.clear()
            self._names[host, port] = time.monotonic() + _NAME_SECONDS, addresses
        return addresses


@lru_cache(maxsize=1024)
def warn_once(message: str) -> None:
    logger.warning("%s", message)
