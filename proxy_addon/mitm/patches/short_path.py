"""Giving a decrypted connection's events straight to its TLS layer.

HttpProxy > HttpLayer > Http1Browser > HttpStream > ServerTLSLayer > ClientTLSLayer > HttpLayer > ...
'------------ once the handshake is over, these only pass things on ------------'
"""

from mitmproxy.proxy import commands
from mitmproxy.proxy.layers.tls import ClientTLSLayer, TlsEstablishedClientHook
from mitmproxy.proxy.server import ConnectionHandler

_stock_hook_task = ConnectionHandler.hook_task


async def hook_task(self: ConnectionHandler, hook: commands.StartHook) -> None:
    # An origin's connection or a timer from before the tunnel belongs to a layer that would be skipped.
    if isinstance(hook, TlsEstablishedClientHook) and len(self.transports) == 1 and not self.wakeup_timer:
        tls_layer, *inner = (layer for layer in hook.data.context.layers if isinstance(layer, ClientTLSLayer))
        if not inner:  # Otherwise the client speaks TLS to the proxy too.
            self.layer = tls_layer
    await _stock_hook_task(self, hook)
