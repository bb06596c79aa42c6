"""Who makes a request."""

from dataclasses import dataclass

from proxy_addon.net.addresses import Address
from proxy_addon.net.device_keys import device_key

USER_PREFIX = "user:"


@dataclass(frozen=True, slots=True)
class Principal:
    address: Address
    user: str | None = None
    """Set only once the user's password has been verified."""
    hardware: str | None = None
    """The device's hardware address, where it is on one of this computer's networks."""
    seconds_used: int = 0
    """Of today's allowance."""

    @property
    def subject(self) -> str:
        """Whose time is counted: the user's, or else the device's."""
        return device_key(self.address, self.hardware) if self.user is None else USER_PREFIX + self.user
