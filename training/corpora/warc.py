"""Web archives (WARC), and Common Crawl's text extracts (WET)."""

from collections.abc import Iterator
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

from model.corpus import Record
from model.support.errors import UserError
from training.corpora.files import MAX_RECORD_SIZE, open_bytes
from training.corpora.saved_pages import page_record


def read_warc(path: Path, labels: dict[str, bool]) -> Iterator[Record]:
    """The pages that were fetched with status 200, and the texts of a WET file."""
    corpus = path.name.partition(".")[0]
    with open_bytes(path) as file:
        try:
            for number, entry in enumerate(ArchiveIterator(file), 1):
                http, url = entry.http_headers, entry.rec_headers.get_header("WARC-Target-URI") or ""
                is_page = entry.rec_type == "response" and http and http.get_statuscode() == "200"
                if not url.startswith("http") or not (is_page or entry.rec_type in ("conversion", "resource")):
                    continue
                headers = http or entry.rec_headers
                coding = headers.get_header("Content-Encoding") or ""
                headers.remove_header("Content-Encoding")  # warcio would inflate without a limit
                body = entry.content_stream().read(MAX_RECORD_SIZE)
                template = Record(labels, source=corpus, corpus=corpus, place=f"{path}: record {number}")
                if record := page_record(url, body, headers.get_header("Content-Type") or "", coding, template):
                    yield record
        except ArchiveLoadFailed as error:
            raise UserError(
                f"{path}: the archive is damaged. Copy it again, or repair it with `warcio recompress`."
            ) from error
