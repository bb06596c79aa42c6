"""HTML to the text that a reader sees, piece by piece, on turbohtml's tokenizer.

No tree is built, so hostile nesting costs no more than flat markup.
"""

import re
from collections.abc import Iterator

from turbohtml import Token, Tokenizer, tokenize

from model.support.errors import UnreadableError
from model.text.fast import read_tokens
from model.text.loops import BREAKS, HAS_ALT, IS_CODE, IS_FOREIGN, IS_META, IS_SCRIPT, OPENS, SHUTS
from model.text.prose import JsonProse, Workload
from model.text.script import ScriptData

# Words break at these and join across every other tag, as browsers lay out unknown tags inline.
BLOCK_TAGS = frozenset(
    """address area article aside audio blockquote body br button canvas caption center dd desc details dialog dir div
    dl dt embed fieldset figcaption figure footer foreignobject form frame h1 h2 h3 h4 h5 h6 head header hgroup hr html
    iframe img input label legend li listing main marquee menu nav noscript object ol optgroup option p plaintext pre
    rt search section select summary svg table tbody td text textarea tfoot th thead title tr ul video xmp""".split()
)
DESCRIPTIONS = frozenset({"description", "og:description", "twitter:description"})
BUTTON_INPUTS = frozenset({"button", "reset", "submit"})

# Inside these the tokenizer sees no tags until the matching end tag.
_RAW_TAGS = frozenset(
    {"iframe", "noembed", "noframes", "noscript", "plaintext", "script", "style", "textarea", "title", "xmp"}
)
_SHOWN_RAW_TAGS = frozenset({"plaintext", "textarea", "title", "xmp"})
_ENCLOSING_TAGS = _RAW_TAGS | {"template"}
_LABELLED_TAGS = frozenset({"iframe", "input", "meta", "optgroup", "textarea"})
_ROLES = {
    tag: BREAKS * (tag in BLOCK_TAGS)
    | OPENS * (tag in _ENCLOSING_TAGS or tag in _LABELLED_TAGS)
    | SHUTS * (tag in _ENCLOSING_TAGS)
    | HAS_ALT * (tag in ("area", "img", "input"))
    | IS_FOREIGN * (tag in ("math", "svg"))
    | IS_CODE * (tag in ("script", "style"))
    | IS_META * (tag == "meta")
    | IS_SCRIPT * (tag == "script")
    for tag in {"math", "svg"} | BLOCK_TAGS | _ENCLOSING_TAGS | _LABELLED_TAGS
}

# What the tags that need more than the hot loop add to the workload.
_COSTS = dict.fromkeys(_ENCLOSING_TAGS | _LABELLED_TAGS, 8) | {"iframe": 48, "noscript": 32}
_COSTS |= {"meta": 0, "script": 0, "style": 0}  # The compiled loop mostly handles these alone.

_OPENER = re.compile(r"<(?:[a-zA-Z!?]|/(?!>))")
_LAST_OPENER = re.compile(rf".*(?={_OPENER.pattern})", re.DOTALL)
_UNFINISHED_REFERENCE = re.compile(r"&[#\w]*\Z")
_XML_EMPTY_RAW_TAG = re.compile(rf"<(?:{'|'.join(sorted(_RAW_TAGS))})\b[^<>]*+(?<=/)>|<!\[CDATA\[|\]\]>")

# The tokenizer keeps a token whole until it ends. Past this many characters, it is flushed.
_LONG_TOKEN = 1 << 17
# A page with a longer tag or comment, which cannot be flushed, is unreadable.
MAX_TOKEN_LENGTH = 4 << 20
# How deep markup may lie in JSON in markup, and so on.
_MAX_DEPTH = 3


class VisibleText:
    """Gives the title, descriptions, text and labels of a page, and the prose in its JSON blocks."""

    def __init__(
        self, workload: Workload, *, xml: bool = False, depth: int = 0, script_data: list[str] | None = None
    ) -> None:
        """The prose in the data of scripts is added to `script_data`, apart from the text: it may not be shown."""
        self._script_data = script_data
        self._workload = workload
        self._xml = xml
        self._depth = depth
        self._tokenizer = Tokenizer()
        self._buffered = 0
        """The tokenizer's buffers grow to twice the longest piece that it is fed, and never shrink."""
        self._kept_back = ""
        self._between_tags = True
        self._raw_tag: str | None = None
        self._raw_reader: VisibleText | JsonProse | ScriptData | None = None
        self._script_prose: JsonProse | None = None
        self.foreign_depth = 0
        self._template_depth = 0
        self._descriptions: set[str] = set()
        self.labels: list[str] = []
        self.title = ""
        self.shown = True
        """Whether text at this point is ordinary, visible text."""
        self.pending = 0
        """Characters inside the tokenizer that have given no token yet."""

    def feed(self, markup: str) -> str:
        markup = self._kept_back + markup
        end = _complete_length(markup)
        self._kept_back = markup[end:]
        if self._xml:
            markup = _XML_EMPTY_RAW_TAG.sub("", markup[:end])
            end = len(markup)
        if self.pending > _LONG_TOKEN and self._in_tag_or_comment() and not any(c in markup[:end] for c in "\"'>"):
            return ""  # The middle of an inline image or a long comment: nothing here can end it.

        # If what follows the last "<x" yields a token, the tokenizer ends up between tags.
        opener = _last_opener(markup, end)
        text = self._tokenize(markup[: max(opener, 0)])
        if opener >= 0:
            self._between_tags = False
        text += self._tokenize(markup[max(opener, 0) : end])

        if self.pending > _LONG_TOKEN:
            text += self.flush()
        if self.pending > MAX_TOKEN_LENGTH:
            raise UnreadableError(f"a tag or comment is longer than {MAX_TOKEN_LENGTH >> 20} MiB")
        return text

    def read_whole(self, markup: str) -> str:
        """Instead of `feed` and `close`, which cost a fragment more than its tokens do."""
        return self._read(tokenize(markup)) + self._leave_raw() + self.take_labels()

    def flush(self) -> str:
        """Return the text that waits for its closing tag, since a browser shows it already."""
        if self._in_tag_or_comment():
            return ""
        if self._raw_tag is None:
            text = self._tokenize("<!>") + self.take_labels()
            if self._raw_tag is None and not self.pending:
                self._tokenizer, self._buffered = Tokenizer(), 0  # A slow page would keep its buffers for long.
            return text
        text = self._read(self._tokenizer.close())
        self._tokenizer.reset()
        for _ in self._tokenizer.feed(f"<{self._raw_tag}>"):
            pass
        self.pending = 0
        return text + (self._raw_reader.flush() if self._raw_reader else "")

    def close(self) -> str:
        text = self._tokenize(self._kept_back) + self._read(self._tokenizer.close())
        return text + self._leave_raw() + self.take_labels()

    @property
    def kept(self) -> int:
        """Characters that the tokenizer has room for, or that wait in the reader of a script."""
        return max(self.pending, self._buffered) + (self._raw_reader.kept if self._raw_reader else 0)

    def _in_tag_or_comment(self) -> bool:
        return not self._between_tags and self._raw_tag is None

    def _tokenize(self, markup: str) -> str:
        self.pending += len(markup)
        self._buffered = max(self._buffered, 2 * len(markup))
        return self._read(self._tokenizer.feed(markup)) if markup else ""

    def _read(self, tokens: Iterator[Token]) -> str:
        text, count = read_tokens(self, tokens, _ROLES)
        if count:
            self._workload.items += count
            self._between_tags = True
            self.pending = 0
        return text

    def take_labels(self) -> str:
        """Labels wait for a break in the text, so that one on an inline tag does not split a word."""
        text = "\n".join(["", *self.labels, ""]) if self.labels else ""
        self.labels.clear()
        return text

    def open(self, tag: str, token: Token) -> None:
        self._workload.items += _COSTS.get(tag, 0)
        if tag in _LABELLED_TAGS and not self._template_depth:
            self.labels.extend(filter(None, self._labels_of(tag, token)))
        if tag == "template":
            # A declarative shadow root is drawn. Any other template is inert.
            if self._template_depth or token.attr("shadowrootmode") is None:
                self._template_depth += 1
        elif tag in _RAW_TAGS and not (self.foreign_depth and (token.self_closing or tag in _SHOWN_RAW_TAGS)):
            self._leave_raw()
            self._raw_tag = tag
            if self._depth < _MAX_DEPTH and tag == "noscript":
                self._raw_reader = VisibleText(self._workload, depth=self._depth + 1)
            elif tag == "script" and (token.attr("type") or "").partition(";")[0].strip().lower().endswith("json"):
                self._workload.items += 32
                self._raw_reader = JsonProse(self._workload, self._nested)
            elif tag == "script" and self._script_data is not None:
                self._raw_reader = ScriptData(self.read_script_data)
        self.shown = self._raw_tag is None and not self._template_depth

    def shut(self, tag: str) -> str:
        if tag == "template" and self._template_depth:
            self._template_depth -= 1
        self.shown = not self._template_depth
        return self._leave_raw()

    def _leave_raw(self) -> str:
        reader, self._raw_reader, self._raw_tag = self._raw_reader, None, None
        return reader.close() if reader else ""

    def read_script_data(self, strings: list[str]) -> str:
        """One reader serves all the scripts of a page, which often repeat each other."""
        if self._script_data is not None:
            self._script_prose = self._script_prose or JsonProse(self._workload, self._nested, in_parts=True)
            if prose := self._script_prose.read(strings):
                self._script_data.append(prose)
        return ""

    def enclosed_text(self, token: Token) -> str:
        return self.raw_text(token.data or "")

    def raw_text(self, text: str) -> str:
        if self._template_depth:
            return ""
        if self._raw_reader:
            return self._raw_reader.feed(text)
        if self._raw_tag == "title":
            self.title = self.title or text
        return text if self._raw_tag in _SHOWN_RAW_TAGS else ""

    def _labels_of(self, tag: str, token: Token) -> tuple[str | None, ...]:
        match tag:
            case "input":
                is_button = (token.attr("type") or "").lower() in BUTTON_INPUTS
                return token.attr("placeholder"), token.attr("value") if is_button else None
            case "textarea":
                return (token.attr("placeholder"),)
            case "optgroup":
                return (token.attr("label"),)
            case "iframe" if document := token.attr("srcdoc"):
                return (self._nested(document),)
            case "meta" if (token.attr("name") or token.attr("property") or "").lower() in DESCRIPTIONS:
                content = token.attr("content") or ""
                if content not in self._descriptions and len(self._descriptions) < len(DESCRIPTIONS):
                    self._descriptions.add(content)
                    return (content,)
        return ()

    def _nested(self, markup: str) -> str:
        return visible_text(markup, self._workload, self._depth + 1) if self._depth < _MAX_DEPTH else markup


def _complete_length(markup: str) -> int:
    """Up to the start of an unfinished tag or character reference, so that `flush` never lands inside one."""
    end = markup.rfind("<", -1024)
    if end < 0 or ">" in markup[end:] or markup[end + 1 : end + 2].isspace():
        reference = _UNFINISHED_REFERENCE.search(markup, max(0, len(markup) - 40))
        return reference.start() if reference else len(markup)
    return end


def _last_opener(markup: str, end: int) -> int:
    """Where the last tag or comment before `end` may start, or -1."""
    at = markup.rfind("<", 0, end)
    if at < 0 or _OPENER.match(markup, at, end):
        return at
    before = _LAST_OPENER.match(markup, 0, end)
    return before.end() if before else -1


def visible_text(markup: str, workload: Workload | None = None, depth: int = 0) -> str:
    """The text of a whole document or fragment."""
    return VisibleText(workload or Workload(), depth=depth).read_whole(markup)
