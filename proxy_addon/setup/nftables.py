"""nftables rules that send a network's web traffic through the proxy, and close the ways around it."""

from proxy_addon.config.schema import Settings
from proxy_addon.filtering.access import DEFAULT_PORTS

_RULES = """\
#!/usr/sbin/nft -f
# Lexgate's transparent gateway, for IPv4 and IPv6. Remove it with: nft delete table inet lexgate
{note}
# These two lines make loading the file again harmless.
table inet lexgate
delete table inet lexgate

table inet lexgate {{
    chain prerouting {{
        type nat hook prerouting priority dstnat; policy accept;
        fib daddr type local return
        {lan}tcp dport {{ {ports} }} redirect to :{port}
    }}

    chain forward {{
        type filter hook forward priority filter - 1; policy accept;
        # Web connections older than these rules, and DNS over TLS.
        {lan}tcp dport {{ {ports}, 853 }} reject with tcp reset
        # QUIC, and DNS over QUIC. Rejecting them makes browsers fall back at once.
        {lan}udp dport {{ 443, 853 }} reject
    }}
}}
"""


def nftables_rules(settings: Settings) -> str:
    interfaces = ", ".join(f'"{name}"' for name in settings.gateway.interfaces)
    return _RULES.format(
        note=""
        if interfaces
        else "# They apply to all forwarded traffic. To narrow them, set interfaces under [gateway].\n",
        lan=f"iifname {{ {interfaces} }} " if interfaces else "",
        ports=", ".join(map(str, sorted((settings.proxy.connect_ports or DEFAULT_PORTS) - {853} | {80, 443}))),
        port=settings.proxy.listen[0].port,
    )
