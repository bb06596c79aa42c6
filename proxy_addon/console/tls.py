"""The console's TLS certificate."""

import socket
import ssl
import tempfile
from pathlib import Path

import ifaddr

from model.support.errors import UserError
from proxy_addon.config.schema import ConsoleSettings
from proxy_addon.net.addresses import parse_address
from proxy_addon.net.ca import issue_certificate


def tls_context(settings: ConsoleSettings, listener: socket.socket, state_dir: Path) -> ssl.SSLContext | None:
    """Plain HTTP is for loopback only. Without a certificate of its own, the console gets one from Lexgate's CA."""
    if parse_address(listener.getsockname()[0]).is_loopback and not settings.certificate:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if settings.certificate:
        try:
            context.load_cert_chain(settings.certificate, settings.key, password="")
        except OSError as error:
            fix = "Under [console], give certificate and key as PEM files, the key without a passphrase."
            raise UserError(f"{settings.certificate}: cannot be used ({error.strerror}). {fix}") from error
        return context
    addresses = [
        ip.ip if isinstance(ip.ip, str) else ip.ip[0] for adapter in ifaddr.get_adapters() for ip in adapter.ips
    ]
    names = [socket.gethostname(), "localhost", *([settings.listen.host] if settings.listen else []), *addresses]
    with tempfile.TemporaryDirectory() as folder:  # Python loads a key only from a file.
        Path(folder, "console.pem").write_bytes(issue_certificate(state_dir, names))
        context.load_cert_chain(Path(folder, "console.pem"))
    return context
