"""Fuzzing the compiled loops against their Python twins, whose coverage guides it. `.ci/sanitize` runs this."""

import sys

import atheris
import numpy as np

with atheris.instrument_imports(include=["model", "training"]):
    from model import _tally, tally
    from model.category import Attribute
    from model.text import _loops, loops, markup
    from model.text.words import WordSplitter
    from training.fit import _windows, windows

# Words around the lengths at which the compiled tally changes its method.
WORDS = ["a", "gun", "é", "語", *("k" * length for length in (7, 8, 9, 15, 16, 17, 64)), "k" * 16 + "é", "k" * 16 + "z"]
PARTS = [
    *(f"<{end}{tag}>" for end in ("", "/") for tag in ("p", "script", "svg", "template", "title", "blockquote", "é")),
    *("<img alt=", "<b aria-label=", "<meta name=description content=", "<script type=application/json>", "<!--"),
    *("/*", "*/", "return", "\\x7b", '{"a":'),
    *('"', "\\", "\\u00", "one two three", "😀", "\ud800", "\0", " " * 63, *(f" {word} " for word in WORDS)),
]


def model_of(source):
    terms = [*WORDS, *(f"{source.PickValueInList(WORDS)} {word}" for word in WORDS[:4])]
    return [
        Attribute(terms=(source.PickValueInList(terms),), preferred=1, phrase=1, passage=-0.5, page=number)
        for number in range(source.ConsumeIntInRange(1, 6))
    ]


def results(text_loops, counting, training, models, data):
    text = "".join(PARTS[byte - 128] if 0 <= byte - 128 < len(PARTS) else chr(byte) for byte in data)
    markup.read_tokens, page = text_loops.read_tokens, counting.Tally(counting.Index(models))
    page.add(text.encode(errors="replace"), WordSplitter().fold)
    numbers = np.frombuffer(data, np.uint8).astype(np.int32)
    places, starts = np.cumsum(numbers**2 // 8, dtype=np.int32), np.array([0, len(data) // 2, len(data)])
    return (
        markup.visible_text(text),
        text_loops.split_runs(data, lambda run: (run.hex(),)),
        text_loops.split_strings(text, 2),
        text_loops.is_prose(text),
        text_loops.scan_script(text, loops.SCRIPT_START, 2, len(data) % 2 == 0),
        (page.words, page.found(-1, 99), page.sums(0), page.sums(1)),
        training.amounts(numbers, places, starts, 256).tolist(),
        [
            part.tolist()
            for part in training.max_decayed_windows(numbers - 99.0, places, starts, np.array(tally.PHRASE_FADE))
        ],
    )


def compare(data):
    source = atheris.FuzzedDataProvider(data)
    models, data = [model_of(source), model_of(source)], source.ConsumeBytes(source.remaining_bytes())
    assert results(_loops, _tally, _windows, models, data) == results(loops, tally, windows, models, data)


if __name__ == "__main__":
    atheris.Setup(sys.argv, compare)
    atheris.Fuzz()
