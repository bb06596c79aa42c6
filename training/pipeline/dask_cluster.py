"""Sending joblib's work to a Dask cluster."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version

from joblib import parallel_config

from model.support.errors import UserError

_SECONDS = 10


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    """With no scheduler, the work stays on this computer's cores."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError('--scheduler: Dask is not installed. In a clone, run: pip install ".[dask]"') from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(scheduler, timeout=_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        fix = "Give a running scheduler, as tcp://HOST:8786."
        raise UserError(f"--scheduler: no answer from {scheduler!r}. {fix}") from error
    with client:
        try:
            client.wait_for_workers(1, _SECONDS)
        except TimeoutError as error:
            raise UserError(
                f"--scheduler: {scheduler} has no workers. Start some with: dask worker {scheduler}"
            ) from error

        def release() -> str | None:  # A nested function is pickled by value, so it runs without Lexgate.
            try:
                return version("lexgate")
            except PackageNotFoundError:
                return None

        for worker, theirs in client.run(release).items():
            if theirs != release():
                raise UserError(
                    f"--scheduler: {worker} has Lexgate {theirs or 'not at all'}. Install {release()} there."
                )
        with parallel_config(backend="dask"):
            yield
