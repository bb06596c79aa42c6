"""The addon for mitmproxy's connection hooks: a client arrives, a TLS handshake starts, or an origin is dialled."""

from datetime import UTC, datetime

from mitmproxy import connection, tls
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from model.support.errors import printable
from proxy_addon.filtering import access
from proxy_addon.filtering.exchange import FinishedExchange
from proxy_addon.filtering.no_inspect import ClientHello, decide_hello
from proxy_addon.mitm.patches.dns_pinning import pin_addresses
from proxy_addon.mitm.state import client_state
from proxy_addon.net.addresses import Address, parse_address
from proxy_addon.net.listeners import is_own_listener
from proxy_addon.services import Services
from proxy_addon.sinks.log import warn_once


class ConnectionHooks:
    def __init__(self, services: Services, own_ports: frozenset[int] = frozenset()) -> None:
        self._services = services
        self.own_ports = own_ports
        """Those of the proxy, the console and the metrics."""

    def client_connected(self, client: connection.Client) -> None:
        client.error = "not admitted"  # stays, should anything below fail
        address = client_state(client).address
        if access.admits(self._services.watcher.rules.settings.proxy, address):
            client.error = None
        else:
            warn_once(f"Refused {address}. To let it use the proxy, add it to allow_clients under [proxy].")

    async def tls_clienthello(self, data: tls.ClientHelloData) -> None:
        """If anything here fails, the connection is decrypted."""
        rules, client, server = self._services.watcher.rules, client_state(data.context.client), data.context.server
        if server.address is None:
            return
        hello = ClientHello(data.client_hello.sni or "", *server.address[:2], client.is_transparent)
        principal = await self._services.identify(rules, client.address, client.credentials)
        if passed := decide_hello(rules, principal, hello, datetime.now(UTC)):
            server.address, data.ignore_connection = (passed.host, hello.port), True
            self._services.sink.record(FinishedExchange(passed.exchange, 200))

    def tls_failed_client(self, data: tls.TlsData) -> None:
        """It is only recorded. If a failure exempted the host, any program could exempt any host."""
        host = data.conn.sni or (data.context.server.address or ("?",))[0]
        self._services.sink.record_failed_handshake(client_state(data.context.client).address, printable(host))

    async def server_connect(self, data: ServerConnectionHookData) -> None:
        server, earlier_error, client = data.server, data.server.error, client_state(data.client)
        server.error = access.OUT_OF_BOUNDS  # stays, should anything below fail
        assert server.address
        host, port = server.address[:2]
        try:
            found = await self._services.resolver.resolve(client.aliases.get(host, host), port)
        except (OSError, UnicodeError) as error:
            server.error = f"Cannot look up the name: {error}"
            return
        if all(self._may_reach(client.address, parse_address(entry[4][0]), port) for entry in found):
            pin_addresses(host, found)
            server.error = earlier_error

    def guard(self, client: connection.Client, address: str, port: int) -> None:
        """For what Lexgate fetches on a client's behalf. Raises unless the client could ask for it itself."""
        is_open = access.is_web_port(port) and self._may_reach(
            client_state(client).address, parse_address(address), port
        )
        if not is_open:
            raise PermissionError(access.OUT_OF_BOUNDS)

    def _may_reach(self, client: Address, target: Address, port: int) -> bool:
        return access.may_reach(client, target, is_own_listener=is_own_listener(target, port, self.own_ports))
