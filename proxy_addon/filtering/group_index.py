"""Finding the first group that matches a client, without trying every group."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from proxy_addon.config.schema import GroupSettings
from proxy_addon.identity.principal import Principal

_WHOLE_INTERNET = ((4, 32, 0), (6, 128, 0))


@dataclass(slots=True)
class _FirstGroups:
    """Positions among the groups that name one network."""

    of_all: int
    without_users: int | None = None
    by_user: dict[str, int] = field(default_factory=dict)


class GroupIndex:
    """A search costs one look-up for each size of network in use."""

    def __init__(self, groups: Sequence[GroupSettings]) -> None:
        # By IP version, then by the number of host bits, then by the other bits.
        self._networks: dict[int, dict[int, dict[int, _FirstGroups]]] = {4: {}, 6: {}}
        for position, group in enumerate(groups):
            named = [(n.version, n.max_prefixlen - n.prefixlen, int(n.network_address)) for n in group.clients or ()]
            for version, host_bits, start in _WHOLE_INTERNET if group.clients is None else named:
                networks = self._networks[version].setdefault(host_bits, {})
                first = networks.setdefault(start >> host_bits, _FirstGroups(position))
                if group.users is None and first.without_users is None:
                    first.without_users = position
                for user in group.users or ():
                    first.by_user.setdefault(user, position)

    def first(self, principal: Principal, *, can_sign_in: bool) -> int | None:
        """The position of the first group that matches, or that might once the client has signed in."""
        address, user = int(principal.address), principal.user
        positions: list[int | None] = []
        for host_bits, networks in self._networks[principal.address.version].items():
            if first := networks.get(address >> host_bits):
                positions.append(first.without_users)
                if user is not None:
                    positions.append(first.by_user.get(user))
                elif can_sign_in:
                    positions.append(first.of_all)
        return min((position for position in positions if position is not None), default=None)
