"""Between Starlette and the views: the session, the role, the form, and what becomes of an error."""

import hashlib
import secrets
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from model.support.errors import UserError
from proxy_addon.admin.accounts import Account
from proxy_addon.console.audiences import ADMINISTRATORS, Audience
from proxy_addon.console.context import Console, MovedError, RequestContext, Upload, View, redirect
from proxy_addon.console.formats import templates
from proxy_addon.console.forms import Fields, FormError, Retry
from proxy_addon.console.security import local_path, tokens_match
from proxy_addon.console.sessions import SESSION_SECONDS, Session, Submission, TooManyGuessesError
from proxy_addon.i18n.languages import LANGUAGES, choose_language
from proxy_addon.i18n.messages import msg, of_error
from proxy_addon.net.addresses import parse_address

Endpoint = Callable[[Request], Awaitable[Response]]

SMALL_FORM, LARGE_FORM, UPLOAD = 16 << 10, 1 << 20, 32 << 20
_MAX_FIELDS = 20_000
_MAX_HELD_BYTES = 128 << 10  # Anyone who can reach the console can have a form held.
_SECRETS = frozenset({"password", "old", "new", "again", "csrf"})
_LANGUAGE_COOKIE = "lexgate-language"
_SUBMISSIONS = threading.Lock()


@dataclass(frozen=True)
class Handler:
    view: View
    audience: Audience = ADMINISTRATORS
    max_bytes: int = SMALL_FORM
    is_offered_again: bool = True
    """After signing in, if it was sent while signed out."""


def signed_in(console: Console, handler: Handler) -> Endpoint:
    def find_session(token: str) -> Session | None:
        with suppress(UserError):
            return console.sessions.session(token)
        return None

    async def endpoint(request: Request) -> Response:
        token, is_action = request.cookies.get(_cookie(request), ""), request.method == "POST"
        page = f"{request.scope['raw_path'].decode('latin-1')}?{request.scope['query_string'].decode('latin-1')}"
        page = local_path(page.rstrip("?"))
        if (session := await run_in_threadpool(find_session, token)) is None:
            return await _hold_for_sign_in(console, handler, request) if is_action else _to_sign_in(page)
        client, path = parse_address(request.scope["client"][0]), request.scope["path"]
        context = RequestContext(
            console, session, client, path, {}, language=_language(request), page=page, headers=request.headers
        )
        if not handler.audience.includes(session.account):
            return await _refuse(context, 403, handler.audience.refusal)
        if is_action and int(request.headers.get("content-length", "0")) > handler.max_bytes:
            fault = msg("That is over the limit of {n} KiB. Go back, and send less.", n=handler.max_bytes >> 10)
            return await _refuse(context, 413, fault)
        try:
            values, typed, upload = await _read(request)
        except (ClientDisconnect, HTTPException, ValueError):
            return Response(status_code=400)
        context = replace(context, values=values | request.path_params | {"session": token}, typed=typed, upload=upload)
        if not is_action:
            return await run_in_threadpool(_show, handler.view, context)
        back = _page_of_form(request, values)
        if tokens_match(context["csrf"], session.csrf):
            return await run_in_threadpool(_act, handler.view, replace(context, page=back))
        if not context["form"]:
            return await _refuse(context, 403, msg("This form is out of date. Go back, reload, and try again."))
        session.offer_again(_retry(typed))  # It is from an earlier session, in another tab.
        return RedirectResponse(back, 303)

    return endpoint


def _to_sign_in(following: str) -> Response:
    return redirect("/sign-in", next=None if following == "/" else following)


async def _hold_for_sign_in(console: Console, handler: Handler, request: Request) -> Response:
    """Keep a form whose session has ended, to show as typed after signing in. It is never acted on."""
    values: dict[str, str] = {}
    typed: Fields = {}
    if int(request.headers.get("content-length", "0")) <= min(handler.max_bytes, _MAX_HELD_BYTES):
        with suppress(ClientDisconnect, HTTPException, ValueError):
            values, typed, _ = await _read(request)
    response = _to_sign_in(_page_of_form(request, values))
    if handler.is_offered_again:
        _with_cookie(request, response, f"{_cookie(request)}-held", console.sessions.hold(_retry(typed)))
    return response


def _retry(typed: Fields, errors: Mapping[str, str] | None = None) -> Retry:
    kept = {name: values for name, values in typed.items() if name not in _SECRETS}
    return Retry("".join(typed.get("form", ())), kept, errors or {})


async def _refuse(context: RequestContext, status: int, fault: str) -> Response:
    return await run_in_threadpool(context.render, "fault.html", status, fault=fault)


def _show(view: View, context: RequestContext) -> Response:
    try:
        return view(context)
    except MovedError as moved:
        return RedirectResponse(moved.location, 303)
    except UserError as error:
        return context.render("fault.html", 400, fault=of_error(error))


def _act(view: View, context: RequestContext) -> Response:
    """A form that is sent twice, as by a double tap, has its effect once. One that fails is shown again as typed."""
    session, submission = context.session, Submission()
    if context["once"]:
        key = hashlib.sha256(repr((context.path, context.typed, context.upload)).encode(errors="replace")).hexdigest()
        with _SUBMISSIONS:
            submission = session.submissions.setdefault(key, submission)
    with submission.lock:
        if submission.led_to:
            return RedirectResponse(submission.led_to, 303)
        try:
            response = view(context)
        except UserError as error:
            errors = error.errors if isinstance(error, FormError) else {}
            for message in dict.fromkeys(errors.values() or [of_error(error)]):
                context.flash(message, "fault")
            session.retry = _retry(context.typed, errors)
            return RedirectResponse(context.page, 303)
        submission.led_to = response.headers.get("location")
        return response


def sign_in(console: Console, home: Callable[[Console, Account], str]) -> Endpoint:
    def answer(request: Request, form: dict[str, str]) -> Response:
        cookie, fault, status = _cookie(request), None, 200
        csrf = request.cookies.get(f"{cookie}-form") or secrets.token_urlsafe()
        following, name = local_path(form.get("next", "")), form.get("name", "").replace("\0", "")
        if request.method == "POST":
            try:
                if not tokens_match(form.get("csrf", ""), csrf):
                    raise UserError(msg("This form was out of date. Try again."))
                client = parse_address(request.scope["client"][0])
                account = console.sessions.check(client, name, form.get("password", ""))
                response = RedirectResponse(home(console, account) if following == "/" else following, 303)
                token = console.sessions.open_session(account, request.cookies.get(f"{cookie}-held", ""))
                return _with_cookie(request, response, cookie, token)
            except UserError as error:
                fault, status = of_error(error), 429 if isinstance(error, TooManyGuessesError) else 403
        values = {"csrf": csrf, "fault": fault, "following": following, "name": name, "here": "/sign-in"}
        html = templates(_language(request)).get_template("sign_in.html").render(values)
        return _with_cookie(request, HTMLResponse(html, status), f"{cookie}-form", csrf)

    async def endpoint(request: Request) -> Response:
        if request.method == "POST" and int(request.headers.get("content-length", "0")) > SMALL_FORM:
            return Response(status_code=413)
        try:
            form, *_ = await _read(request)
        except (ClientDisconnect, HTTPException, ValueError):
            return Response(status_code=400)
        return await run_in_threadpool(answer, request, form)

    return endpoint


async def set_language(request: Request) -> Response:
    response, language = (
        RedirectResponse(local_path(request.query_params.get("next", "")), 303),
        request.path_params["code"],
    )
    if language in LANGUAGES:
        response.set_cookie(_LANGUAGE_COOKIE, language, 400 * 86400, httponly=True, samesite="lax")
    return response


async def _read(request: Request) -> tuple[dict[str, str], Fields, Upload | None]:
    """Each name's last value as it was sent, all its values tidied, and any file."""
    pairs, upload = list(request.query_params.multi_items()), None
    if request.method == "POST" and request.headers.get("content-type", "").startswith("multipart/"):
        async with request.form(max_files=1) as form:
            pairs = [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
            for file in form.values():
                if not isinstance(file, str) and file.filename:
                    upload = Upload(file.filename, await file.read())
    elif request.method == "POST":
        pairs = parse_qsl((await request.body()).decode(errors="replace"), True, max_num_fields=_MAX_FIELDS)
    typed: dict[str, list[str]] = {}
    for name, value in pairs:
        typed.setdefault(name, []).append(value.replace("\0", "").replace("\r\n", "\n").strip())
    return dict(pairs), typed, upload


def _page_of_form(request: Request, values: Mapping[str, str]) -> str:
    if back := values.get("back"):
        return local_path(back)
    with suppress(ValueError):
        before = urlsplit(request.headers.get("referer", ""))
        return local_path(f"{before.path}?{before.query}".rstrip("?"))
    return "/"


def _language(request: Request) -> str:
    return choose_language(request.cookies.get(_LANGUAGE_COOKIE) or request.headers.get("accept-language", ""))


def _cookie(request: Request) -> str:
    """The name includes the port, since browsers share cookies between the ports of one host."""
    return f"lexgate-{request.scope['server'][1]}"


def _with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    is_secure = request.scope["scheme"] == "https"
    response.set_cookie(name, value, SESSION_SECONDS, secure=is_secure, httponly=True, samesite="strict")
    return response
