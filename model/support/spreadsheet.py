"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from model.support.errors import printable

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def csv_line(cells: Iterable[object]) -> str:
    """Text that a spreadsheet would run gets an apostrophe. No ";" is left, as some split cells there."""
    safe = (
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell for cell in cells
    )
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="").writerow(
        printable(cell).replace(";", ",") if isinstance(cell, str) else cell for cell in safe
    )
    return line.getvalue()
