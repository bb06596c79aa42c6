"""The models: their cards, their agreement with the labels, retraining and rolling back."""

import re
import threading
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.responses import FileResponse, Response

from model.category import Strictness, locate
from model.support.errors import UserError
from proxy_addon.console.context import RequestContext, redirect
from proxy_addon.review import retraining
from proxy_addon.review.model_versions import ModelVersion, ModelVersions, WorseModelError
from proxy_addon.review.retraining import ScoredLabel

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


@dataclass(frozen=True)
class ModelStatus:
    category: str
    live: ModelVersion
    strictness: Strictness
    labels: list[ScoredLabel]
    proposed: ModelVersion | None

    @property
    def disagreements(self) -> list[ScoredLabel]:
        return [page for page in self.labels if page.blocked[0] != page.row["label"]]

    @property
    def unseen(self) -> list[ScoredLabel]:
        """Labelled since the model was made, so it cannot have learnt them."""
        return [page for page in self.labels if page.row["time"] > (self.live.time or 0)]


def summary(context: RequestContext) -> Response:
    statuses = [_status(context, _versions(context, category)) for category in context.labeller.categories]
    return context.render("models.html", statuses=statuses)


def show(context: RequestContext) -> Response:
    versions = _versions(context)
    is_retraining = versions.category in context.console.retraining
    model_status = _status(context, versions)
    proposed = model_status.proposed
    return context.render(
        "model.html",
        model_status=model_status,
        proposed=proposed,
        changes=retraining.changes(context.labeller.queue, model_status.live, proposed) if proposed else [],
        is_retraining=is_retraining,
        strictnesses=retraining.strictnesses(context.rules, versions.category),
        card=_html(model_status.live.card),
        first_card=_html(versions.named.card) if model_status.live.time else None,
        has_plot=_plot_path(versions).is_file(),
    )


def plot(context: RequestContext) -> Response:
    if not (path := _plot_path(_versions(context))).is_file():
        raise UserError("this model has no plot.")
    return FileResponse(path, media_type="image/svg+xml")


def start_retraining(context: RequestContext) -> Response:
    versions, running = _versions(context), context.console.retraining
    choices = retraining.strictnesses(context.rules, versions.category)
    strictness = next((one for one in choices if one == context["strictness"]), choices[0])

    def work() -> None:
        try:
            retraining.retrain(context.labeller, versions, strictness, context.console.trainer)
        except UserError as error:
            context.flash(f"No new model: {error}", "fault")
        finally:
            running.discard(versions.category)

    if versions.category not in running:
        running.add(versions.category)
        threading.Thread(target=work, name="retraining", daemon=True).start()
    return redirect(f"/models/{versions.category}")


def install(context: RequestContext) -> Response:
    versions = _versions(context)
    try:
        installed = versions.install(context["version"], even_if_worse=bool(context["even_if_worse"]))
    except WorseModelError as error:
        raise UserError(f"{error} Tick the box to install it all the same.") from error
    context.apply(f"Version {installed.model.version} of the {versions.category} model is in use.")
    return redirect(f"/models/{versions.category}")


def discard(context: RequestContext) -> Response:
    versions = _versions(context)
    versions.discard()
    context.flash("The new model is discarded. The labels stay.")
    return redirect(f"/models/{versions.category}")


def roll_back(context: RequestContext) -> Response:
    versions = _versions(context)
    versions.roll_back(context["version"])
    context.apply(f"Rolled back. Version {versions.live().model.version} of the {versions.category} model is in use.")
    return redirect(f"/models/{versions.category}")


def _versions(context: RequestContext, category: str | None = None) -> ModelVersions:
    return ModelVersions(context.console.database, context.rules.settings, category or context["category"])


def _status(context: RequestContext, versions: ModelVersions) -> ModelStatus:
    live, strictness = versions.live(), retraining.strictnesses(context.rules, versions.category)[0]
    labels = list(retraining.score_labels(context.labeller.queue, [live.model], strictness))
    return ModelStatus(versions.category, live, strictness, labels, versions.proposed())


def _plot_path(versions: ModelVersions) -> Path:
    model = locate(versions.source)
    return model.with_name(f"{model.stem}.roc.svg")


def _html(card: str) -> Markup:
    """The page has the title and the plot already, and the card's headings go under its own."""
    text = re.sub(r"(?m)^(?=##)", "#", re.sub(r"(?m)^(# |!\[).*$", "", card))
    return Markup(_MARKDOWN.render(text))
