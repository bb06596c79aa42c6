"""A journal entry as a line: for people, as JSON, as CSV that is safe in a spreadsheet, or as Squid's access log."""

import json
from collections.abc import Callable
from datetime import datetime
from urllib.parse import quote

from model.support.errors import printable
from model.support.spreadsheet import csv_line
from proxy_addon.storage.database import Row
from proxy_addon.storage.schema import verdicts

COLUMNS = [column.name for column in verdicts.columns if column.name not in ("id", "device")]


def as_text(entry: Row) -> str:
    why = [entry["reason"], entry["category"], entry["detail"]]
    if entry["score"] is not None:
        why += [
            f"score {entry['score']:.3f}, threshold {entry['threshold']:.3f}",
            ", ".join([term for term, weight in entry["evidence"].items() if weight >= 0][:5]),
            *(f"lowered by {-weight:.1f}: {why}" for why, weight in entry["evidence"].items() if weight < 0),
        ]
    who = f"{entry['user'] or entry['client']} ({entry['group'] or '-'})"
    start = f"{_moment(entry):%Y-%m-%d %H:%M:%S}  {entry['reference'] or '-':6}  {entry['action']:5}  {entry['kind']}"
    return printable(f"{start}  {who}  {entry['address']}  {'; '.join(filter(None, why))}")


def as_json(entry: Row) -> str:
    return json.dumps(_fields(entry))


def as_csv(entry: Row) -> str:
    return csv_line((_fields(entry) | {"evidence": ", ".join(entry["evidence"])}).values())


def as_squid(entry: Row) -> str:
    """Squid's native log format. The size is the body's alone, and the server's address is not recorded."""

    def field(text: str | None) -> str:
        return quote(text, safe="%/:@!$&'()*+,=[]~") if text else "-"

    is_blocked = entry["action"] == "block"
    result = f"{'TCP_DENIED' if is_blocked else 'TCP_MISS'}/{entry['status']:03d}"
    request = f"{field(entry['method'])} {field(entry['address'])} {field(entry['user'])}"
    route = "HIER_NONE/-" if is_blocked else "HIER_DIRECT/-"
    start = f"{entry['time']:.3f} {round(1000 * entry['seconds']):6d} {entry['client']}"
    return f"{start} {result} {entry['size']} {request} {route} {field(entry['media_type'])}"


FORMATS: dict[str, Callable[[Row], str]] = {"text": as_text, "json": as_json, "csv": as_csv, "squid": as_squid}


def _moment(entry: Row) -> datetime:
    return datetime.fromtimestamp(entry["time"]).astimezone()


def _fields(entry: Row) -> dict[str, object]:
    return {name: entry[name] for name in COLUMNS} | {"time": _moment(entry).isoformat(timespec="milliseconds")}
