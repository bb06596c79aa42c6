"""Who makes a request."""

from dataclasses import dataclass

from proxy_addon.net.addresses import Address


@dataclass(frozen=True, slots=True)
class Principal:
    address: Address
    user: str | None = None
    """Set only once the user's password has been verified."""
