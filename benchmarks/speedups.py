"""What each patch and each compiled twin that exists only for speed saves. One that saves under 5% should go."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import peers
from benchmarks.curl import Curl
from benchmarks.data import DEFAULT_DATA
from benchmarks.proxies import side_by_side
from benchmarks.trial import PLAIN, VIDEO, VIEW, Trial
from benchmarks.web_site import served_site
from proxy_addon.mitm import patches

LOADS = VIEW, VIDEO, PLAIN
_VIEWS = 10
SERVING_TWINS = "model.text._loops", "model._tally"
TRAINING_TWIN = "training.fit._windows"
_WITHOUT = """
import sys
name = sys.argv.pop(1)
sys.modules[name] = None  # Importing a twin of this name now fails, as it does where there was no compiler.
from proxy_addon.mitm import patches
patches.FOR_SPEED = [patch for patch in patches.FOR_SPEED if patch.name != name]
from lexgate.cli import main
main()
"""


def without(name: str) -> list[object]:
    """The command that stands for `lexgate`, with one patch or twin left out."""
    return [sys.executable, "-c", _WITHOUT, name]


def saving(with_it: list[float], without_it: list[float]) -> str:
    """The median share of CPU time saved in a round, and the range."""
    shares = [100 * (1 - one / other) for one, other in zip(with_it, without_it, strict=True)]
    return f"{statistics.median(shares):.1f}% ({min(shares):.0f} to {max(shares):.0f})"


def serving(data: Path, rounds: int) -> None:
    # The row for "nothing" shows the noise.
    names = [*(patch.name for patch in patches.FOR_SPEED), *SERVING_TWINS, "nothing"]
    with served_site(data) as (site, origin, folder), ExitStack() as stack:
        settings = peers.school_preset()
        proxies = [
            stack.enter_context(peers.lexgate(folder / name, origin, name, program=without(name), settings=settings))
            for name in ("everything in", *names)
        ]
        whole, *others = trials = [Trial(Curl(site, proxy, origin.http2), origin.plain) for proxy in proxies]
        for trial in trials:
            trial.check()
        for _ in range(rounds):
            for load in LOADS:
                side_by_side(proxies, [partial(trial.run, load, site.pages[:_VIEWS]) for trial in trials])
    print("| CPU saved by |", " | ".join(LOADS), "|\n" + "|---" * (1 + len(LOADS)) + "|")
    for name, trial in zip(names, others, strict=True):
        print(f"| `{name}` |", " | ".join(saving(whole.cpu[load], trial.cpu[load]) for load in LOADS), "|")


def training(data: Path) -> None:
    corpora = [data / "pages" / f"{name}.jsonl.gz" for name in ("gun_violence_news", "bbc_news")]
    alone, seconds = os.environ | {"JOBLIB_MULTIPROCESSING": "0", "OMP_NUM_THREADS": "1"}, []
    with tempfile.TemporaryDirectory() as folder:
        for name in ("nothing", TRAINING_TWIN):
            command = [*without(name), "train", *corpora, "--category", "violence", "--out", Path(folder, "m.json")]
            before = os.times().children_user
            subprocess.run(list(map(str, command)), check=True, capture_output=True, env=alone)
            seconds.append(os.times().children_user - before)
    print(f"\n`{TRAINING_TWIN}` saves {1 - seconds[0] / seconds[1]:.0%} of the CPU time of `lexgate train`.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DEFAULT_DATA)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    serving(options.data, options.rounds)
    training(options.data)


if __name__ == "__main__":
    main()
