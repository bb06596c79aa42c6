"""A short way through hpack for a header that is in its table already, as most of a connection's are."""

from collections.abc import Iterable
from typing import Any

import hpack
from hpack.table import HeaderTable

_INDEXED, _ADDED, _RESIZE = 0x80, 0x40, 0x20
# An index from here on takes more than one byte.
_LONG_INDEX = 0x7F
_STATIC = {field: bytes([_INDEXED | index]) for index, field in enumerate(HeaderTable.STATIC_TABLE, 1)}
_DYNAMIC = [bytes([_INDEXED | index]) for index in range(len(_STATIC) + 1, _LONG_INDEX)]
_FIELD_OVERHEAD = 32


class Encoder(hpack.Encoder):
    def encode(self, headers: Any, huffman: bool = True) -> bytes:
        """`headers` are pairs of bytes."""
        if self.header_table.resized:
            return super().encode(headers, huffman)
        known, block = self.header_table.dynamic_entries, []
        for field in headers:
            if not (code := _STATIC.get(field)):
                try:
                    code = _DYNAMIC[known.index(field, 0, len(_DYNAMIC))]
                except ValueError:
                    code = self.add(field, not getattr(field, "indexable", True), huffman)
            block.append(code)
        return b"".join(block)


class Decoder(hpack.Decoder):
    def decode(self, data: bytes, raw: bool = False) -> Iterable[Any]:
        if not (raw and data) or _RESIZE <= data[0] < _ADDED:
            return super().decode(data, raw)
        fields: list[tuple[bytes, bytes]] = []
        by_index, at, room = self.header_table.get_by_index, 0, self.max_header_list_size
        field: Any
        while at < len(data):
            if _INDEXED <= (code := data[at]) < _INDEXED | _LONG_INDEX:
                field, length = by_index(code ^ _INDEXED), 1
            elif code >= _INDEXED:
                field, length = self._decode_indexed(data[at:])
            elif _RESIZE <= code < _ADDED:
                raise hpack.HPACKDecodingError("Table size update not at the start of the block")
            else:
                field, length = self._decode_literal(data[at:], code >= _ADDED)
                field = tuple(field) if field.indexable else field  # h2 is slow to copy hpack's own class.
            fields.append(field)
            at, room = at + length, room - _FIELD_OVERHEAD - len(field[0]) - len(field[1])
            if room < 0:
                raise hpack.OversizedHeaderListError(f"A header list is larger than {self.max_header_list_size}")
        self._assert_valid_table_size()
        return fields
