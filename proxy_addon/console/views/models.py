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
from proxy_addon.i18n.messages import category_title, msg, of_error
from proxy_addon.review.model_versions import ModelVersions
from proxy_addon.review.proposal import Proposal, WorseModelError
from proxy_addon.review.retraining import Trainer

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def summary(context: RequestContext) -> Response:
    review = context.review
    return context.render("models.html", statuses=[review.model_status(name) for name in review.labeller.categories])


def show(context: RequestContext) -> Response:
    review, category = context.review, context["category"]
    is_retraining = category in context.console.retraining  # Read first, or a run that ends now would show nothing.
    status, versions = review.model_status(category), review.versions(category)
    proposal = review.proposal(category, context["version"] or None) or review.proposal(category)
    return context.render(
        "model.html",
        model_status=status,
        proposal=proposal,
        others=[row for row in versions.spare() if not proposal or row["version"] != proposal.version.model.version],
        is_retraining=is_retraining,
        card=_html(status.live.card),
        named_card=_html(versions.named.card) if status.live.model.version != versions.named.model.version else None,
        has_plot=_plot_path(versions).is_file() and not status.live.is_outdated,
    )


def plot(context: RequestContext) -> Response:
    if not (path := _plot_path(context.review.versions(context["category"]))).is_file():
        raise UserError(msg("this model has no plot."))
    return FileResponse(path, media_type="image/svg+xml")


def start_retraining(context: RequestContext) -> Response:
    return _start(context, context.review.retrain)


def start_upgrade(context: RequestContext) -> Response:
    return _start(context, context.review.upgrade)


def _start(context: RequestContext, propose: Callable[[str, Strictness | None, Trainer], Proposal | None]) -> Response:
    category, running = context.review.versions(context["category"]).category, context.console.retraining
    choices = context.review.strictnesses(category)
    strictness = next((one for one in choices if one == context["strictness"]), None)

    def work() -> None:
        try:
            propose(category, strictness, context.console.trainer)
        except UserError as error:
            context.flash(msg("No new model: {why}", why=of_error(error)), "fault")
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
        raise UserError(msg("{why} Tick the box to install it all the same.", why=of_error(error))) from error
    name = category_title(category)
    context.confirm(
        msg("Version {version} of the {category} model is in use.", version=live.model.version, category=name)
    )
    return redirect(f"/models/{category}")


def discard(context: RequestContext) -> Response:
    category, version = context["category"], context["version"]
    context.review.versions(category).discard(version)
    name = category_title(category)
    change = msg(
        "Version {version} of the {category} model is discarded. The labels stay.", version=version, category=name
    )
    context.record(change)
    context.flash(change)
    return redirect(f"/models/{category}")


def roll_back(context: RequestContext) -> Response:
    category = context["category"]
    done, name = context.review.roll_back(category, context["version"]), category_title(category)
    context.confirm(
        msg(
            "Rolled back. Version {version} of the {category} model is in use, and {old} can be installed again.",
            version=done.live.model.version,
            category=name,
            old=done.withdrawn,
        )
    )
    if done.waiting:
        notice = msg(
            "Version {version} is still waiting. It was made before the roll-back, and may bring back what you undid.",
            version=done.waiting,
        )
        context.flash(notice, "warning")
    return redirect(f"/models/{category}")


def _plot_path(versions: ModelVersions) -> Path:
    model = locate(versions.source)
    return model.with_name(f"{model.stem}.roc.svg")


def _html(card: str) -> Markup:
    """The page has the title and the plot already, and the card's headings go under its own."""
    text = re.sub(r"(?m)^(?=##)", "#", re.sub(r"(?m)^(# |!\[).*$", "", card))
    return Markup(_MARKDOWN.render(text))
