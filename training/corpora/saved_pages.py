"""A saved page, or an HTTP response, as a record."""

import email
import email.policy
import re
from pathlib import Path

from model.corpus import Record
from model.sites import site_of
from model.support.errors import UnreadableError
from model.text.charset import choose_decoder
from model.text.codings import Decompressor, parse_codings
from model.text.encoding import decode
from model.text.media import Kind, parse_content_type
from training.corpora.files import MAX_RECORD_SIZE, file_errors, kind_of, open_bytes

PAGE_KINDS = frozenset({"htm", "html", "mht", "mhtml", "txt", "xhtml"})
_ADDRESS = re.compile(
    r"""saved from url=\(\d+\)(\S+)|<link[^<>]{0,200}?rel=["']?canonical["']?[^<>]{0,200}?href=["']?(http[^\s"'>]+)"""
)


def read_saved_page(path: Path, labels: dict[str, bool], corpus: str) -> Record:
    with file_errors(path), open_bytes(path) as file:
        body = file.read(MAX_RECORD_SIZE)
    if kind_of(path) == "txt":
        return Record(labels, decode(body), source=corpus, corpus=corpus, place=str(path))
    url, content_type = None, "text/html"
    if kind_of(path).startswith("mht"):
        parts = email.message_from_bytes(body, policy=email.policy.compat32).walk()
        if part := next((part for part in parts if part.get_content_type() == "text/html"), None):
            payload, url, content_type = part.get_payload(decode=True), part["content-location"], part["content-type"]
            body = payload if isinstance(payload, bytes) else b""
    html = choose_decoder(body, parse_content_type(content_type).charset, Kind.HTML).decode(body, True)
    if url is None and (address := _ADDRESS.search(html, 0, 100_000)):
        url = address[1] or address[2]
    return Record(labels, None, html, url, site_of(url) if url else None, source=corpus, corpus=corpus, place=str(path))


def page_record(url: str, body: bytes, content_type: str, coding: str, template: Record) -> Record | None:
    """A response as a record like `template`, or None if it is not a readable page."""
    media = parse_content_type(content_type)
    if media.kind not in (Kind.HTML, Kind.XML, Kind.PLAIN):
        return None
    plain = bytearray()
    try:
        decompressor = Decompressor(parse_codings(coding))
        for piece in decompressor.feed(body):
            plain += piece
            if decompressor.size > MAX_RECORD_SIZE:
                return None
    except UnreadableError:
        return None
    content = choose_decoder(bytes(plain), media.charset, media.kind).decode(bytes(plain), True)
    text, html = (content, None) if media.kind is Kind.PLAIN else (None, content)
    site = template.site or site_of(url)
    return Record(
        template.labels, text, html, url, site, template.lang, template.source, template.corpus, template.place
    )
