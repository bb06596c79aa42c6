"""The console's routes, and signing in. Every other page needs a session, and every form its CSRF token."""

import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from model.support.errors import UserError
from proxy_addon.console.context import TEMPLATES, Console, RequestContext, View, redirect
from proxy_addon.console.security import SECURITY_HEADERS, check_request, local_path, tokens_match
from proxy_addon.console.sessions import SESSION_SECONDS, TooManyGuessesError, set_password
from proxy_addon.console.views import journal, models, overview, review, sites
from proxy_addon.net.addresses import parse_address

Endpoint = Callable[[Request], Awaitable[Response]]


def make_app(console: Console, *, has_tls: bool) -> Starlette:
    pages: dict[str, View] = {
        "/": overview.show,
        "/journal": journal.search,
        "/journal/{id}": journal.explain,
        "/review": review.show,
        "/review/labels": review.labels,
        "/review/labels.jsonl": review.export,
        "/sites": sites.show,
        "/models": models.summary,
        "/models/{category}": models.show,
        "/models/{category}/roc.svg": models.plot,
        "/password": lambda context: context.render(
            "password.html", is_fixed=bool(context.rules.settings.console.password)
        ),
        "/{anything:path}": lambda context: context.render("fault.html", 404, fault="There is no such page."),
    }
    actions: dict[str, View] = {
        "/review/decide": review.decide,
        "/review/add": review.add,
        "/sites/allow": sites.allow,
        "/sites/end": sites.end,
        "/models/{category}/retrain": models.start_retraining,
        "/models/{category}/upgrade": models.start_upgrade,
        "/models/{category}/install": models.install,
        "/models/{category}/discard": models.discard,
        "/models/{category}/roll-back": models.roll_back,
        "/password": _change_password,
        "/sign-out": _sign_out,
    }

    async def guard(request: Request, answer: RequestResponseEndpoint) -> Response:
        response = check_request(request, has_tls=has_tls) or await answer(request)
        response.headers.update(SECURITY_HEADERS)
        return response

    routes = [
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        Route("/sign-in", _sign_in(console), methods=["GET", "POST"]),
        *(Route(path, _signed_in(console, view), methods=["POST"]) for path, view in actions.items()),
        *(Route(path, _signed_in(console, view)) for path, view in pages.items()),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def _signed_in(console: Console, view: View) -> Endpoint:
    def answer(request: Request, form: dict[str, str]) -> Response:
        token, is_action = request.cookies.get(_cookie(request), ""), request.method == "POST"
        session = None
        with suppress(UserError):
            session = console.sessions.session(token)
        if session is None:
            here = f"{request.scope['path']}?{request.scope['query_string'].decode('latin-1')}".rstrip("?")
            return redirect("/sign-in", next=None if is_action or here == "/" else here)
        values = {**(form if is_action else request.query_params), **request.path_params, "session": token}
        context = RequestContext(
            console, session, parse_address(request.scope["client"][0]), request.scope["path"], values
        )
        if is_action and not tokens_match(context["csrf"], session.csrf):
            return context.render("fault.html", 403, fault="This form is out of date. Go back, reload, and try again.")
        try:
            return view(context)
        except UserError as error:
            message = re.sub(r"^[a-z](?=[a-z]* )", lambda first: first[0].upper(), str(error))
            if not is_action:
                return context.render("fault.html", 400, fault=message)
            context.flash(message, "fault")
            with suppress(ValueError):
                before = urlsplit(request.headers.get("referer", ""))
                return RedirectResponse(local_path(f"{before.path}?{before.query}".rstrip("?")), 303)
            return redirect("/")

    return _endpoint(answer)


def _sign_in(console: Console) -> Endpoint:
    def answer(request: Request, form: dict[str, str]) -> Response:
        name, fault, status = _cookie(request), None, 200
        csrf = request.cookies.get(f"{name}-form") or secrets.token_urlsafe()
        following = local_path(form.get("next") or request.query_params.get("next", ""))
        if request.method == "POST":
            try:
                if not tokens_match(form.get("csrf", ""), csrf):
                    raise UserError("This form was out of date. Try again.")
                console.sessions.check(parse_address(request.scope["client"][0]), form.get("password", ""))
                return _with_cookie(request, RedirectResponse(following, 303), name, console.sessions.open_session())
            except UserError as error:
                fault, status = str(error), 429 if isinstance(error, TooManyGuessesError) else 403
        html = TEMPLATES.get_template("sign_in.html").render(csrf=csrf, fault=fault, following=following)
        return _with_cookie(request, HTMLResponse(html, status), f"{name}-form", csrf)

    return _endpoint(answer)


def _endpoint(answer: Callable[[Request, dict[str, str]], Response]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        try:
            body = await request.body() if request.method == "POST" else b""
        except ClientDisconnect:
            return Response(status_code=400)
        return await run_in_threadpool(answer, request, dict(parse_qsl(body.decode(errors="replace"))))

    return endpoint


def _change_password(context: RequestContext) -> Response:
    context.console.sessions.check(context.client, context.values.get("old", ""))
    if context.values.get("new") != context.values.get("again"):
        raise UserError("The two new passwords differ.")
    set_password(context.console.state_dir, context.values.get("new", ""))
    return redirect("/sign-in")


def _sign_out(context: RequestContext) -> Response:
    context.console.sessions.close_session(context["session"])
    return redirect("/sign-in")


def _cookie(request: Request) -> str:
    """The name includes the port, since browsers share cookies between the ports of one host."""
    return f"lexgate-{request.scope['server'][1]}"


def _with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    is_secure = request.scope["scheme"] == "https"
    response.set_cookie(name, value, SESSION_SECONDS, secure=is_secure, httponly=True, samesite="strict")
    return response
