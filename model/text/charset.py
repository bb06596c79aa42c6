"""Bytes to characters, choosing the encoding as browsers do: byte-order mark, header, declaration, then a guess."""

import codecs
import re
from typing import TYPE_CHECKING

import webencodings
from turbohtml import TokenType, tokenize
from turbohtml.detect import detect

from model.text.media import Kind

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# The standard looks for <meta> in 1,024 bytes, but browsers obey a later one too.
DECLARATION_WINDOW = 32 << 10

_MARKS = ((codecs.BOM_UTF8, "utf-8-sig"), (codecs.BOM_UTF16_LE, "utf-16"), (codecs.BOM_UTF16_BE, "utf-16"))
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]{0,200}?encoding\s*=\s*["']([^"']{1,40})""")
_META_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s;"']+)""", re.IGNORECASE)
# The web's versions of these are wider than the Python codecs of the same name.
_WIDER = {
    "big5": "big5hkscs",
    "euc-kr": "cp949",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "iso-2022-jp": "iso2022_jp_ext",
}
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_AS_WINDOWS_1252 = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(128, 256)}


class _Utf8OrWindows1252(codecs.getincrementaldecoder("utf-8")):  # type: ignore[misc]
    """For a page that declares nothing: its first accent may come long after the guess was made."""

    def decode(self, data: bytes, final: bool = False) -> str:
        return _mend_stray_bytes(super().decode(data, final))


def _mend_stray_bytes(text: str) -> str:
    """Read as windows-1252 the bytes that decoding as UTF-8 with `surrogateescape` left over."""
    return text.translate(_AS_WINDOWS_1252) if not text.isascii() and _ESCAPED_BYTE.search(text) else text


class _Forgiving(codecs.IncrementalDecoder):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._decoder = codecs.getincrementaldecoder(name)("replace")

    def decode(self, data: "ReadableBuffer", final: bool = False) -> str:
        try:
            return self._decoder.decode(data, final)
        except UnicodeError:  # ISO-2022-JP raises on a long unfinished escape, whatever it is told to do with errors.
            self._decoder.reset()
            return bytes(data).decode(self._name, "replace")


def is_known_label(label: str | None) -> bool:
    return _codec_name(label) is not None


def choose_decoder(head: bytes, label: str | None, kind: Kind) -> codecs.IncrementalDecoder:
    """A decoder for the body that starts with `head` and whose header gave `label`. It never raises."""
    head = head[:DECLARATION_WINDOW]
    name = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    name = name or _codec_name(label) or _declared(head, kind) or _guessed(head)
    if name is None:
        return _Utf8OrWindows1252("surrogateescape")
    return _Forgiving(name)


def _codec_name(label: str | None) -> str | None:
    """The Python codec for an encoding's label on the web, if browsers know that label."""
    encoding = webencodings.lookup(label) if label and label.isascii() else None
    if encoding is None or encoding.name == "replacement":
        return None
    if encoding.name == "x-user-defined":
        return "cp1252"
    return _WIDER.get(encoding.name) or str(encoding.codec_info.name)


def _declared(head: bytes, kind: Kind) -> str | None:
    if kind in (Kind.JSON, Kind.PLAIN, Kind.SCRIPT, Kind.EVENTS):
        return None
    if head.startswith((b"<\0?\0", b"\0<\0?")):
        return "utf-16-le" if head[0] else "utf-16-be"
    name = None if kind is Kind.XML else _from_meta(head)
    if name is None and (declaration := _XML_DECLARATION.match(head)):
        name = _codec_name(declaration[1].decode("latin-1"))
    # A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    return "utf-8" if name and name.startswith("utf-16") else name


def _from_meta(head: bytes) -> str | None:
    for token in tokenize(head.decode("latin-1")):
        if token.type is TokenType.START_TAG and token.tag == "meta":
            label = token.attr("charset")
            if label is None and (token.attr("http-equiv") or "").lower() == "content-type":
                declared = _META_CHARSET.search(token.attr("content") or "")
                label = declared[1] if declared else None
            if name := _codec_name(label):
                return name
    return None


def _guessed(head: bytes) -> str | None:
    """A legacy encoding that fits `head`, or None if it is UTF-8 or Western."""
    if head.isascii():
        return None
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    broken = text.count("\ufffd")
    accented = len(text) - len(text.encode("ascii", "ignore")) - broken
    # A few stray bytes are too little to tell one legacy encoding from another.
    if broken <= max(2 * accented, len(text) // 20) // 2:
        return None
    name = _codec_name(detect(head).encoding)
    return None if name == "cp1252" else name
