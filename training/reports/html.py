"""A report of tables and plots, as one HTML file that needs nothing else."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path

import jinja2
import matplotlib as mpl
from matplotlib.figure import Figure

from model.support.files import write_atomically


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    rows: list[list[str]] | None = None
    """A table, whose first row is its heading."""
    figure: Figure | None = None


def to_svg(figure: Figure) -> bytes:
    """The same figure always gives the same bytes."""
    svg = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "lexgate", "svg.fonttype": "none"}):
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def write_report(path: Path, title: str, sections: list[Section]) -> None:
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True)
    pictures = [section.figure and base64.b64encode(to_svg(section.figure)).decode() for section in sections]
    html = templates.get_template("report.html").render(title=title, sections=zip(sections, pictures, strict=True))
    write_atomically(path, html.encode(errors="replace"))
