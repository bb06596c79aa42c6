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
from proxy_addon.console.context import Ask, go
from proxy_addon.review import retraining
from proxy_addon.review.model_versions import Version, Versions, WorseModelError
from proxy_addon.review.retraining import Judged

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


@dataclass(frozen=True)
class Standing:
    category: str
    live: Version
    strictness: Strictness
    labels: list[Judged]
    proposed: Version | None

    @property
    def disagreements(self) -> list[Judged]:
        return [page for page in self.labels if page.blocked[0] != page.row["label"]]

    @property
    def unseen(self) -> list[Judged]:
        """Labelled since the model was made, so it cannot have learnt them."""
        return [page for page in self.labels if page.row["time"] > (self.live.time or 0)]


def summary(ask: Ask) -> Response:
    standings = [_standing(ask, _versions(ask, category)) for category in ask.reviewer.categories]
    return ask.show("models.html", standings=standings)


def show(ask: Ask) -> Response:
    versions = _versions(ask)
    is_retraining = versions.category in ask.console.retraining
    standing = _standing(ask, versions)
    proposed = standing.proposed
    return ask.show(
        "model.html",
        standing=standing,
        proposed=proposed,
        changes=retraining.changes(ask.reviewer.queue, standing.live, proposed) if proposed else [],
        is_retraining=is_retraining,
        strictnesses=retraining.strictnesses(ask.rules, versions.category),
        card=_html(standing.live.card),
        first_card=_html(versions.named.card) if standing.live.time else None,
        has_plot=_plot_path(versions).is_file(),
    )


def plot(ask: Ask) -> Response:
    if not (path := _plot_path(_versions(ask))).is_file():
        raise UserError("this model has no plot.")
    return FileResponse(path, media_type="image/svg+xml")


def start_retraining(ask: Ask) -> Response:
    versions, running = _versions(ask), ask.console.retraining
    choices = retraining.strictnesses(ask.rules, versions.category)
    strictness = next((one for one in choices if one == ask["strictness"]), choices[0])

    def work() -> None:
        try:
            retraining.retrain(ask.reviewer, versions, strictness, ask.console.trainer)
        except UserError as error:
            ask.tell(f"No new model: {error}", "fault")
        finally:
            running.discard(versions.category)

    if versions.category not in running:
        running.add(versions.category)
        threading.Thread(target=work, name="retraining", daemon=True).start()
    return go(f"/models/{versions.category}")


def install(ask: Ask) -> Response:
    versions = _versions(ask)
    try:
        installed = versions.install(ask["version"], even_if_worse=bool(ask["even_if_worse"]))
    except WorseModelError as error:
        raise UserError(f"{error} Tick the box to install it all the same.") from error
    ask.apply(f"Version {installed.model.version} of the {versions.category} model is in use.")
    return go(f"/models/{versions.category}")


def discard(ask: Ask) -> Response:
    versions = _versions(ask)
    versions.discard()
    ask.tell("The new model is discarded. The labels stay.")
    return go(f"/models/{versions.category}")


def roll_back(ask: Ask) -> Response:
    versions = _versions(ask)
    versions.roll_back(ask["version"])
    ask.apply(f"Rolled back. Version {versions.live().model.version} of the {versions.category} model is in use.")
    return go(f"/models/{versions.category}")


def _versions(ask: Ask, category: str | None = None) -> Versions:
    return Versions(ask.console.database, ask.rules.settings, category or ask["category"])


def _standing(ask: Ask, versions: Versions) -> Standing:
    live, strictness = versions.live(), retraining.strictnesses(ask.rules, versions.category)[0]
    labels = list(retraining.judge_labels(ask.reviewer.queue, [live.model], strictness))
    return Standing(versions.category, live, strictness, labels, versions.proposed())


def _plot_path(versions: Versions) -> Path:
    model = locate(versions.source)
    return model.with_name(f"{model.stem}.roc.svg")


def _html(card: str) -> Markup:
    """The page has the title and the plot already, and the card's headings go under its own."""
    text = re.sub(r"(?m)^(?=##)", "#", re.sub(r"(?m)^(# |!\[).*$", "", card))
    return Markup(_MARKDOWN.render(text))
