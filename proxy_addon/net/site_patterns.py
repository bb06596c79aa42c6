"""One line of a hosts file, a plain list, a UT1 file or an Adblock list, as keys for the trie.

A key is a name's labels in reverse, each followed by a dot, so that a domain is a prefix of its subdomains. After it
may come `EXACT` or a path, and before it `EXCEPTION` or `IMPORTANT`.
"""

import re
from urllib.parse import unquote

from model.sites import normal_host

EXACT, EXCEPTION, IMPORTANT = "=", "@", "!"
CANCELLED = "~"
"""Before a key that `$badfilter` takes back."""

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.){1,126}[a-z0-9_-]{1,63}")
_COSMETIC = re.compile(r"\S#[@?$%]{0,2}#|^#[@?$%]{0,2}#[^#\s]")
_ADBLOCK = re.compile(r"(@@)?\|\|([^/^$|*]+)(?:\^\|?|/)?(?:\$(.*))?")
_BLOCKING_ADDRESS = re.compile(r"0(\.0\.0\.0)?|127(\.[0-9]+){3}|::1?")
_OWN_NAMES = frozenset({"localhost.localdomain", "0.0.0.0"})


def key_of(host: str) -> str:
    return ".".join(host.split(".")[::-1]) + "."


def path_key(host: str, path: str) -> str:
    return key_of(host.removeprefix("www.")) + re.sub("//+", "/", unquote(path).lower())


def parse_line(line: str, *, subdomains: bool) -> list[str] | None:
    """The line's keys: none for a comment, and None for a line that is skipped. `subdomains` is for bare names."""
    line = line.strip(" \t\r\n\x1a\ufeff")
    if _NAME.fullmatch(line):  # Nearly every line of a large list.
        return [key_of(line) if subdomains else key_of(line) + EXACT]
    # These hide parts of a page. Cutting them at "#" would block the whole site.
    if _COSMETIC.search(line.split(maxsplit=1)[0] if line.split() else ""):
        return None
    fields = line.partition("#")[0].split()
    if not fields or line[0] in "!;" or line.startswith(("[Adblock", "//")):
        return []
    if line.startswith(("||", "@@")):
        return _adblock(fields[0].lower())
    if len(fields) > 1:
        names = [_name(field) for field in fields[1:]] if _BLOCKING_ADDRESS.fullmatch(fields[0]) else []
        return [key_of(name) + EXACT for name in names if name and name not in _OWN_NAMES] or None
    address = re.sub(r"^https?://", "", fields[0].strip("\"',;"), flags=re.IGNORECASE)
    host, _, path = address.partition("/")
    name = _name(host.removeprefix("*").removeprefix("."))
    if name is None or "*" in path or "$" in path:
        return None
    if path:
        return [path_key(name, "/" + path.rstrip("/"))]
    return [key_of(name) if subdomains or host[0] in "*." else key_of(name) + EXACT]


def parse_site(text: str) -> str | None:
    """The key for a site named in the settings, where a name without dots is meant, as in "intranet"."""
    if re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}", text.lower()):
        return key_of(text.lower())
    keys = None if len(text.split()) != 1 or text.startswith(("||", "@@")) else parse_line(text, subdomains=True)
    return keys[0] if keys else None


def _adblock(rule: str) -> list[str] | None:
    match = _ADBLOCK.fullmatch(rule)
    name = _name(match[2]) if match else None
    modifiers = set(match[3].split(",")) if match and match[3] else set()
    # Any other modifier narrows the rule in a way that we cannot follow.
    if not match or name is None or modifiers - {"important", "badfilter"}:
        return None
    marks = CANCELLED * ("badfilter" in modifiers) + IMPORTANT * ("important" in modifiers) + EXCEPTION * bool(match[1])
    return [marks + key_of(name)]


def _name(text: str) -> str | None:
    name = normal_host(text)
    return name if _NAME.fullmatch(name) else None
