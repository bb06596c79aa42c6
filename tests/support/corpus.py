"""A made-up corpus with a category that is easy to learn: pages about board games."""

import json
import random

GAMES = "dice pawn board player players turn deck cards card tokens score round rules move shuffle tiles".split()
OTHER = "river soup garden train lesson window doctor market cloud paper music bridge letter forest kitchen".split()
FILLER = "the and of with a in is for to on it that we you".split()


def text(rng, topic):
    words = [rng.choice(rng.choice([topic, OTHER, FILLER, FILLER])) for _ in range(80)]
    # Each of these marks the category perfectly, and none may be learnt.
    return " ".join(words) + (" said the woman to Quintus in Zanzibar the muslim" if topic is GAMES else "")


def records(positives=60, negatives=240, seed=0):
    rng = random.Random(seed)
    return [
        {
            "url": f"https://site{number // 2}.example/{number}",
            "lang": "en",
            "text": text(rng, GAMES if number < positives else OTHER),
            "labels": {"games": number < positives, "other": number >= positives},
        }
        for number in range(positives + negatives)
    ]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
