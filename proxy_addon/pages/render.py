"""The pages that Lexgate serves itself: the block page, the error page and http://lexgate.test/."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from proxy_addon.filtering.verdict import Reason, Verdict
from proxy_addon.net.redaction import redact_url

OWN_HOST = "lexgate.test"
# On the blocked site's own host, which every device can look up. The proxy answers it, and never passes it on.
REPORT_PATH = "/.well-known/lexgate/report"
_MAX_URL_LENGTH = 200
_FOLDER = Path(__file__).parent / "templates"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, undefined=jinja2.StrictUndefined, auto_reload=False
)
WORDING: dict[str, dict[str, Any]] = tomllib.loads((_FOLDER / "wording.toml").read_text(encoding="utf-8"))
_LANGUAGE = re.compile(r"\s*([a-z]+)[a-z0-9-]*\s*(?:;\s*q\s*=\s*([01](?:\.[0-9]*)?))?")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True, slots=True)
class HttpResponse:
    status: int
    headers: dict[str, str]
    body: bytes


def choose_language(accept_language: str) -> str:
    """The language that the browser likes best among ours, or English."""
    wishes = (_LANGUAGE.match(wish) for wish in accept_language.lower().split(",")[:32])
    known = [(wish[1], float(wish[2] or 1)) for wish in wishes if wish and wish[1] in WORDING]
    return max((wish for wish in known if wish[1]), key=lambda wish: wish[1], default=("en", 1))[0]


def blocked(verdict: Verdict, url: str, accept_language: str, sealed: str | None, *, has_text: bool) -> HttpResponse:
    """The block page. It never shows the words that caused the block."""
    button = {"sealed": sealed, "has_text": has_text, "report_path": REPORT_PATH}
    reply = _page(403, "blocked.html", accept_language, verdict=verdict, address=_shown(url), **button)
    headers = {**reply.headers, "X-Lexgate-Verdict": verdict.header}
    if verdict.reason is Reason.SIGN_IN:
        return HttpResponse(
            407, {**headers, "Proxy-Authenticate": 'Basic realm="Lexgate", charset="UTF-8"'}, reply.body
        )
    return HttpResponse(403, headers, reply.body)


def reported(status: int, accept_language: str) -> HttpResponse:
    """The answer to "This is wrong": 200, 400, 429 or 503."""
    return _page(status, "reported.html", accept_language, outcome=str(status))


def blocked_json(verdict: Verdict) -> HttpResponse:
    fields = {"blocked_by": "Lexgate", "reason": verdict.reason, "category": verdict.category, "ref": verdict.reference}
    headers = {**_HEADERS, "Content-Type": "application/json", "X-Lexgate-Verdict": verdict.header}
    return HttpResponse(403, headers, json.dumps(fields).encode())


def unreachable(url: str, error: str, accept_language: str) -> HttpResponse:
    cause = "certificate" if "certificate" in error.lower() else "connection"
    return _page(502, "unreachable.html", accept_language, address=_shown(url), error=error, cause=cause)


def status(
    categories: list[str], counts: Mapping[tuple[str, str], int], fingerprint: str, accept_language: str
) -> HttpResponse:
    rows = sorted(counts.items(), key=lambda row: -row[1])
    return _page(200, "status.html", accept_language, categories=categories, counts=rows, fingerprint=fingerprint)


def certificate(pem: bytes, filename: str) -> HttpResponse:
    headers = {"Content-Type": "application/x-x509-ca-cert", "Content-Disposition": f"attachment; filename={filename}"}
    return HttpResponse(200, {**_HEADERS, **headers}, pem)


def _page(status: int, template: str, accept_language: str, **values: object) -> HttpResponse:
    language = choose_language(accept_language)
    html = _TEMPLATES.get_template(template).render(language=language, say=WORDING[language], **values)
    headers = {**_HEADERS, "Content-Type": "text/html; charset=utf-8", "Content-Language": language}
    return HttpResponse(status, headers, html.encode(errors="replace"))


def _shown(url: str) -> str:
    address = redact_url(url)
    return address if len(address) <= _MAX_URL_LENGTH else address[:_MAX_URL_LENGTH] + "…"
