"""Running experiments in parallel, keeping each result on disk so that an interrupted run resumes."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from joblib import Parallel, delayed

import model.estimators
from model.support.files import write_atomically


class Job(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    inputs: tuple[Path, ...] = ()
    """The files that its result depends on."""


def run_jobs(jobs: Sequence[Job], folder: Path, progress: Callable[[], None]) -> list[Any]:
    """Each job's result, which must be JSON. A kept result is used only if its inputs and the code are unchanged."""
    paths = [folder / f"{_key(job)}.json" for job in jobs]
    results = []
    for result in Parallel(-1, return_as="generator")(delayed(_run)(*pair) for pair in zip(jobs, paths, strict=True)):
        results.append(result)
        progress()
    return results


def _run(job: Job, path: Path) -> Any:
    with suppress(OSError, ValueError):
        return json.loads(path.read_text())
    text = json.dumps(job.function(*job.arguments))
    write_atomically(path, text.encode())
    return json.loads(text)


def _key(job: Job) -> str:
    code = [Path(job.function.__code__.co_filename), *sorted(Path(model.estimators.__file__).parent.glob("*.py"))]
    parts = [job.function.__name__, repr(job.arguments), *map(_digest, [*job.inputs, *code])]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:24]


@cache
def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
