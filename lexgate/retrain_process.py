"""Running `lexgate train --base` in a process of its own, for the console and for `lexgate review`."""

import os
import subprocess
import sys
from contextlib import suppress

from model.support.errors import UserError
from proxy_addon.review.retraining import Job

_TIMEOUT_SECONDS = 1800


def run_trainer(job: Job) -> None:
    options = {"--base": job.base, "--out": job.out, "--category": job.category, "--strictness": job.strictness}
    command = [sys.executable, "-P", "-m", "lexgate", "train", job.corpus, *(f"{k}={v}" for k, v in options.items())]
    with subprocess.Popen(
        list(map(str, command)), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        with suppress(OSError, AttributeError):  # At a low priority, so that filtering is not slowed.
            os.setpriority(os.PRIO_PROCESS, process.pid, 10)
        try:
            _, errors = process.communicate(timeout=_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired as error:
            process.kill()
            raise UserError(f"retraining took over {_TIMEOUT_SECONDS // 60} minutes. Check the load.") from error
    if process.returncode:
        last = (errors.splitlines() or ["the trainer was stopped. Check the free memory."])[-1]
        raise UserError(last.removeprefix("lexgate: ").replace(str(job.base), f"the {job.category} model"))
