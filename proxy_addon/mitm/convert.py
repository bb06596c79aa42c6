"""Our own pages as mitmproxy responses."""

from mitmproxy import http

from proxy_addon.pages.render import HttpResponse


def to_response(reply: HttpResponse, request: http.Request) -> http.Response:
    response = http.Response.make(reply.status, reply.body, reply.headers)
    if request.method == "HEAD":
        response.data.content = b""
    return response
