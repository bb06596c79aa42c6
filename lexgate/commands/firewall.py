"""`lexgate firewall`"""

import sys

from lexgate.options import Config, StateDir, settings_file
from lexgate.output import print_error
from model.support.files import DEFAULT_STATE_DIR


def firewall(config: Config = None, state_dir: StateDir = DEFAULT_STATE_DIR) -> None:
    """Print the nftables rules for a transparent gateway."""
    from proxy_addon.config.file import load_settings
    from proxy_addon.setup.nftables import nftables_rules

    settings = load_settings(settings_file(config, state_dir))
    sys.stdout.write(nftables_rules(settings))
    if settings.proxy.mode != "transparent" or settings.proxy.listen[0].host in ("127.0.0.1", "::1", "localhost"):
        print_error(
            'warning: these rules need mode = "transparent" under [proxy], and a listen address on the network.'
        )
