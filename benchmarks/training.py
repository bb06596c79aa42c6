"""CPU time and memory of `lexgate train` on the corpus, and on one ten times as large."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.data import DEFAULT_DATA, records

# Each copy loses this share of its words, so that it is no near-duplicate, and has this share respelt, so that the
# vocabulary grows as a real one does.
_DROPPED, _RESPELT = 0.08, 0.01
_WORD = re.compile(r"(?<= )[a-zA-Z]+(?= )")


def write_corpus(data: Path, folder: Path, copies: int) -> None:
    rng = random.Random(0)

    def alter(word: re.Match[str]) -> str:
        chance = rng.random()
        return "" if chance < _DROPPED else word[0] + rng.choice("qxz") if chance > 1 - _RESPELT else word[0]

    folder.mkdir()
    for path in sorted((data / "pages").glob("*.jsonl.gz")):
        name = path.name.partition(".")[0]
        with (folder / f"{name}.jsonl").open("w") as file:
            for record in records(data, f"pages/{name}"):
                for copy in range(copies):
                    changed = {key: _WORD.sub(alter, record[key]) for key in ("text", "html") if record.get(key)}
                    site = {"site": f"{copy}.{record['site']}"} if record.get("site") else {}
                    file.write(json.dumps(record | changed | site) + "\n")


def train(corpus: Path) -> tuple[int, float, float]:
    """Distinct pages, CPU seconds and peak gigabytes, in one process."""
    command = [sys.executable, "-m", "lexgate", "train", corpus, "--category", "violence", "--frames", "web_pages"]
    alone = os.environ | {"JOBLIB_MULTIPROCESSING": "0", "LOKY_MAX_CPU_COUNT": "1", "OMP_NUM_THREADS": "1"}
    with corpus.with_suffix(".log").open("w+") as log:
        process = subprocess.Popen([*map(str, command), "--out", f"{corpus}.json"], stdout=log, env=alone)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        if status:
            sys.exit("Training failed.")
        pages = int(log.read().split()[1].replace(",", ""))
    return pages, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--copies", type=int, default=10)
    options, results = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, options.copies):
            write_corpus(options.data, Path(folder, f"times{copies}"), copies)
            results.append(train(Path(folder, f"times{copies}")))
            print("{:,} pages: {:.0f} s of CPU, {:.1f} GB".format(*results[-1]), flush=True)
    print(
        "{:.1f} times the pages: {:.1f} times the time, {:.1f} times the memory".format(
            *(b / a for a, b in zip(*results, strict=True))
        )
    )


if __name__ == "__main__":
    main()
