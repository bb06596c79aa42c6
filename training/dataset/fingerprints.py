"""Which pages a model has seen, as hashes in its file, so that an evaluation can tell that it is not a fair one."""

import base64
import binascii
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from training.dataset.documents import Document

_KEY = "fingerprints"
_MAX_BYTES = 32 << 20


def with_fingerprints(training: dict[str, Any], pages: Iterable[Document]) -> dict[str, Any]:
    """A model's `training` with these pages added. The sorted hashes are kept as their gaps, which compress."""
    hashes = np.array(sorted(fingerprints_in(training).union(page.fingerprint for page in pages)), np.int64)
    gaps = np.diff(hashes, prepend=0).astype("<u4").view(np.uint8).reshape(-1, 4)
    return training | {_KEY: base64.b64encode(zlib.compress(gaps.T.tobytes())).decode()}


def fingerprints_in(training: dict[str, Any]) -> frozenset[int]:
    """None, if they were removed or damaged, or the model is older than they are."""
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(str(training.get(_KEY, ""))), _MAX_BYTES)
        gaps = np.frombuffer(data, np.uint8).reshape(4, -1).T.copy().view("<u4")
    except (binascii.Error, zlib.error, ValueError):
        return frozenset()
    return frozenset(np.cumsum(gaps, dtype=np.int64).tolist())
