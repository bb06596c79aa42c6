"""Showing the review queue's pages on a terminal, and taking an answer for each."""

import sys
from typing import TYPE_CHECKING

from lexgate.output import print_error
from model.support.errors import printable

if TYPE_CHECKING:
    from proxy_addon.review.labelling import Labeller
    from proxy_addon.storage.database import Row

_SHOWN_CHARACTERS = 1500


def ask_about_each(labeller: "Labeller") -> None:
    waiting = labeller.waiting()
    for place, summary in enumerate(waiting, 1):
        row = labeller.queue.get(summary["id"])
        lines = [f"{place} of {len(waiting)}: page {row['id']}, {state_of(row)}", row["address"], row["title"]]
        lines.append(
            f"{row['category']}: score {score_of(row)}: {', '.join(row['evidence'])}"
            if row["score"] is not None
            else row["reason"]
        )
        if earlier := labeller.queue.earlier_label(row):
            lines.append(f"It is {state_of(earlier)} already. An answer replaces that label, and dismissing keeps it.")
        lines += _excerpts(row)
        print("", *map(printable, filter(None, lines)), sep="\n")
        choices = ["yes", "no"] * labeller.can_label(row) + ["dismiss", "skip", "quit"]
        question = f"Is it {row['category']}? " * labeller.can_label(row) + ", ".join(
            f"({c[0]}){c[1:]}" for c in choices
        )
        answer = None
        while answer is None:
            print(f"{question}: ", end="", flush=True)
            typed = (sys.stdin.readline() or "quit").strip().lower()
            answer = next((choice for choice in choices if typed in (choice, choice[0])), None)
        if answer == "quit":
            return
        if answer != "skip":
            give_answer(labeller, row["id"], answer)
    print(
        "\nThat was the last. To apply the labels, run: lexgate review retrain CATEGORY"
        if waiting
        else "Nothing is waiting."
    )


def _excerpts(row: "Row") -> list[str]:
    """The passages that counted come first, if the text is too long to show."""
    from proxy_addon.review.excerpts import passages

    text = " ".join((row["text"] or "").split())
    if len(text) <= _SHOWN_CHARACTERS:
        return [text]
    return [*map("".join, passages(row["text"], row["evidence"])), f"It begins: {text[:_SHOWN_CHARACTERS]}…"]


def give_answer(labeller: "Labeller", number: int, answer: str) -> None:
    if answer == "dismiss":
        labeller.queue.erase(number)  # No proxy may be running to erase it later.
    elif warning := labeller.label(number, answer == "yes"):
        print_error(f"warning: {warning}")
    print(f"Page {number} is {state_of(labeller.queue.get(number))}.")


def state_of(row: "Row") -> str:
    if row["state"] == "labelled":
        return f"labelled {'not ' * (not row['label'])}{row['category']}"
    return str(row["origin"] if row["state"] == "waiting" else row["state"])


def score_of(row: "Row") -> str:
    return (
        "-"
        if row["score"] is None
        else f"{row['score']:.3f} {'>' if row['score'] > row['threshold'] else '<'} {row['threshold']:.3f}"
    )
