"""The field names of a JSON body, as words. They tell what kind of service answers, even where it sends no prose."""

import re

# Stands where a language's code would, for the part of a model that reads field names.
JSON_KEYS = "json"
# Responses repeat their fields, so the start has them all.
KEYS_WINDOW = 32 << 10

_KEY = re.compile(r'"([A-Za-z_$][\w$]{1,60})"\s*:', re.ASCII)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def key_text(json_text: str) -> str:
    """Each name once, in order: `followers count` for both `followers_count` and `followersCount`."""
    return _HUMP.sub(" ", "\n".join(dict.fromkeys(_KEY.findall(json_text, 0, KEYS_WINDOW))))
