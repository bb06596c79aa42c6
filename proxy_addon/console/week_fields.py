"""Times of the week in a form: rows of days and hours, and a grid of half hours."""

import re
from collections.abc import Iterator

from model.support.errors import UserError
from proxy_addon.config.schedule import Period, clock, periods_of
from proxy_addon.console.context import RequestContext
from proxy_addon.console.forms import Fields
from proxy_addon.i18n.messages import msg

_DAY, CELL_MINUTES = 24 * 60, 30
_CELLS = {str(cell): ((1 << CELL_MINUTES) - 1) << (cell * CELL_MINUTES) for cell in range(7 * _DAY // CELL_MINUTES)}
_TIME = re.compile(r"([01]?[0-9]|2[0-3]|24(?=:00)):([0-5][0-9])")


def row_fields(row: str, period: Period) -> Fields:
    return {
        f"{row}-days": list(map(str, period.days)),
        f"{row}-from": [clock(period.start)],
        f"{row}-until": [clock(period.end)],
    }


def read_row(context: RequestContext, row: str) -> Period:
    """A blank one has no days. An end that is not after the start is on the next day."""
    days = tuple(day for day in range(7) if str(day) in context.all(f"{row}-days"))
    texts = context[f"{row}-from"], context[f"{row}-until"]
    if not (days or any(texts)):
        return Period((), 0, 0)
    if not days:
        raise UserError(msg("Tick the days on which it starts."))
    if len(times := [int(m[1]) * 60 + int(m[2]) for text in texts if (m := _TIME.fullmatch(text))]) < 2:
        raise UserError(msg("Give both times, such as 21:00 and 06:30."))
    start, end = times[0] % _DAY, times[1] % _DAY
    return Period(days, start, end if end > start else end + _DAY)


def later_ones_winning(periods: list[Period]) -> Iterator[Period]:
    """Hours that are added for the weekend are meant to replace the usual ones, and not to be joined to them."""
    for number, period in enumerate(periods, 1):
        overlapping = (other for other in periods[number:] if other.start < period.end and period.start < other.end)
        taken = {day for other in overlapping for day in other.days}
        yield period._replace(days=tuple(day for day in period.days if day not in taken))


def cells_of(minutes: int) -> list[str]:
    """A cell is ticked if any of its minutes is covered."""
    return [cell for cell, mask in _CELLS.items() if minutes & mask]


def read_cells(context: RequestContext, name: str, saved: int) -> int:
    """A cell that stays ticked keeps its exact minutes."""
    return sum(saved & _CELLS[cell] or _CELLS[cell] for cell in set(context.all(name)) & _CELLS.keys())


def as_texts(minutes: int) -> list[str]:
    return [period.text for period in periods_of(minutes)]
