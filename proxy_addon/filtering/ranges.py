"""Range requests, which could fetch a page in slices too small to judge."""

import re

from model.text.reader import MAX_BYTES

_CONTENT_RANGE = re.compile(r"\s*bytes[\s=]+([0-9]{1,20})-([0-9]{1,20})/([0-9]{1,20}|\*)\s*", re.IGNORECASE)


def is_whole(content_range: str) -> bool:
    """Whether a 206 response carries the entire body after all."""
    match = _CONTENT_RANGE.fullmatch(content_range)
    return bool(match and int(match[1]) == 0 and match[3] == str(int(match[2]) + 1))


def is_past_ceiling(content_range: str) -> bool:
    """Whether the slice lies where reading the whole body would have stopped anyway."""
    match = _CONTENT_RANGE.fullmatch(content_range)
    return bool(match and int(match[1]) >= MAX_BYTES)
