"""The ways in which servers may read a path. They disagree, and a filter cannot know which kind it is facing."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

ANY_PATH = "*"
"""The reading of a path too tangled to follow. It could lead anywhere on its site."""

# Rules and requests are compared up to here.
_MAX_COMPARED = 2048
_MAX_DECODINGS = 4
# Ordinary addresses have a few forms, and the longest of them a few thousand characters.
_MAX_FORMS, _MAX_TOTAL_LENGTH = 100, 1 << 17
_AMBIGUOUS = re.compile(r"[%\\;\x00-\x1f]|/\.")
_SLASHES = re.compile("//+")
_CONTROLS = re.compile(r"[\x00-\x1f]")
_END = re.compile(r"[?#\x00]")
_PARAMETERS = re.compile(r";[^/]*")


def normal_path(target: str) -> str:
    """A path and query in the one spelling that is compared: decoded, in lower case, and with single slashes."""
    path, mark, query = target.partition("?")
    return _joined(_decoded(path), mark + unquote(query[: 3 * _MAX_COMPARED]))


def readings(target: str) -> list[str]:
    """Every `normal_path` that a request's path and query could lead to, starting with the literal one."""
    path, mark, query = target.partition("?")
    if not _AMBIGUOUS.search(path):
        return [normal_path(target)]
    # Servers, and the proxies before them, take these steps in any order and any number of times.
    forms, length = [path], 0
    for form in forms:
        if len(forms) > _MAX_FORMS or (length := length + len(form)) > _MAX_TOTAL_LENGTH:
            return [ANY_PATH]
        forms += [step for step in dict.fromkeys(_steps(form, has_query=bool(mark))) if step not in forms]
    query = mark + unquote(query[: 3 * _MAX_COMPARED])
    return list(dict.fromkeys(_joined(_decoded(form), query) for form in forms))


def _steps(path: str, *, has_query: bool) -> Iterator[str]:
    yield unquote(path)
    yield path.replace("\\", "/")
    yield _CONTROLS.sub("", path)
    # Parameters at the very end hide nothing from a rule, and an allowed address may need them.
    folder, slash, name = path.rpartition("/")
    yield _PARAMETERS.sub("", folder) + slash + (name.partition(";")[0] if has_query or name[:1] == "." else name)
    if "/." in path:
        yield _SLASHES.sub("/", path)
        yield _without_dot_segments(path)
        if "/." in (start := _END.split(path, maxsplit=1)[0]):
            yield start


def _without_dot_segments(path: str) -> str:
    kept: list[str] = []
    for segment in path.removeprefix("/").split("/"):
        dots = segment.rstrip(" ")  # As Windows does.
        if dots == "..":
            del kept[-1:]
        elif dots != ".":
            kept.append(segment)
    return "/" + "/".join(kept) + "/" * (bool(kept) and dots in (".", ".."))


def _decoded(path: str) -> str:
    for _ in range(_MAX_DECODINGS):
        if "%" not in path:
            break
        path = unquote(path)
    return path


def _joined(path: str, query: str) -> str:
    return _SLASHES.sub("/", f"/{path}{query}")[:_MAX_COMPARED].casefold()
