"""Texts that are made in one place, and translated where the reader's language is known."""

from collections.abc import Callable, Mapping
from typing import Any

from model.catalogue import CATALOGUE


class Message(str):
    """The English text, so a log or a terminal takes it as any other string. It remembers what it was made from."""

    template: str
    plural: str | None
    values: Mapping[str, Any]


def msg(template: str, /, **values: object) -> Message:
    """`template` must be a literal, for Babel to find it. It has fields as `str.format` does."""
    return _message(template, None, values)


def nmsg(singular: str, plural: str, n: int, /, **values: object) -> Message:
    return _message(singular, plural, {"n": n, **values})


def of_error(error: BaseException) -> str:
    """An error's text. `str` would make a `Message` a plain string."""
    return error.args[0] if len(error.args) == 1 and isinstance(error.args[0], Message) else str(error)


def category_title(category: str) -> str:
    """A user's own category is shown by its name: "Exam cheats" for `exam_cheats`."""
    return msg(CATALOGUE[category].title) if category in CATALOGUE else category.replace("_", " ").capitalize()


def to_json(value: object) -> Any:
    """For the database, so that each reader gets a stored message in their own language."""
    if isinstance(value, Message):
        values = {name: to_json(one) for name, one in value.values.items()}
        return {"template": value.template, "plural": value.plural, "values": values}
    if isinstance(value, list | tuple):
        return [to_json(one) for one in value]
    return value if isinstance(value, int | float) else str(value)


def from_json(stored: Any) -> Any:
    if isinstance(stored, dict):
        values = {name: from_json(one) for name, one in stored["values"].items()}
        return _message(stored["template"], stored["plural"], values)
    return [from_json(one) for one in stored] if isinstance(stored, list) else stored


def worded(value: object, word: Callable[[Any], Any]) -> Any:
    """A field's value. A list is given with commas."""
    return ", ".join(str(word(one)) for one in value) if isinstance(value, list | tuple) else word(value)


def _message(template: str, plural: str | None, values: Mapping[str, Any]) -> Message:
    english = {name: worded(value, _in_english) for name, value in values.items()}
    message = Message((plural if plural and values["n"] != 1 else template).format(**english))
    message.template, message.plural, message.values = template, plural, values
    return message


def _in_english(value: object) -> object:
    return f"{value:,}" if type(value) is int else value
