"""The public surface of the installed Lexgate, read as its users read it: from `--help`, and from signatures."""

import inspect
import os
import re

import model.estimators
from tests.support.proxy import lexgate


def commands(*path):
    """For each command: its arguments in order, and its options, choices and environment variables."""
    text = lexgate(*path, "--help", env=os.environ | {"TYPER_USE_RICH": "0"}).stdout
    sections = dict(re.findall(r"(?m)^(\w+):\n((?:  .*\n)+)", text))
    terms = {name: re.findall(r"(?m)^  (\S.*?)(?:  |$)", lines) for name, lines in sections.items()}
    entry = {
        "arguments": [re.sub(r"[][{}]", "", term.split()[0]) for term in terms.get("Arguments", ())],
        "options": re.findall(r"--[\w-]+", " ".join(terms["Options"])),
        "choices": [choice for group in re.findall(r"<(\w+(?:\|\w+)+)>", text) for choice in group.split("|")],
        "variables": re.findall(r"LEXGATE_\w+", text),
    }
    found = {" ".join(["lexgate", *path]): entry}
    for name in terms.get("Commands", ()):
        found |= commands(*path, name)
    return found


def estimators():
    """For each public estimator, its parameters in order, with their defaults."""
    return {
        name: [
            f"{parameter.name}={parameter.default!r}"
            for parameter in inspect.signature(getattr(model.estimators, name)).parameters.values()
        ]
        for name in model.estimators.__all__
    }
