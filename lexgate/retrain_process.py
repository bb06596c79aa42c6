"""Retraining in a process of its own, for the console and for `lexgate review`.

The pages go to it through a pipe, so that no kill can leave their text on the disk.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from model.support.errors import UserError
from proxy_addon.i18n.messages import msg

if TYPE_CHECKING:
    from proxy_addon.review.retraining import Job

_TIMEOUT_SECONDS = 1800


def run_trainer(job: "Job") -> None:
    for_labels = list(job.label_strictness.items())
    order = json.dumps([str(job.base), str(job.out), job.category, job.strictness, for_labels, job.records])
    command, (theirs, ours) = [sys.executable, "-P", "-m", __name__], os.pipe()
    # The pipe stays open to the end: its closing tells the trainer that this process has died.
    with open(ours, "wb", buffering=0) as pipe:  # noqa: PTH123
        try:
            process = subprocess.Popen(
                command, stdin=theirs, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            )
        finally:
            os.close(theirs)
        with process:
            with suppress(OSError, AttributeError):  # At a low priority, so that filtering is not slowed.
                os.setpriority(os.PRIO_PROCESS, process.pid, 10)
            try:
                with suppress(BrokenPipeError):  # Its status says why.
                    unsent = memoryview(f"{order}\n".encode())
                    while unsent:
                        unsent = unsent[pipe.write(unsent) :]
                _, errors = process.communicate(timeout=_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired as error:
                fault = msg("retraining took over {n} minutes. Check the load.", n=_TIMEOUT_SECONDS // 60)
                raise UserError(fault) from error
            finally:
                process.kill()
    if process.returncode:
        if not errors.strip():
            raise UserError(msg("the trainer was stopped. Check the free memory."))
        raise UserError(errors.splitlines()[-1].replace(str(job.base), f"the {job.category} model"))


def _train() -> None:
    base, out, category, strictness, for_labels, lines = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_end_with_the_parent, args=[Path(out).parent], daemon=True).start()
    from training.corpora.records import RecordParser
    from training.pipeline.jobs import fine_tune_model

    parser = RecordParser((category,))
    records = (parser.record(json.loads(line), Path("labels"), number) for number, line in enumerate(lines, 1))
    try:
        fine_tune_model(
            records,
            base,
            category,
            strictness,
            Path(out),
            credit="",
            progress=lambda _: nullcontext(lambda: None),
            label_strictness=dict(for_labels),
        )
    except UserError as error:
        sys.exit(str(error))


def _end_with_the_parent(folder: Path) -> None:
    """Nobody would take the new model, which has words of the pages."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    _train()
