"""What every console request must pass, and the headers that every response gets."""

import re
import secrets
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from model.sites import normal_host
from proxy_addon.net.addresses import parse_address

SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def check_request(request: Request, *, has_tls: bool) -> Response | None:
    host = request.headers.get("host", "")
    # DNS rebinding: any site can point its own name at 127.0.0.1. With TLS, the certificate prevents that.
    if not has_tls and not _is_loopback(normal_host(host)):
        return PlainTextResponse("Open the console as localhost or 127.0.0.1.", 421)
    if request.method == "POST":
        if request.headers.get("origin", f"//{host}").partition("//")[2] != host:
            return PlainTextResponse("This form came from another site.", 403)
        if "transfer-encoding" in request.headers:  # Each route limits the length, so it must be known.
            return PlainTextResponse("A form must have a Content-Length.", 411)
    return None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return parse_address(host).is_loopback
    return host == "localhost"


def tokens_match(given: str, token: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), token.encode(errors="replace"))


def local_path(target: str) -> str:
    return target if re.fullmatch(r"/[a-z][!-\[\]-~]*", target) else "/"
