"""Wording a fault in the settings: the key, the value and the fix."""

import difflib
from collections.abc import Iterable
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails


def suggest(word: str, known: Iterable[str]) -> str:
    names = sorted(known)
    nearest = difflib.get_close_matches(word.lower(), names, n=1, cutoff=0.5)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Use one of: {', '.join(names[:30]) or '(there are none)'}."


def explain(root: type[BaseModel], error: ErrorDetails) -> str:
    steps = [step for step in error["loc"] if step != "[key]"]
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    if error["type"] == "extra_forbidden":
        return f"{place}: unknown key. {suggest(str(steps[-1]), _keys_at(root, steps[:-1]))}"
    if error["type"] == "value_error":
        message = error["msg"].removeprefix("Value error, ")
        return f"{place}: {message}".removeprefix(": ") + "." * (message[-1] not in ".?")
    if error["type"] == "missing":
        return f"{place}: this key is needed. Add it."
    if error["type"] in ("tuple_type", "frozen_set_type"):
        return f"{place}: {error['input']!r} is not a list. Put it in square brackets."
    if error["type"] in ("model_type", "dict_type"):
        return f"{place}: this is a section. Write it as [{place}], with its keys on the lines below."
    return f"{place}: {error['input']!r} is not valid. {error['msg'].replace('Input should be', 'Use')}."


def _keys_at(root: type[BaseModel], steps: list[int | str]) -> list[str]:
    section = root
    for step in steps:
        if isinstance(step, str) and step in section.model_fields:
            section = _section_in(section.model_fields[step].annotation) or section
    return list(section.model_fields)


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)
