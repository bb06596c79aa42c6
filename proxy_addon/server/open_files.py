"""The limit on a process's open files, which every connection counts against."""

import os
import sys
from contextlib import suppress

if sys.platform != "win32":
    import resource

# A browser keeps some dozens of connections open, and each takes two files.
_LOW_LIMIT = 4096
# New clients leave this share of the files to the open connections, which need origins, and to the journal.
_RESERVED_SHARE = 1 / 8
HOW_TO_RAISE = "Raise the hard limit to 65536: LimitNOFILE in systemd, --ulimit nofile in Docker, or ulimit -n as root."


def raise_limit() -> str | None:
    """Gives a warning if it stays low."""
    if sys.platform == "win32":
        return None
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (65536 if not 0 < hard <= 1 << 30 else min(hard, 1 << 20), hard))
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    warning = f"Each worker may have only {limit:,} open files, which a few dozen browsers use up. {HOW_TO_RAISE}"
    return warning if limit < _LOW_LIMIT else None


def has_room_for_a_client() -> bool:
    if sys.platform == "win32":
        return True
    try:
        # A new descriptor gets the lowest free number, so at least that many are in use.
        os.close(lowest := os.dup(1))
    except OSError:
        return False
    return lowest < resource.getrlimit(resource.RLIMIT_NOFILE)[0] * (1 - _RESERVED_SHARE)
