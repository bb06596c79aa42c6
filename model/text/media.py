"""Which bodies are read, and as what: Content-Type and sniffing, after the WHATWG standards."""

import codecs
import enum
import re
from dataclasses import dataclass


class Kind(enum.Enum):
    HTML = "html"
    XML = "xml"
    JSON = "json"
    EVENTS = "events"
    SCRIPT = "script"
    """Read only for as long as it is data. A program becomes `OTHER` at its first bytes."""
    PLAIN = "plain"
    UNLABELLED = "unlabelled"
    OTHER = "other"
    """Not read: images, video, programs, styles and downloads."""


@dataclass(frozen=True, slots=True)
class MediaType:
    kind: Kind
    charset: str | None = None
    is_stream: bool = False
    """The type is made for responses that stay open, so holding one back would break it."""


SNIFF_LENGTH = 1445
_RECORDS_WINDOW = 8 << 10

_TOKEN = r"[-!#$%&'*+.^_`|~0-9a-z]+"
_VALUE = re.compile(r'(?:[^",]|"[^"]*+"?)++')
_ESSENCE = re.compile(rf"\s*({_TOKEN})/({_TOKEN})")
_CHARSET = re.compile(r""";\s*charset=["']?([^;"']+)""")

_JSON_STREAMS = frozenset(
    {"json-seq", "jsonl", "jsonlines", "ndjson", "stream+json", "x-json-stream", "x-jsonl", "x-jsonlines", "x-ndjson"}
)
_SCRIPTS = frozenset({"ecmascript", "javascript", "jscript", "x-ecmascript", "x-javascript"})
# Browsers show any other text/* as plain text. These they apply or download.
_NOT_SHOWN = frozenset("cache-manifest calendar css csv rtf tab-separated-values vcard vtt x-vcard".split())
_CONTROL_BYTES = bytes([*range(1, 9), 0x0B, *range(0x0E, 0x1B), *range(0x1C, 0x20)])
_BINARY_SIGNATURES = (b"%PDF-", b"%!PS-Adobe-", b"GIF87a", b"GIF89a", b"\x89PNG", b"\xff\xd8\xff", b"PK\x03\x04")
_HTML_START = re.compile(r"\s*<(?:!doctype html|!--|[a-z][a-z0-9]*[\s/>])", re.IGNORECASE)
_JSON_START = re.compile(r"""\s*(?:\)\]\}',?\s*)?(?:\[\s*)*[{\[]\s*\"""")
# An event, or a line of the data streams of Vercel's AI SDK, which come as plain text.
_EVENTS_START = re.compile(r"""\s*+(?:(?:event|id|retry|):.*+\s++){0,8}data:|[0-9a-k]:(?:"|\[?\{")""")
# One record straight after another, or the array in which Gemini streams an answer.
_RECORDS_START = re.compile(
    r"""\s*+(?:\{(?:"(?:[^"\\\n]++|\\.)*+"|[^"}\n]++|\}(?![ \r]*+[\n{]))++\}\s*+\{"|\[\s*+\{\s*+"candidates")"""
)
_ONE_RECORD = re.compile(r"""\s*+(?:\[\s*+)?\{\s*+".*\}[\s,]*+""", re.DOTALL)


def parse_content_type(header: str) -> MediaType:
    """Read Content-Type as browsers do: of several values, the last valid one counts."""
    essence, charset = None, None
    for value in _VALUE.findall(header.lower()):
        match = _ESSENCE.match(value)
        if match and match.groups() != ("*", "*"):
            declared = _CHARSET.search(value)
            charset = declared[1] if declared else charset if match.groups() == essence else None
            essence = match.groups()
    if essence is None or essence in (("unknown", "unknown"), ("application", "unknown")):
        return MediaType(Kind.UNLABELLED, charset)
    main, sub = essence
    if essence == ("text", "event-stream"):
        return MediaType(Kind.EVENTS, "utf-8", is_stream=True)  # Browsers ignore any other charset here.
    if main in ("application", "text") and sub in _JSON_STREAMS:
        return MediaType(Kind.JSON, charset, is_stream=True)
    return MediaType(_kind(main, sub), charset)


def _kind(main: str, sub: str) -> Kind:
    if main not in ("text", "application"):
        return Kind.OTHER
    if sub == "html":
        return Kind.HTML
    if sub in _SCRIPTS:
        return Kind.SCRIPT
    # text/x-component carries React's server-rendered pages, as lines of JSON.
    if sub in ("json", "x-json", "x-component") or sub.endswith("+json"):
        return Kind.JSON
    if sub in ("xml", "xhtml+xml", "rss+xml", "atom+xml"):
        return Kind.XML
    return Kind.PLAIN if main == "text" and sub not in _NOT_SHOWN else Kind.OTHER


def looks_binary(head: bytes) -> bool:
    """Whether the first bytes of an unlabelled or plain-text body are plainly not text.

    Browsers give up at one control byte. That would let a page opt out of being read, so it takes 2% of them here.
    """
    head = head[:SNIFF_LENGTH]
    if head.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or head.lstrip()[:1] == b"<":
        return False
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return head.startswith(_BINARY_SIGNATURES) or controls > max(2, len(head) // 50) or head.count(bytes(4)) > 8


def sniff_kind(kind: Kind, start: str) -> Kind:
    """Settle how to read a body, given its first characters."""
    if kind is Kind.UNLABELLED and start.lstrip().startswith("<?xml"):
        return Kind.XML
    if kind is Kind.UNLABELLED and _HTML_START.match(start):
        return Kind.HTML
    if kind in (Kind.UNLABELLED, Kind.PLAIN):
        if _EVENTS_START.match(start, 0, SNIFF_LENGTH):
            return Kind.EVENTS
        return Kind.JSON if _JSON_START.match(start[:SNIFF_LENGTH]) else Kind.PLAIN
    return kind


def looks_like_a_stream(kind: Kind, start: str, *, has_paused: bool = False) -> bool:
    """Whether a body is events or JSON lines, though its type does not say so. One that pauses after a record is."""
    if kind not in (Kind.JSON, Kind.PLAIN, Kind.UNLABELLED):
        return kind is Kind.EVENTS
    if kind is not Kind.JSON and _EVENTS_START.match(start, 0, SNIFF_LENGTH):
        return True
    return bool(_RECORDS_START.match(start, 0, _RECORDS_WINDOW) or (has_paused and _ONE_RECORD.fullmatch(start)))
