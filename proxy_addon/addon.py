"""Lexgate as a script for stock mitmproxy: `mitmdump -s proxy_addon/addon.py [--set lexgate_config=lexgate.toml]`."""

from proxy_addon.mitm import patches
from proxy_addon.mitm.script import Lexgate

patches.install(patches.REQUIRED)
addons = [Lexgate()]
