"""Lists of sites kept in a spreadsheet, with other columns beside the sites."""

import csv
import re

_DELIMITER = re.compile(r"[,;\t]")
_HEADING = re.compile(r"(?:(?:blocked|web)[ _]?)?(?:domain|host|site|url|address|fqdn|ip)(?:[ _]?name|e?s)?", re.I)
_LABEL = r"[\w\u0300-\u1dff\u3099\u309a-]+"  # With combining marks, which are no word characters to Python.
# Narrower than a list's own syntax, so that a date, a price or an e-mail address is not taken for a site.
_SITE = re.compile(
    rf"(?:https?://)?(?:\*?\.(?:{_LABEL}\.)*|(?:{_LABEL}\.)+)[^\W\d_]{_LABEL}\.?(?::[0-9]+)?(?:/\S*)?"
    r"|(?:https?://)?(?:[0-9]{1,3}(?:\.[0-9]{1,3}){3}|\[?[0-9a-f:]*::[0-9a-f:.]*\]?)(?::[0-9]+)?(?:/\S*)?",
    re.IGNORECASE,
)
# Comments, Adblock rules, hosts lines and cosmetic rules have commas and tabs of their own.
_NO_ROW = re.compile(
    r"\s*(?:[!|/\[]|@@|;\s|(?:0|[0-9]+(?:\.[0-9]+){3}|[0-9a-f]*:[0-9a-f:%lo]*)\s)|[^,;\t\"]*\t*#|\S*#[@?$%]{0,2}#"
)
_PATH = re.compile(r"[^\s,;\"]+/\S*")


class SiteTable:
    """Follows one file, a line at a time. Any line may be a row, as lists are often pasted together."""

    def __init__(self, file_name: str) -> None:
        self._is_table = file_name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
        self._columns: list[int] = []
        """Those whose heading says that they hold sites."""
        self._delimiter: str | None = None

    def sites(self, line: str) -> list[str] | None:
        """The sites in a row, which are none in a heading or an empty row. None if the line is no row with a site."""
        if not _DELIMITER.search(line):
            return None
        line = line.strip(" \r\n\x1a\ufeff")
        if (not self._columns or line.startswith("#")) and _NO_ROW.match(line):
            return None
        if not self._is_table and _PATH.fullmatch(line):  # An address may have commas too.
            return None
        cells = self._cells(line)
        sites, filled = [cell for cell in cells if _SITE.fullmatch(cell)], sum(map(bool, cells))
        if not sites:
            return [] if not filled or self._read_heading(line, cells) else None
        if self._columns:
            return [cells[n] for n in self._columns if n < len(cells) and cells[n] in sites][:1] or None
        self._is_table |= len(sites) < filled
        return sites if len(sites) == filled else sites[:1]

    def _read_heading(self, line: str, cells: list[str]) -> bool:
        columns = [number for number, cell in enumerate(cells) if _HEADING.fullmatch(cell)]
        # A title, such as "Blocked sites", is alone in its row.
        if columns and not self._columns and sum(map(bool, cells)) > 1:
            self._columns = sorted(columns, key=lambda number: cells[number].lower().startswith("ip"))
            self._is_table, self._delimiter = True, _delimiter(line)
        return bool(columns)

    def _cells(self, line: str) -> list[str]:
        try:
            row = next(csv.reader([line], delimiter=self._delimiter or _delimiter(line), skipinitialspace=True), [])
        except csv.Error:
            return [line]
        return [cell.strip().strip("'") for cell in row]


def _delimiter(line: str) -> str:
    """The first that is outside quotes. A note may hold the others."""
    found = _DELIMITER.search(re.sub(r'"[^"]*"', "", line))
    return found[0] if found else ","
