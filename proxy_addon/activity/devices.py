"""The devices that have been seen, so that the console can offer them to be named."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass

import sqlalchemy as sa
from cachetools import TTLCache

from proxy_addon.config.schema import Settings
from proxy_addon.filtering.exchange import FinishedExchange, Sink
from proxy_addon.net.addresses import Address
from proxy_addon.net.device_keys import device_key
from proxy_addon.net.neighbours import Neighbours
from proxy_addon.storage.batch_writer import BatchWriter
from proxy_addon.storage.database import Database
from proxy_addon.storage.schema import devices

_NOTED_SECONDS, _MAX_NOTED = 60, 10_000
# What a User-Agent has, and the system that this shows. The first counts, as Android's also has "Linux".
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "CrOS": "ChromeOS",
    "Windows": "Windows",
    "Macintosh": "macOS",
    "Linux": "Linux",
}


@dataclass(frozen=True)
class SeenDevice:
    key: str
    address: str
    system: str | None
    seen: float


def system_of(user_agent: str) -> str | None:
    return next((system for sign, system in _SYSTEMS.items() if sign in user_agent), None)


def seen_devices(database: Database) -> list[SeenDevice]:
    """The latest first."""
    return [SeenDevice(**row) for row in database.rows(sa.select(devices).order_by(devices.c.seen.desc()))]


def forget_device(database: Database, key: str) -> None:
    with database.writing() as connection:
        connection.execute(devices.delete().where(devices.c.key == key))


class DeviceSink(BatchWriter[dict[str, SeenDevice]], Sink):
    """Notes each device once a minute, and keeps it as long as the journal keeps its entries."""

    def __init__(self, database: Database, settings: Callable[[], Settings]) -> None:
        self._settings = settings
        self._neighbours = Neighbours()
        self._noted: TTLCache[Address, bool] = TTLCache(_MAX_NOTED, _NOTED_SECONDS)
        """With whether its system is known."""
        super().__init__(database, "list of devices", dict)

    def record(self, finished: FinishedExchange) -> None:
        exchange = finished.exchange
        if not self._noted.get(exchange.client):
            self._note(exchange.client, system_of(exchange.request.headers.get("user-agent")))

    def record_failed_handshake(self, client: Address, host: str) -> None:
        self._note(client, None)

    def _note(self, client: Address, system: str | None) -> None:
        if self._settings().journal.mode == "none" or (client in self._noted and not system):
            return
        self._noted[client] = system is not None
        key = device_key(client, self._neighbours.hardware_of(client))
        with self._lock:
            if len(self._batch) < _MAX_NOTED:
                self._batch[key] = SeenDevice(key, str(client), system, time.time())

    def _write(self, connection: sa.Connection, batch: dict[str, SeenDevice]) -> None:
        if batch:
            statement = self._database.upsert(devices)
            new = statement.excluded
            changed = {
                "address": new.address,
                "seen": new.seen,
                "system": sa.func.coalesce(new.system, devices.c.system),
            }
            statement = statement.on_conflict_do_update(index_elements=["key"], set_=changed)
            connection.execute(statement, [asdict(device) for device in batch.values()])

    def _expire(self, connection: sa.Connection) -> None:
        oldest = time.time() - self._settings().journal.keep_days * 86400
        connection.execute(devices.delete().where(devices.c.seen < oldest))

    def _put_back(self, batch: dict[str, SeenDevice]) -> None:
        self._batch = batch | self._batch
