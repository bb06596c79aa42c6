"""Our own page for a request that is not valid HTTP, in place of mitmproxy's."""

from mitmproxy import http
from mitmproxy.net.http import http1

from proxy_addon.pages.render import invalid_request_page


def format_error(status_code: int, message: str = "") -> bytes:
    return invalid_request_page(status_code).body


def make_error_response(status_code: int, message: str = "") -> bytes:
    page = invalid_request_page(status_code)
    response = http.Response.make(page.status, page.body, page.headers | {"Connection": "close"})
    return bytes(http1.assemble_response(response))
