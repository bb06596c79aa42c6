"""All that touches mitmproxy's private API, kept here and tested on the wire against each supported version.

mitmproxy's hooks offer a body either buffered without limit or streamed beyond recall. A filter needs to hold the
start of one, then either replace it or let it flow, with memory bounded both ways.
"""

from mitmproxy import http
from mitmproxy.proxy import server
from mitmproxy.proxy.layers import http as layers

from proxy_addon.mitm.patches import direct_hooks, held_response, http1_limits, http2_flow_control, transport
from proxy_addon.mitm.patches.accept import Serve, connection_handler, is_busy
from proxy_addon.mitm.patches.dns_pinning import AddressInfo, pin_addresses
from proxy_addon.mitm.patches.held_response import attach, names_no_site

__all__ = [
    "AddressInfo",
    "Serve",
    "attach",
    "connection_handler",
    "install",
    "is_busy",
    "names_no_site",
    "pin_addresses",
    "take_shortcuts",
]


def install() -> None:
    """Put our subclasses where mitmproxy looks its own up. Safe to call again."""
    for owner, name, replacement in (
        (layers, "HttpStream", held_response.FilteredStream),
        (layers, "Http1Client", http1_limits.Http1Origin),
        (layers, "Http1Server", http1_limits.Http1Browser),
        (layers, "Http2Client", http2_flow_control.Http2Origin),
        (layers, "Http2Server", http2_flow_control.Http2Browser),
        (server.ConnectionHandler, "handle_connection", transport.handle_connection),
        (server.ConnectionHandler, "wakeup", transport.wakeup),
    ):
        setattr(owner, name, replacement)


def take_shortcuts(addon: object) -> None:
    """For a process in which `addon` is the only one with hooks for HTTP."""
    direct_hooks.addon = addon
    # This checks the type of each field of each message against its annotation, as `python -O` would not.
    setattr(http.MessageData, "__post_init__", lambda self: None)  # noqa: B010
