"""Rendering Lexgate's own pages, in the browser's language."""

import json
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from model.catalogue import display_name
from model.text.media import Kind, parse_content_type
from proxy_addon.filtering.exchange import Exchange
from proxy_addon.filtering.failures import Failure
from proxy_addon.filtering.headers import Headers
from proxy_addon.filtering.messages import RequestInfo
from proxy_addon.filtering.own_pages import (
    REPORT_PATH,
    BlockPage,
    CertificateFile,
    OwnPage,
    ReportPage,
    RevocationList,
    StatusPage,
    UnreachablePage,
)
from proxy_addon.filtering.verdict import Verdict
from proxy_addon.net.ca import fingerprint
from proxy_addon.net.redaction import redact_url

_MAX_URL_LENGTH = 200
_SAME_WORDS = dict.fromkeys((Failure.STALE, Failure.REFUSED_STREAM, Failure.GOING_AWAY), Failure.HUNG_UP)
_FOLDER = Path(__file__).parent / "templates"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, undefined=jinja2.StrictUndefined, auto_reload=False
)
_TEMPLATES.filters["named"] = display_name
for _name in _TEMPLATES.list_templates(["html"]):  # Later, there may be no file descriptor to spare.
    _TEMPLATES.get_template(_name)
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


@dataclass(frozen=True)
class PageRenderer:
    ca_certificate: Callable[[], bytes]
    """As PEM."""
    counts: Callable[[], Mapping[tuple[str, str], int]]
    """Of exchanges, by action and reason."""
    report_token: Callable[[Exchange], str | None] | None = None
    """Gives what the block page's button sends back, if the page is to have one."""
    revocation_list: Callable[[], bytes] | None = None
    """As DER, if it is Lexgate that issues the certificates of sites."""

    def render(self, page: OwnPage, exchange: Exchange) -> HttpResponse:
        request = exchange.request
        match page:
            case BlockPage():
                return _blocked_json(exchange.verdict) if _expects_json(exchange) else self._blocked(exchange)
            case UnreachablePage(failure=failure, detail=detail):
                cause = _SAME_WORDS.get(failure, failure)
                return _page(502, "unreachable.html", request, address=_shown(request.url), error=detail, cause=cause)
            case ReportPage(status=status):
                return _page(status, "reported.html", request, outcome=str(status))
            case StatusPage(categories=categories, shows_counts=shows_counts):
                counts = sorted(self.counts().items(), key=lambda row: -row[1]) if shows_counts else []
                digest = fingerprint(self.ca_certificate())
                return _page(200, "status.html", request, categories=categories, counts=counts, fingerprint=digest)
            case RevocationList():
                der = self.revocation_list() if self.revocation_list else b""
                return HttpResponse(200 if der else 404, {"Content-Type": "application/pkix-crl"}, der)
            case CertificateFile(name=name):
                headers = {
                    "Content-Type": "application/x-x509-ca-cert",
                    "Content-Disposition": f"attachment; filename={name}",
                }
                return HttpResponse(200, _HEADERS | headers, self.ca_certificate())

    def _blocked(self, exchange: Exchange) -> HttpResponse:
        """It never shows the words that caused the block."""
        verdict, request = exchange.verdict, exchange.request
        token = self.report_token(exchange) if self.report_token else None
        button = {"token": token, "has_text": exchange.page is not None, "report_path": REPORT_PATH}
        page = _page(403, "blocked.html", request, verdict=verdict, address=_shown(request.url), **button)
        headers = page.headers | {"X-Lexgate-Verdict": verdict.header}
        if verdict.is_challenge:
            headers["Proxy-Authenticate"] = 'Basic realm="Lexgate", charset="UTF-8"'
        return HttpResponse(407 if verdict.is_challenge else 403, headers, page.body)


def invalid_request_page(status: int) -> HttpResponse:
    """Nothing is known of the request, not even its language."""
    request = RequestInfo("", "", "", "", 0, "", Headers())
    return _page(status, "unreachable.html", request, address="", error="", cause="request")


def _expects_json(exchange: Exchange) -> bool:
    """Whether a script made the request, rather than a person."""
    headers, response = exchange.request.headers, exchange.response
    is_json = response is not None and parse_content_type(response.headers.get("content-type")).kind is Kind.JSON
    accepts_json = "json" in headers.get("accept") and "html" not in headers.get("accept")
    is_navigation = headers.get("sec-fetch-mode") == "navigate"
    return (is_json or accepts_json) and not is_navigation and not exchange.verdict.is_challenge


def _blocked_json(verdict: Verdict) -> HttpResponse:
    fields = {"blocked_by": "Lexgate", "reason": verdict.reason, "category": verdict.category, "ref": verdict.reference}
    headers = {**_HEADERS, "Content-Type": "application/json", "X-Lexgate-Verdict": verdict.header}
    return HttpResponse(403, headers, json.dumps(fields).encode())


def _page(status: int, template: str, request: RequestInfo, **values: object) -> HttpResponse:
    language = choose_language(request.headers.get("accept-language"))
    html = _TEMPLATES.get_template(template).render(language=language, say=WORDING[language], **values)
    headers = {**_HEADERS, "Content-Type": "text/html; charset=utf-8", "Content-Language": language}
    return HttpResponse(status, headers, html.encode(errors="replace"))


def _shown(url: str) -> str:
    address = redact_url(url)
    return address if len(address) <= _MAX_URL_LENGTH else address[:_MAX_URL_LENGTH] + "…"
