"""The comparison as tables, and as one HTML file with its curves and glossary."""

import base64
from pathlib import Path

import jinja2

from model.support.files import write_atomically
from training.experiments.comparison import curves, glossary
from training.experiments.comparison.measures import MEASURES
from training.experiments.comparison.runs import ScoredFold
from training.experiments.comparison.summary import ClassSize, Estimate, PairedTest, Summary
from training.reports.html import Section, to_svg

# Each measure's heading and format.
_COLUMNS = dict(zip(MEASURES, [("AUC", ".3f"), ("AP", ".3f"), ("Recall at 1%", ".1%")], strict=True))


def tables(summary: Summary) -> list[Section]:
    return [_measures(summary), _tests(summary), _costs(summary)]


def write(path: Path, summary: Summary, folds: list[ScoredFold]) -> None:
    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    html = templates.get_template("comparison.html").render(
        warnings=summary.warnings,
        tables=tables(summary),
        curves=base64.b64encode(to_svg(curves.draw(folds))).decode(),
        definitions={"What each method sees": glossary.INPUTS, "Terms": glossary.TERMS},
    )
    write_atomically(path, html.encode(errors="replace"))


def _measures(summary: Summary) -> Section:
    rows = [["Method", *(heading for heading, _ in _COLUMNS.values()), "Training pages"]]
    for name, method in summary.methods.items():
        figures = [_with_interval(method.measures[measure], form) for measure, (_, form) in _COLUMNS.items()]
        rows.append([name, *figures, f"{method.training_pages:,.0f}"])
    text = (
        f"In the category: {_size(summary.positives)}. Harmless: {_size(summary.negatives)}. Figures are means over "
        f"{summary.folds} folds that keep each site whole, with {summary.confidence:.0%} intervals from "
        f"{summary.resamples:,} resamples of the sites. The seed is {summary.seed}."
    )
    return Section(f"Methods compared on {summary.category}", text, rows)


def _tests(summary: Summary) -> Section:
    cells: dict[tuple[str, str], list[str]] = {}
    for test in summary.tests:
        difference = _with_interval(test.difference, "+z" + _COLUMNS[test.measure][1])
        cells.setdefault((test.method, test.against), []).extend([difference, _p(test, 1 - summary.confidence)])
    headings = [cell for heading, _ in _COLUMNS.values() for cell in (f"Δ {heading}", "p")]
    text = (
        f"A positive Δ favours the method. The p-values are two-sided, and corrected for all {len(summary.tests)} "
        f"tests by Holm's method; * marks {1 - summary.confidence:.2f} or less. This many resamples can give none "
        f"under {2 * len(summary.tests) / (summary.resamples + 1):.3f}."
    )
    rows = [["Method", "Against", *headings], *([*pair, *figures] for pair, figures in cells.items())]
    return Section("Paired tests", text, rows)


def _costs(summary: Summary) -> Section:
    rows = [["Method", "Attributes", "Discarded", "Training s", "ms a page"]]
    for name, method in summary.methods.items():
        discarded = "" if method.discarded is None else f"{method.discarded:.0%}"
        times = f"{method.training_seconds:.1f}", f"{1000 * method.seconds_per_page:.2f}"
        rows.append([name, f"{method.attributes:,.0f}", discarded, *times])
    return Section("Size and speed", "Means over the folds.", rows)


def _size(size: ClassSize) -> str:
    return f"{size.pages:,} pages from {size.sites:,} sites ({size.effective_sites:,.0f} effective)"


def _with_interval(estimate: Estimate, form: str) -> str:
    low, high = (format(end, form).rstrip("%") for end in estimate.interval)
    return f"{estimate.value:{form}} [{low}, {high}]"


def _p(test: PairedTest, level: float) -> str:
    return f"{test.p_holm:.3f}{'*' if test.p_holm <= level else ''}"
