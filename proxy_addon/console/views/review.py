"""The review queue and the labels."""

import re

from starlette.responses import Response, StreamingResponse

from model.support.errors import UserError
from proxy_addon.console.context import Ask, go
from proxy_addon.console.views.sites import allow_form

_LISTED, _PAGE = 12, 100
_SHOWN_CHARACTERS = 20_000


def show(ask: Ask) -> Response:
    reviewer = ask.reviewer
    waiting = reviewer.waiting()
    numbers = [row["id"] for row in waiting]
    if not (number := ask.number("page") or next(iter(numbers), 0)):
        return ask.show("review.html", page=None, categories=reviewer.categories, last=ask.number("last"))
    page, at = reviewer.queue.get(number), numbers.index(number) if number in numbers else -1
    first = max(0, min(at - _LISTED // 2, len(waiting) - _LISTED))
    return ask.show(
        "review.html",
        page=page,
        text=_marked(page["text"] or "", list(page["evidence"])),
        can_label=reviewer.can_label(page),
        keeps_text=ask.rules.settings.review.keep_text,
        place=at + 1,
        total=len(waiting),
        neighbours=waiting[first : first + _LISTED],
        previous=numbers[at - 1] if at > 0 else None,
        following=numbers[at + 1] if at + 1 < len(numbers) else None,
        last=ask.number("last"),
        categories=reviewer.categories,
        allowing=allow_form(ask, page["address"], page["group"], page["category"]),
    )


def decide(ask: Ask) -> Response:
    reviewer = ask.reviewer
    page = reviewer.queue.get(ask.number("page"))
    match ask["decision"]:
        case "yes" | "no" as answer:
            warning = reviewer.label(page["id"], answer == "yes")
            ask.tell(f"Labelled as {'not ' * (answer == 'no')}{page['category'].replace('_', ' ')}: {page['address']}")
            if warning:
                ask.tell(warning, "fault")
        case "dismiss":
            reviewer.queue.dismiss(page["id"])
            ask.tell(f"Dismissed: {page['address']}")
        case "fetch":
            reviewer.fetch_text(page["id"])
            return go("/review", page=page["id"])
        case _:
            raise UserError("choose what to do with the page.")
    return go("/review", page=ask.number("following") or None, last=page["id"])


def add(ask: Ask) -> Response:
    is_of_category = ask["label"] != "no"
    page = ask.reviewer.add(ask["address"], ask["category"], is_of_category)
    name = f"{'not ' * (not is_of_category)}{page['category'].replace('_', ' ')}"
    ask.tell(f"Labelled as {name}: {page['address']}. Retrain the model to apply it.")
    return go("/review", page=page["id"])


def labels(ask: Ask) -> Response:
    rows, start = ask.reviewer.queue.labelled(), ask.number("from")
    more = start + _PAGE if start + _PAGE < len(rows) else None
    return ask.show("labels.html", labels=rows[start : start + _PAGE], total=len(rows), more=more)


def export(ask: Ask) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="labels.jsonl"'}
    return StreamingResponse(ask.reviewer.corpus(), headers=headers, media_type="application/jsonl")


def _marked(text: str, terms: list[str]) -> list[list[str]]:
    """The lines of a text. In each, every second piece is one of the terms."""
    words = "|".join(r"\W+".join(map(re.escape, term.split())) for term in sorted(terms, key=len, reverse=True))
    pattern = re.compile(rf"\b({words})\b" if words else "(?!)", re.IGNORECASE)
    # A menu's short lines are run together, so that the prose is not pushed out of sight.
    lines = re.sub(r"(?m)^(.{0,40})\n(?=.{0,40}$)", r"\1 · ", text[:_SHOWN_CHARACTERS]).split("\n")
    return [pattern.split(line) for line in lines] + [["…"]] * (len(text) > _SHOWN_CHARACTERS) if text else []
