"""Who has lately sought help. It is kept in memory alone, as hashes, and for half an hour."""

from datetime import datetime

from proxy_addon.filtering.exchange import Exchange

TABLE_BYTES = 1 << 20
_SECONDS = 1800


class HelpSeekers:
    """A direct-mapped table of 64-bit slots: 32 bits of a hash, and a Unix time. A collision forgets the older entry.

    The workers of a machine share its memory. One store writes a slot, so they need no lock, and they hash alike as
    they are forked from one process.
    """

    def __init__(self, memory: memoryview | None = None) -> None:
        self._slots = (memory or memoryview(bytearray(TABLE_BYTES))).cast("Q")

    def add(self, exchange: Exchange, now: datetime, words: str = "") -> None:
        """With `words`, they have gone past the help page for that search. Without, they made a private search."""
        slot, tag = self._place(exchange, words)
        self._slots[slot] = tag << 32 | int(now.timestamp())

    def has(self, exchange: Exchange, now: datetime, words: str = "") -> bool:
        slot, tag = self._place(exchange, words)
        found, since = divmod(self._slots[slot], 1 << 32)
        return found == tag and now.timestamp() < since + _SECONDS

    def _place(self, exchange: Exchange, words: str) -> tuple[int, int]:
        rest, slot = divmod(hash((exchange.client, exchange.user or "", words)), len(self._slots))
        return slot, rest % (1 << 32)
