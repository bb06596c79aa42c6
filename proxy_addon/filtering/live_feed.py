"""Telling a live feed, whose messages must not wait, from a document that has paused and can still be replaced."""

import re

from model.text.media import Kind, MediaType
from proxy_addon.filtering.headers import Headers

# When the first look is taken. A feed of one message a second is then known by its second at the latest.
FIRST_LOOK_SECONDS = 0.75
# More than this in its first moments is a download.
_MAX_FEED_BYTES = 16 << 10
_JSON_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*+"?')


def could_be_feed(media: MediaType, headers: Headers) -> bool:
    return media.kind not in (Kind.HTML, Kind.XML) and "content-length" not in headers


def is_feed(kind: Kind, held: list[bytes], *, has_resumed: bool) -> bool:
    """`has_resumed` says that more came after the first look. Otherwise the body must pause between messages."""
    if sum(map(len, held)) > _MAX_FEED_BYTES or kind in (Kind.HTML, Kind.XML):
        return False
    body = b"".join(held)
    if not body.strip() or body.lstrip().startswith(b"<"):
        return False
    bare = _JSON_STRING.sub(b"", body)
    is_balanced = bare.count(b"{") + bare.count(b"[") == bare.count(b"}") + bare.count(b"]")
    return has_resumed or (is_balanced and body.endswith((b"\n", b"}", b"]")))
