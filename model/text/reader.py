"""The whole path from a body's bytes to its words, piece by piece and at a bounded cost."""

import codecs
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from model.support.errors import UnreadableError
from model.text.charset import DECLARATION_WINDOW, choose_decoder, is_known_label
from model.text.codings import PIECE, Decompressor
from model.text.fast import split_runs
from model.text.json_keys import KEYS_WINDOW
from model.text.loops import Fold
from model.text.markup import VisibleText, visible_text
from model.text.media import SNIFF_LENGTH, Kind, MediaType, looks_binary, sniff_kind
from model.text.prose import JsonProse, Workload
from model.text.words import WordSplitter

Words = TypeVar("Words")

# The ceiling: reading stops at whichever comes first. Each is a second or two of work.
MAX_BYTES = 32 << 20
MAX_ITEMS = 2_000_000
MAX_EFFORT = 5_000_000


class _PlainText:
    pending = 0

    def feed(self, text: str) -> str:
        return text

    def flush(self) -> str:
        return ""

    def close(self) -> str:
        return ""


class BodyReader(Generic[Words]):
    """Turns one body into words. A fault ends the reading, and the words before it are still given."""

    def __init__(self, media: MediaType, codings: list[str] | None, split: Callable[[bytes, Fold], Words]) -> None:
        """`split` takes UTF-8 text that ends between two words: `split_runs` lists the words, a tally counts them."""
        self._split = split
        self._media = media
        self._workload = Workload()
        self._words = WordSplitter()
        self._head = bytearray()
        self._stages: tuple[codecs.IncrementalDecoder, VisibleText | JsonProse | _PlainText] | None = None
        self._title = ""
        self.kind = media.kind
        """How the body is read. Sniffing may change it, to `OTHER` too."""
        self.json_head = ""
        """The start of a JSON body, for its field names."""
        self.fault: str | None = None
        self.at_ceiling = False
        try:
            self._decompressor = Decompressor(codings or [])
        except UnreadableError as error:
            self._decompressor, self.fault = Decompressor([]), str(error)

    @property
    def stopped(self) -> bool:
        """Whether further input would be ignored."""
        return self.kind is Kind.OTHER or self.at_ceiling or self.fault is not None

    @property
    def size(self) -> int:
        """Decoded bytes so far."""
        return self._decompressor.size

    @property
    def memory(self) -> int:
        """An estimate of the bytes that the decoders and the tokenizer are keeping."""
        pending = self._stages[1].pending if self._stages else 0
        return self._decompressor.memory + min(self.size, 6 * PIECE) + 4 * pending + len(self.json_head)

    @property
    def title(self) -> str:
        return self._stages[1].title if self._stages and isinstance(self._stages[1], VisibleText) else self._title

    def feed(self, data: bytes) -> Iterator[Words]:
        """Yield the words of `data`, once for each small step of work."""
        if self.stopped:
            return
        try:
            for piece in self._decompressor.feed(data):
                yield self._give(self._text(piece))
                self.at_ceiling = (
                    self.size > MAX_BYTES or self._workload.items > MAX_ITEMS or self._words.effort > MAX_EFFORT
                )
                if self.stopped:
                    return
        except UnreadableError as error:
            self.fault = str(error)

    def flush(self) -> Words:
        """The words that a browser would show by now, though their element has not ended."""
        text = self._start() if self._head else ""
        return self._give(text + (self._stages[1].flush() if self._stages else ""))

    def close(self) -> Words:
        text = self._start() if self._head else ""
        if self._stages:
            decoder, extractor = self._stages
            try:
                text += extractor.feed(decoder.decode(b"", final=True))
            except UnreadableError as error:
                self.fault = str(error)
            text += extractor.close()
            self._title, self._stages = self.title, None
        return self._give(text + " ")

    def _give(self, text: str) -> Words:
        return self._split(self._words.finished_part(text), self._words.fold)

    def _text(self, piece: bytes) -> str:
        if self._stages:
            decoder, extractor = self._stages
            return extractor.feed(self._noted(decoder.decode(piece)))
        self._head += piece
        if len(self._head) < SNIFF_LENGTH:
            return ""
        settled = is_known_label(self._media.charset) or self._is_binary()
        return self._start() if settled or len(self._head) >= DECLARATION_WINDOW else ""

    def _is_binary(self) -> bool:
        may_be = self.kind in (Kind.UNLABELLED, Kind.PLAIN) and not (self._media.charset or "").startswith("utf-16")
        return may_be and looks_binary(bytes(self._head[:SNIFF_LENGTH]))

    def _start(self) -> str:
        """Settle the charset and the kind from the first bytes, and read those."""
        if self._is_binary():
            self.kind = Kind.OTHER
            self._head.clear()
            return ""
        head = bytes(self._head)
        self._head.clear()
        decoder = choose_decoder(head, self._media.charset, self.kind)
        start = decoder.decode(head)
        self.kind = sniff_kind(self.kind, start)
        extractor: VisibleText | JsonProse | _PlainText
        if self.kind is Kind.JSON:
            extractor = _json_prose(self._workload)
        elif self.kind is Kind.PLAIN:
            extractor = _PlainText()
        else:
            extractor = VisibleText(self._workload, xml=self.kind is Kind.XML)
        self._stages = decoder, extractor
        return extractor.feed(self._noted(start))

    def _noted(self, text: str) -> str:
        if self.kind is Kind.JSON and len(self.json_head) < KEYS_WINDOW:
            self.json_head += text[: KEYS_WINDOW - len(self.json_head)]
        return text


def read_words(body: bytes, media: MediaType, codings: list[str] | None = None) -> list[str]:
    """The words of a whole body."""
    reader = BodyReader(media, codings, split_runs)
    return [word for words in reader.feed(body) for word in words] + reader.close()


def read_json(text: str) -> str:
    """The prose of a JSON body that is already decoded."""
    extractor = _json_prose(Workload())
    return extractor.feed(text[:MAX_BYTES]) + extractor.close()


def _json_prose(workload: Workload) -> JsonProse:
    return JsonProse(workload, lambda markup: visible_text(markup, workload, depth=1))


def read_markup(markup: str) -> str:
    """The visible text of a page that is already decoded, with its capitals and line breaks."""
    extractor = VisibleText(Workload())
    parts = []
    try:
        for at in range(0, min(len(markup), MAX_BYTES), PIECE):
            parts.append(extractor.feed(markup[at : at + PIECE]))
    except UnreadableError:
        pass  # As when serving, the text before a fault still counts.
    return "".join(parts) + extractor.close()
