"""The review queue and the labels."""

import re

from starlette.responses import Response, StreamingResponse

from model.support.errors import UserError
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.views.sites import allow_form

_LISTED, _PAGE = 12, 100
_SHOWN_CHARACTERS = 20_000


def show(context: RequestContext) -> Response:
    labeller = context.review.labeller
    waiting = labeller.waiting()
    numbers = [row["id"] for row in waiting]
    if not (number := context.number("page") or next(iter(numbers), 0)):
        return context.render("review.html", page=None, categories=labeller.categories, last=context.number("last"))
    page, at = labeller.queue.get(number), numbers.index(number) if number in numbers else -1
    first = max(0, min(at - _LISTED // 2, len(waiting) - _LISTED))
    return context.render(
        "review.html",
        page=page,
        text=_marked(page["text"] or "", list(page["evidence"])),
        can_label=labeller.can_label(page),
        keeps_text=context.rules.settings.review.keep_text,
        place=at + 1,
        total=len(waiting),
        neighbours=waiting[first : first + _LISTED],
        previous=numbers[at - 1] if at > 0 else None,
        following=numbers[at + 1] if at + 1 < len(numbers) else None,
        last=context.number("last"),
        categories=labeller.categories,
        allowing=allow_form(context, page["address"], page["group"], page["category"], page["reason"]),
    )


def decide(context: RequestContext) -> Response:
    labeller = context.review.labeller
    page = labeller.queue.get(context.number("page"))
    match context["decision"]:
        case "yes" | "no" as answer:
            warning = labeller.label(page["id"], answer == "yes")
            context.flash(
                f"Labelled as {'not ' * (answer == 'no')}{page['category'].replace('_', ' ')}: {page['address']}"
            )
            if warning:
                context.flash(warning, "fault")
        case "dismiss":
            labeller.queue.dismiss(page["id"])
            context.flash(f"Dismissed: {page['address']}")
        case "fetch":
            labeller.fetch_text(page["id"])
            return redirect("/review", page=page["id"])
        case _:
            raise UserError("choose what to do with the page.")
    return redirect("/review", page=context.number("following") or None, last=page["id"])


def add(context: RequestContext) -> Response:
    is_of_category = context["label"] != "no"
    page = context.review.labeller.add(context["address"], context["category"], is_of_category)
    name = f"{'not ' * (not is_of_category)}{page['category'].replace('_', ' ')}"
    context.flash(f"Labelled as {name}: {page['address']}. Retrain the model to apply it.")
    return redirect("/review", page=page["id"])


def labels(context: RequestContext) -> Response:
    rows, start = context.review.queue.labelled(), context.number("from")
    more = start + _PAGE if start + _PAGE < len(rows) else None
    return context.render("labels.html", labels=rows[start : start + _PAGE], total=len(rows), more=more)


def export(context: RequestContext) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="labels.jsonl"'}
    return StreamingResponse(context.review.labeller.corpus(), headers=headers, media_type="application/jsonl")


def _marked(text: str, terms: list[str]) -> list[list[str]]:
    """The lines of a text, each split so that its odd-numbered pieces are the terms to highlight."""
    words = "|".join(r"\W+".join(map(re.escape, term.split())) for term in sorted(terms, key=len, reverse=True))
    pattern = re.compile(rf"\b({words})\b" if words else "(?!)", re.IGNORECASE)
    # A menu's short lines are run together, so that the prose is not pushed out of sight.
    lines = re.sub(r"(?m)^(.{0,40})\n(?=.{0,40}$)", r"\1 · ", text[:_SHOWN_CHARACTERS]).split("\n")
    return [pattern.split(line) for line in lines] + [["…"]] * (len(text) > _SHOWN_CHARACTERS) if text else []
