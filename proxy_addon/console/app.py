"""The console's routes. Every page but signing in needs a session, and every form its CSRF token."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from proxy_addon.console.context import Console, RequestContext
from proxy_addon.console.endpoints import Handler, set_language, sign_in, signed_in
from proxy_addon.console.security import SECURITY_HEADERS, check_request
from proxy_addon.console.views import journal, models, overview, password, review, sites
from proxy_addon.i18n.messages import msg


def _no_such_page(context: RequestContext) -> Response:
    return context.render("fault.html", 404, fault=msg("There is no such page."))


PAGES = {
    "/": Handler(overview.show),
    "/journal": Handler(journal.search),
    "/journal/{id}": Handler(journal.explain),
    "/sites": Handler(sites.show, for_teachers=True),
    "/password": Handler(password.show, for_teachers=True),
    "/review": Handler(review.show),
    "/review/labels": Handler(review.labels),
    "/review/labels.jsonl": Handler(review.export),
    "/models": Handler(models.summary),
    "/models/{category}": Handler(models.show),
    "/models/{category}/roc.svg": Handler(models.plot),
    "/{anything:path}": Handler(_no_such_page, for_teachers=True),
}
ACTIONS = {
    "/sites/allow": Handler(sites.allow, for_teachers=True),
    "/sites/end": Handler(sites.end, for_teachers=True),
    "/password": Handler(password.change, for_teachers=True),
    "/sign-out": Handler(password.sign_out, for_teachers=True),
    "/review/decide": Handler(review.decide),
    "/review/add": Handler(review.add),
    "/models/{category}/retrain": Handler(models.start_retraining),
    "/models/{category}/upgrade": Handler(models.start_upgrade),
    "/models/{category}/install": Handler(models.install),
    "/models/{category}/discard": Handler(models.discard),
    "/models/{category}/roll-back": Handler(models.roll_back),
}


def make_app(console: Console, *, has_tls: bool) -> Starlette:
    async def guard(request: Request, answer: RequestResponseEndpoint) -> Response:
        response = check_request(request, has_tls=has_tls) or await answer(request)
        for name, value in SECURITY_HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    routes = [
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        Route("/sign-in", sign_in(console, lambda session: "/"), methods=["GET", "POST"]),
        Route("/language/{code}", set_language),
        *(Route(path, signed_in(console, handler), methods=["POST"]) for path, handler in ACTIONS.items()),
        *(Route(path, signed_in(console, handler)) for path, handler in PAGES.items()),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])
