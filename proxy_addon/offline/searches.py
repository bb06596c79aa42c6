"""Judging a file of searches as the proxy would, with any phrases that the settings add."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from model.searches.judge import load_judge
from model.support.errors import UserError
from model.text.encoding import read_stream, read_text
from proxy_addon.config.file import load_settings

_MAX_BYTES = 32 << 20


def judge_searches(source: str, config: Path | None) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each line that is not blank, with its topics. `source` is a path, or "-"."""
    settings, name = load_settings(config).searches, "standard input" if source == "-" else source
    text = read_stream(sys.stdin.buffer, name, _MAX_BYTES) if source == "-" else read_text(Path(source), _MAX_BYTES)
    if "\0" in text:
        raise UserError(f"{name}: this is not plain text. Save it as text, with one search on each line.")
    judge = load_judge(settings.phrases, settings.harmless)
    for search in filter(None, map(str.strip, re.split("[\r\n]", text))):
        yield search, judge.topics(search)
