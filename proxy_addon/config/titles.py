"""What a group is called, in the console and in messages."""

from proxy_addon.config.schema import EVERYONE
from proxy_addon.i18n.messages import msg


def group_title(name: str) -> str:
    return msg("Everyone else") if name == EVERYONE else name
