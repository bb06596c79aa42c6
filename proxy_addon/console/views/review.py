"""The review queue and the labels."""

from starlette.responses import Response, StreamingResponse

from model.support.errors import UserError
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.console.forms import field_error
from proxy_addon.console.views.sites import allow_form
from proxy_addon.i18n.messages import category_title, msg, nmsg, of_error
from proxy_addon.review import excerpts
from proxy_addon.review.labelling import is_exportable
from proxy_addon.review.queue import UNDO_MINUTES
from proxy_addon.storage.database import Row

_LISTED, _PAGE = 12, 100
# A longer text does not fit its box, so the words that counted could be out of sight.
_SHORT_TEXT = 1000


def show(context: RequestContext) -> Response:
    """`last` is the page just answered. `then` is where to go on from a page that is not in the queue."""
    labeller = context.review.labeller
    waiting = labeller.waiting()
    numbers = [row["id"] for row in waiting]
    categories = [(name, category_title(name)) for name in labeller.categories]
    shared = {"categories": categories, "last": context.number("last")}
    if not (number := context.number("page") or next(iter(numbers), 0)):
        return context.render("review.html", 200, page=None, resume=None, **shared)
    page, is_waiting = labeller.get(number), number in numbers
    resume = next((one for one in (number, context.number("then")) if one in numbers), None)
    at = numbers.index(resume) if resume else 0
    first = max(0, min(at - _LISTED // 2, len(waiting) - _LISTED))
    text, evidence = page["text"] or "", page["evidence"]
    return context.render(
        "review.html",
        200,
        page=page,
        text=excerpts.paragraphs(text, evidence),
        passages=excerpts.passages(text, evidence) if len(text) > _SHORT_TEXT else [],
        missing=excerpts.missing_terms(text, evidence) if text else [],
        earlier=labeller.queue.earlier_label(page),
        can_label=labeller.can_label(page),
        has_old_score=labeller.has_old_score(page),
        keeps_text=context.rules.settings.review.keep_text,
        place=at + 1 if is_waiting else None,
        total=len(waiting),
        neighbours=waiting[first : first + _LISTED],
        resume=resume,
        previous=numbers[at - 1] if at else None,
        following=next(iter(numbers[at + 1 :]), None) if is_waiting else resume,
        allowing=allow_form(context, page),
        **shared,
    )


def decide(context: RequestContext) -> Response:
    labeller, queue = context.review.labeller, context.review.queue
    page = queue.get(context.number("page"))
    number, address = page["id"], page["address"]
    following = next((row["id"] for row in queue.waiting() if row["id"] == context.number("following")), None)
    match context["decision"], page["state"]:
        case ("yes" | "no" as answer, _):
            warning = labeller.label(number, answer == "yes")
            context.flash(_labelled(context, page, answer == "yes"))
            if warning:
                context.flash(warning, "warning")
        case ("dismiss", "waiting") | ("remove", "labelled"):
            queue.dismiss(number)
            context.flash(_dismissed(page))
        case ("restore", "dismissed"):
            if queue.restore(number)["state"] == "labelled":
                context.flash(msg("The label is back: {url}", url=address))
            else:
                context.flash(msg("Back in the queue: {url}", url=address))
            if not page["erase_at"]:
                context.flash(msg("Any text or label that it had was erased already."), "warning")
            return redirect("/review", page=number, then=following)
        case ("erase", "dismissed"):
            queue.erase(number)
            context.flash(msg("The text and any label are erased: {url}", url=address))
        case ("fetch", _):
            labeller.fetch_text(number)
            return redirect("/review", page=number, then=following)
        case ("dismiss" | "remove" | "restore" | "erase", _):
            raise UserError(msg("this page has had another answer meanwhile, so nothing was done."))
        case _:
            raise UserError(msg("choose what to do with the page."))
    if page["state"] != "waiting" and not following:
        return redirect("/review", page=number)
    return redirect("/review", page=following, last=number)


def add(context: RequestContext) -> Response:
    labeller, is_of_category = context.review.labeller, context["label"] != "no"
    try:
        page = labeller.add(context["address"], context["category"], is_of_category)
    except UserError as error:
        field = "address" if context["category"] in labeller.categories else "category"
        raise field_error(field, of_error(error)) from error
    context.flash(_labelled(context, page, is_of_category))
    return redirect("/review", page=page["id"], then=context.number("then") or None)


def labels(context: RequestContext) -> Response:
    rows = context.review.queue.labelled()
    start = min(context.number("from"), max(0, len(rows) - 1) // _PAGE * _PAGE)
    return context.render(
        "labels.html",
        labels=rows[start : start + _PAGE],
        total=len(rows),
        unexportable=sum(not is_exportable(row) for row in rows),
        is_exportable=is_exportable,
        start=start,
        newer=max(0, start - _PAGE) if start else None,
        older=start + _PAGE if start + _PAGE < len(rows) else None,
    )


def export(context: RequestContext) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="labels.jsonl"'}
    return StreamingResponse(context.review.labeller.corpus(), headers=headers, media_type="application/jsonl")


def _labelled(context: RequestContext, page: Row, label: bool) -> str:
    name, url = context.say(category_title(page["category"])).lower(), page["address"]
    if label:
        return msg("Labelled as {category}: {url}", category=name, url=url)
    return msg("Labelled as not {category}: {url}", category=name, url=url)


def _dismissed(page: Row) -> str:
    if page["state"] == "labelled":
        return nmsg(
            "The label of {url} is removed. You can undo this for {n} minute, and then its text is erased.",
            "The label of {url} is removed. You can undo this for {n} minutes, and then its text is erased.",
            UNDO_MINUTES,
            url=page["address"],
        )
    return nmsg(
        "Dismissed: {url}. You can undo this for {n} minute, and then its text is erased.",
        "Dismissed: {url}. You can undo this for {n} minutes, and then its text is erased.",
        UNDO_MINUTES,
        url=page["address"],
    )
