"""The hardware addresses of devices on this computer's own networks, from Linux's neighbour table."""

import ipaddress
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

from cachetools import TTLCache

from proxy_addon.net.addresses import Address

# DHCP may give an address to another device, so a copy of the table does not last.
_FRESH_SECONDS = 2.0
# A device behind a router is never in the table, and must not cause a reading at each request.
_ABSENT_SECONDS, _MAX_ABSENT = 60, 10_000

# From rtnetlink(7). /proc/net/arp lacks IPv6, and pyroute2's calls block on an event loop of their own.
_MESSAGE, _ATTRIBUTE, _NDMSG_BYTES = struct.Struct("=IHHII"), struct.Struct("=HH"), 12
_RTM_NEWNEIGH, _RTM_GETNEIGH, _REQUEST_DUMP = 28, 30, 0x301
_NDA_DST, _NDA_LLADDR = 1, 2


class Neighbours:
    """For one thread."""

    def __init__(self) -> None:
        self._table: dict[Address, str] = {}
        self._read_at = -_FRESH_SECONDS
        self._absent: TTLCache[Address, bool] = TTLCache(_MAX_ABSENT, _ABSENT_SECONDS)

    def hardware_of(self, address: Address) -> str | None:
        """A device that has just connected is in the table, since the kernel needed its entry to answer it."""
        if address.is_loopback:
            return None
        now = time.monotonic()
        if now > self._read_at + _FRESH_SECONDS or not (address in self._table or address in self._absent):
            with suppress(OSError):  # Out of files, the last copy is the best guess.
                self._read_at = now
                self._table = dict(read_table())
                if address not in self._table:
                    self._absent[address] = True
        return self._table.get(address)


def read_table() -> Iterator[tuple[Address, str]]:
    if sys.platform != "linux":
        return
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.settimeout(1)
        size = _MESSAGE.size + _NDMSG_BYTES
        kernel.send(_MESSAGE.pack(size, _RTM_GETNEIGH, _REQUEST_DUMP, 1, 0) + bytes(_NDMSG_BYTES))
        while True:
            for kind, body in _records(kernel.recv(1 << 16), _MESSAGE):
                if kind != _RTM_NEWNEIGH:  # The end, or an error.
                    return
                fields = dict(_records(body[_NDMSG_BYTES:], _ATTRIBUTE))
                address, hardware = fields.get(_NDA_DST, b""), fields.get(_NDA_LLADDR, b"")
                if len(address) in (4, 16) and len(hardware) == 6 and any(hardware):
                    yield ipaddress.ip_address(address), hardware.hex(":")


def _records(data: bytes, header: struct.Struct) -> Iterator[tuple[int, bytes]]:
    """Messages and their attributes both start with a length and a type, and are padded to four bytes."""
    start = 0
    while start + header.size <= len(data):
        length, kind, *_ = header.unpack_from(data, start)
        yield kind, data[start + header.size : start + length]
        start += max(header.size, (length + 3) & ~3)
