"""What a device is known by: its hardware address if that can be had, or else its IP address."""

import re

from proxy_addon.net.addresses import Address, parse_address

_HARDWARE = re.compile(r"[0-9a-f]{2}([:-])[0-9a-f]{2}(?:\1[0-9a-f]{2}){4}")
THIS_COMPUTER = "127.0.0.1"


def parse_device(text: object) -> str:
    """A hardware address or an IP address, in the spelling of `device_key`."""
    if _HARDWARE.fullmatch(lowered := str(text).strip().lower()):
        return lowered.replace("-", ":")
    try:
        return device_key(parse_address(lowered), None)
    except ValueError:
        raise ValueError(f'{text!r} is not an address. Write it as "3c:22:fb:01:02:03" or "192.168.1.23"') from None


def device_key(address: Address, hardware: str | None) -> str:
    """This computer is one device, over IPv4 and IPv6."""
    return hardware or (THIS_COMPUTER if address.version == 6 and address.is_loopback else str(address))


def is_hardware(key: str) -> bool:
    return bool(_HARDWARE.fullmatch(key))
