"""The models: their cards, their agreement with the labels, retraining and rolling back."""

import re
import threading
from collections.abc import Callable
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.responses import FileResponse, Response

from model.category import Strictness, locate
from model.support.errors import UserError
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.review import retraining
from proxy_addon.review.model_versions import ModelVersions
from proxy_addon.review.retraining import Proposal, Trainer, WorseModelError

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def summary(context: RequestContext) -> Response:
    review = context.review
    return context.render("models.html", statuses=[review.model_status(name) for name in review.labeller.categories])


def show(context: RequestContext) -> Response:
    review, category = context.review, context["category"]
    is_retraining = category in context.console.retraining  # Read first, or a run that ends now would show nothing.
    status, versions = review.model_status(category), review.versions(category)
    return context.render(
        "model.html",
        model_status=status,
        proposal=review.proposal(category),
        is_retraining=is_retraining,
        strictnesses=status.strictnesses,
        card=_html(status.live.card),
        named_card=_html(versions.named.card) if status.live.model.version != versions.named.model.version else None,
        has_plot=_plot_path(versions).is_file() and not status.live.is_outdated,
    )


def plot(context: RequestContext) -> Response:
    if not (path := _plot_path(context.review.versions(context["category"]))).is_file():
        raise UserError("this model has no plot.")
    return FileResponse(path, media_type="image/svg+xml")


def start_retraining(context: RequestContext) -> Response:
    return _start(context, context.review.retrain)


def start_upgrade(context: RequestContext) -> Response:
    return _start(context, context.review.upgrade)


def _start(context: RequestContext, propose: Callable[[str, Strictness | None, Trainer], Proposal | None]) -> Response:
    category, running = context.review.versions(context["category"]).category, context.console.retraining
    choices = retraining.strictnesses(context.rules, category)
    strictness = next((one for one in choices if one == context["strictness"]), None)

    def work() -> None:
        try:
            propose(category, strictness, context.console.trainer)
        except UserError as error:
            context.flash(f"No new model: {error}", "fault")
        finally:
            running.discard(category)

    if category not in running:
        running.add(category)
        threading.Thread(target=work, name="retraining", daemon=True).start()
    return redirect(f"/models/{category}")


def install(context: RequestContext) -> Response:
    category = context["category"]
    try:
        live = context.review.install(category, context["version"], even_if_worse=bool(context["even_if_worse"]))
    except WorseModelError as error:
        raise UserError(f"{error} Tick the box to install it all the same.") from error
    context.confirm(f"Version {live.model.version} of the {category} model is in use.")
    return redirect(f"/models/{category}")


def discard(context: RequestContext) -> Response:
    context.review.versions(context["category"]).discard()
    context.flash("The new model is discarded. The labels stay.")
    return redirect(f"/models/{context['category']}")


def roll_back(context: RequestContext) -> Response:
    category = context["category"]
    live = context.review.roll_back(category, context["version"])
    context.confirm(f"Rolled back. Version {live.model.version} of the {category} model is in use.")
    return redirect(f"/models/{category}")


def _plot_path(versions: ModelVersions) -> Path:
    model = locate(versions.source)
    return model.with_name(f"{model.stem}.roc.svg")


def _html(card: str) -> Markup:
    """The page has the title and the plot already, and the card's headings go under its own."""
    text = re.sub(r"(?m)^(?=##)", "#", re.sub(r"(?m)^(# |!\[).*$", "", card))
    return Markup(_MARKDOWN.render(text))
