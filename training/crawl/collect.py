"""Building a corpus from lists of addresses, a line at a time, so that a run can be stopped and resumed."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from model.corpus import Record
from model.sites import site_of
from model.support.errors import UserError
from model.support.site_table import SiteTable
from training.corpora.files import file_errors, read_lines
from training.crawl.fetcher import Fetcher

_ADBLOCK_PAGES = re.compile(r"\|\|(?:\*\.)?([\w-]+\.[^\s^$|*]+)\^?(?:\$(?:,?(?:all|doc|document|important))+)?")


def read_addresses(path: Path) -> Iterator[str]:
    """The addresses of a text file, a table, a hosts file, an Adblock list, or a UT1 category's folder."""
    files = sorted([*path.glob("domains*"), *path.glob("urls")]) if path.is_dir() else [path]
    if not files:
        raise UserError(f"{path}: no `domains` or `urls` file here. Name one category's folder, or a text file.")
    for file in files:
        with file_errors(file):
            table = SiteTable(file.name)
            for line in read_lines(file):
                cells = None if path.is_dir() else table.sites(line)
                yield from _addresses_in(line) if cells is None else (cell.lstrip("*.") for cell in cells)


def _addresses_in(line: str) -> list[str]:
    if line.lstrip().startswith(("|", "@@")):
        return [rule[1]] if (rule := _ADBLOCK_PAGES.fullmatch(line.strip())) else []
    cells = [cell.strip("\"',;") for cell in line.partition(" #")[0].split()]
    cells = cells[1:] if len(cells) > 1 and cells[0] in ("0.0.0.0", "127.0.0.1") else cells[:1]
    return [cell for cell in cells if "." in cell.strip(".") and cell[0] not in "#!"]


def collect(
    lists: Sequence[Path],
    labels: dict[str, bool],
    out: Path,
    fetcher: Fetcher,
    most: int,
    most_per_site: int,
    progress: Callable[[], None],
) -> int:
    """Append pages to `out` until `most` of the listed addresses have been tried. Returns how many were added."""
    # Lists are alphabetical. A fixed shuffle makes the first `most` a fair sample, and the same one on resuming.
    addresses = sorted({a for path in lists for a in read_addresses(path)}, key=lambda a: (zlib.crc32(a.encode()), a))
    if not addresses:
        raise UserError(f"{lists[0]}: no addresses found. Put one on each line.")
    if out.suffix.lower() != ".jsonl":
        raise UserError(f"{out}: pages are appended as JSON Lines. Give a name that ends in .jsonl.")
    per_site: Counter[str | None] = Counter()
    wanted = []
    for address in addresses:
        per_site[site_of(address)] += 1
        if per_site[site_of(address)] <= most_per_site:
            wanted.append(address)
        if len(wanted) == most:
            break

    added = 0
    with file_errors(out):
        done = _finished(out)
        with out.open("a", encoding="ascii") as file:
            for _, page in fetcher.attempts(Record(labels, url=url) for url in wanted if url not in done):
                if isinstance(page, Record):
                    content = {"html": page.html} if page.html is not None else {"text": page.text}
                    print(
                        json.dumps({"url": page.url, "site": page.site, "labels": labels, **content}),
                        file=file,
                        flush=True,
                    )
                    added += 1
                progress()
    return added


def _finished(out: Path) -> set[object]:
    """The addresses already collected. A line that an interrupted run left unfinished is cut off."""
    done, whole, line = set[object](), 0, b"\n"
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("a+b") as file:
        file.seek(0)
        for number, line in enumerate(file, 1):
            try:
                done.add(json.loads(line).get("url") if line.strip() else None)
            except (ValueError, AttributeError):
                if line.endswith(b"\n") or not line.startswith(b'{"url": "'[: len(line)]):
                    raise UserError(
                        f"{out}: line {number} is not a page. Name a new file, or one that `collect` wrote."
                    ) from None
                file.truncate(whole)
                return done
            whole += len(line)
        if not line.endswith(b"\n"):
            file.write(b"\n")
    return done
