"""The field names of a JSON body, as words. They tell what kind of service answers, even where it sends no prose."""

import re

# Stands where a language's code would, for the part of a model that reads field names.
JSON_KEYS = "json"
# Responses repeat their fields, so the start has them all.
KEYS_WINDOW = 32 << 10
# Enough to hold a name that the end of a piece has cut.
_TAIL = 80

_KEY = re.compile(r'"([A-Za-z_$][\w$]{1,60})"\s*:', re.ASCII)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def key_text(json_text: str) -> str:
    """Each name once, in order: `followers count` for both `followers_count` and `followersCount`."""
    return FieldNames().feed(json_text)


class FieldNames:
    """The same for JSON that comes in pieces."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._tail = ""
        self._room = KEYS_WINDOW

    @property
    def kept(self) -> int:
        """About how many characters would take the memory that it keeps."""
        return 25 * len(self._seen)

    def feed(self, text: str) -> str:
        """The names that are new."""
        if self._room <= 0:
            return ""
        text, self._room = self._tail + text[: self._room], self._room - len(text)
        self._tail = text[-_TAIL:]
        names = [name for name in dict.fromkeys(_KEY.findall(text)) if name not in self._seen]
        self._seen.update(names)
        return _HUMP.sub(" ", "\n".join(names))
