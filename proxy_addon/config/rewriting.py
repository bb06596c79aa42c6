"""Changing the text of a settings file as little as it takes, so that its comments and its layout stay."""

import re
import tomllib
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable

from proxy_addon.config.merge import IDENTIFIED_BY, Place, Table

_ARRAYS_OF_TABLES = frozenset({*IDENTIFIED_BY, "schedule"})
_LONGEST_ONE_LINE_ARRAY = 90
_HEADER = r"[ \t]*\[\[?[\w.\"' -]+\]\]?"
_INTRODUCED_HEADER = re.compile(rf"^((?:[ \t]*\n)*(?:[ \t]*#.*\n)*)({_HEADER}[ \t]*(?:#.*)?)$", re.MULTILINE)
_LONG_STRING = re.compile(r"^[^#\n\"']*= *(\"{3}|'{3}).*?\1", re.MULTILINE | re.DOTALL)
_TAG = " #\ue000"
_TAGGED_HEADER = re.compile(rf"(?:^[ \t]*\n)*^({_HEADER}.*?)(?:{_TAG}(\d+))?$", re.MULTILINE)


def rewritten(text: str, fields: Table) -> str:
    """A comment goes only with the line or the table that it is in. Raises `ValueError` rather than mean otherwise."""
    plain = text.replace("\r\n", "\n").rstrip("\n") + "\n"
    old = tomllib.loads(plain)
    tagged, introductions = _take_introductions(plain)
    try:
        document = tomlkit.parse(tagged)
        _change_table(document, old, fields, ())
    except TOMLKitError as error:
        raise ValueError(str(error)) from error
    result = _put_introductions(document.as_string(), introductions).strip("\n") + "\n"
    result = result if result.strip() else "# none\n"  # An empty file would count as a failed save.
    if _without_empty_sections(tomllib.loads(result)) != _without_empty_sections(fields):
        raise ValueError("the rewritten file would mean something else")
    return result.replace("\n", "\r\n") if "\r\n" in text else result


def _take_introductions(text: str) -> tuple[str, list[str]]:
    """tomlkit counts the comments above a table's header as the end of the table before, and moves them with that.

    So they are taken out, and the header gets a tag that says where to put them back.
    """
    introductions: list[str] = []

    def take(match: re.Match[str]) -> str:
        introductions.append(match[1])
        return f"{match[2]}{_TAG}{len(introductions) - 1}"

    return _outside_strings(_INTRODUCED_HEADER, take, text), introductions


def _put_introductions(text: str, introductions: list[str]) -> str:
    """That of a table which has gone stays, above the next one."""
    surviving = sorted(int(number) for number in re.findall(rf"{_TAG}(\d+)", text))
    starts = dict(zip([*surviving, len(introductions)], [0, *(number + 1 for number in surviving)], strict=True))

    def orphans(number: int) -> str:
        return "".join(one for one in introductions[starts[number] : number] if one.strip())

    def put(match: re.Match[str]) -> str:
        return f"{orphans(int(match[2]))}{introductions[int(match[2])]}{match[1]}" if match[2] else f"\n{match[1]}"

    return _outside_strings(_TAGGED_HEADER, put, text).rstrip("\n") + "\n" + orphans(len(introductions))


def _outside_strings(pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str], text: str) -> str:
    """A string of several lines may have one that looks like a header."""
    strings = [range(*string.span()) for string in _LONG_STRING.finditer(text)]
    return pattern.sub(lambda match: match[0] if any(match.start() in one for one in strings) else replace(match), text)


def _change_table(table: Any, old: Table, new: Table, place: Place) -> None:
    for key in old.keys() - new.keys():
        del table[key]
    for key, value in new.items():
        was = old.get(key)
        if was == value:
            continue
        if isinstance(was, dict) and isinstance(value, dict):
            _change_table(table[key], was, value, (*place, key))
        elif isinstance(was, list) and isinstance(value, list) and _has_layout(table[key], key):
            _change_array(table[key], was, value, (*place, key))
        else:
            table[key] = _item(value, (*place, key), is_inline=isinstance(table, InlineTable))


def _has_layout(array: AoT | Array, key: str) -> bool:
    return isinstance(array, AoT) or "#" in array.as_string() or (key in _ARRAYS_OF_TABLES and bool(array))


def _change_array(array: Any, old: list[Any], new: list[Any], place: Place) -> None:
    identity = IDENTIFIED_BY.get(place[-1])
    was, now = ([one[identity] if identity else repr(one) for one in side] for side in (old, new))
    if identity:
        _reorder(array, was, now)
        old = sorted(old, key=lambda one: was.index(one[identity]))
    for _, start, end, new_start, new_end in reversed(SequenceMatcher(None, was, now, autojunk=False).get_opcodes()):
        # A table that takes another's place is that one renamed or edited, and keeps its comments.
        paired = min(end - start, new_end - new_start)
        for position in reversed(range(start + paired, end)):
            del array[position]
        for offset, value in enumerate(new[new_start:new_end]):
            if offset >= paired:
                array.insert(start + offset, _item(value, (*place, ""), is_inline=not isinstance(array, AoT)))
            elif isinstance(value, dict) and isinstance(old[start + offset], dict):
                _change_table(array[start + offset], old[start + offset], value, (*place, ""))
            elif value != old[start + offset]:
                array[start + offset] = _item(value, (*place, ""), is_inline=True)


def _reorder(array: Any, was: list[str], now: list[str]) -> None:
    """Move whole tables, with their comments, until those that stay are in their new order. `was` moves along."""
    staying = {*was} & {*now}
    order = [name for name in now if name in staying]
    for name, following in reversed(list(pairwise(order))):
        if (found := was.index(name)) > (position := was.index(following)):
            array.insert(position, array.pop(found))
            was.insert(position, was.pop(found))


def _item(value: Any, place: Place, *, is_inline: bool) -> Any:
    """`place` has an empty step for an array's entry."""
    if isinstance(value, dict):
        is_section = not is_inline and place[-1] != "strictness"
        table = tomlkit.table(place == ("categories",)) if is_section else tomlkit.inline_table()
        for key, one in value.items():
            table[key] = _item(one, (*place, key), is_inline=not is_section)
        return table
    if not isinstance(value, list):
        return value
    if place[-1] in _ARRAYS_OF_TABLES and value and not is_inline:
        return AoT([_item(one, (*place, ""), is_inline=False) for one in value])
    entries = [tomlkit.item(_item(one, (*place, ""), is_inline=True)).as_string() for one in value]
    if is_inline or sum(len(entry) + 2 for entry in entries) <= _LONGEST_ONE_LINE_ARRAY:
        return tomlkit.array(f"[{', '.join(entries)}]")
    return tomlkit.array("[\n" + "".join(f"    {entry},\n" for entry in entries) + "]")


def _without_empty_sections(fields: Table) -> Table:
    """`[categories]` has no line of its own, so it goes with its last category."""
    return {key: value for key, value in fields.items() if value != {}}
