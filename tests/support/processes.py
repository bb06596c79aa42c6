"""What Linux tells of the processes that a test has started."""

import os
from contextlib import suppress
from pathlib import Path


def children(proxy):
    """In the order of their start: the workers, then the console's process. A lone worker's are its trainers."""
    found = []
    for task in Path(f"/proc/{proxy.process.pid}/task").iterdir():
        with suppress(OSError):  # The thread has ended.
            found += map(int, (task / "children").read_text().split())
    return found


def is_running(pid):
    try:
        return _stat(pid)[0] != "Z"
    except OSError:
        return False


def cpu_seconds(pid):
    return sum(map(int, _stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def _stat(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
