"""Finding every text that is to be translated. `make translations` runs this, to bring the catalogues up to date."""

import io
import sys
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract_from_dir
from babel.messages.pofile import read_po, write_po

from model.catalogue import CATALOGUE

FOLDER = Path(__file__).parent / "locale"
_METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
_HEADERS = "Language", "Plural-Forms", "MIME-Version", "Content-Type", "Content-Transfer-Encoding"
_KEYWORDS = {"msg": None, "nmsg": (1, 2), "_": None, "ngettext": DEFAULT_KEYWORDS["ngettext"]}


def template() -> Catalog:
    found = Catalog()
    options = {"**.html": {"silent": "false"}}
    for file, _line, text, comments, _context in extract_from_dir(
        Path(__file__).parents[1], _METHODS, options, _KEYWORDS, comment_tags=["Translators:"]
    ):
        found.add(text, locations=[(file, 0)], auto_comments=comments)
    for entry in CATALOGUE.values():
        for text in (entry.title, entry.covers, *([entry.warning.subject] if entry.warning else [])):
            found.add(text, locations=[("catalogue.toml", 0)])
    return found


def update(language: str) -> None:
    path = FOLDER / f"{language}.po"
    catalogue = read_po(io.BytesIO(path.read_bytes())) if path.exists() else Catalog(locale=language, fuzzy=False)
    catalogue.update(template(), no_fuzzy_matching=True)
    written = io.BytesIO()
    write_po(
        written, catalogue, width=120, omit_header=True, ignore_obsolete=True, include_lineno=False, sort_by_file=True
    )
    # Babel's own header has dates, and blanks for people's names.
    headers = [f'"{name}: {value}\\n"\n' for name, value in catalogue.mime_headers if name in _HEADERS]
    path.write_bytes("".join(['msgid ""\nmsgstr ""\n', *headers, "\n"]).encode() + written.getvalue().rstrip() + b"\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or [path.stem for path in FOLDER.glob("*.po")]:
        update(name)
