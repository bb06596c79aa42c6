"""Starting the programs under test, and reading what they use."""

import atexit
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

LEXGATE = sys.executable, "-m", "lexgate"


def free_port() -> int:
    """A loopback port that refuses connections until a server with SO_REUSEADDR listens on it.

    On Linux it stays bound, or the kernel could give it to another program while the server starts.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = int(holder.getsockname()[1])
    if sys.platform == "linux":
        atexit.register(holder.close)
    else:  # Elsewhere the server could not bind it too.
        holder.close()
    return port


@contextmanager
def listening(command: Sequence[object], port: int, log: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """Run `command` for as long as the block lasts, entering it once `port` answers."""
    with log.open("wb") as output:
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=output)
    try:
        for _ in range(600):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
                break
            if process.poll() is not None:
                sys.exit(f"{command[0]} did not start:\n{log.read_text(errors='replace')}")
            time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(3)
        process.kill()
        process.wait()


def lexgate_run(port: int, folder: Path, *options: object, program: Sequence[object] = LEXGATE) -> list[object]:
    return [*program, "run", "--listen", f"127.0.0.1:{port}", "--state-dir", folder, *options]


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def proportional_megabytes(pid: int) -> float:
    """Of a process and its descendants, with what they share counted once."""
    sizes = (re.findall(r"Pss:\s*(\d+)", Path(f"/proc/{one}/smaps_rollup").read_text()) or [0] for one in _family(pid))
    return sum(int(found[0]) for found in sizes) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    """CPU time of a process and its living descendants."""
    fields = (Path(f"/proc/{one}/stat").read_text().rpartition(")")[2].split() for one in _family(pid))
    return sum(int(own[11]) + int(own[12]) for own in fields) / os.sysconf("SC_CLK_TCK")


@contextmanager
def metered(pid: int, units: int, rounds: list[float]) -> Iterator[None]:
    """Add to `rounds` the milliseconds of CPU that each unit of a load takes."""
    before = cpu_seconds(pid)
    yield
    time.sleep(0.5)  # The journal's last batch counts too.
    rounds.append(1000 * (cpu_seconds(pid) - before) / units)


def open_sockets(pid: int) -> set[str]:
    """Those of a process and its descendants. Descriptors are read, as the kernel's tables omit a reset socket."""
    targets = set()
    for one in _family(pid):
        for descriptor in Path(f"/proc/{one}/fd").iterdir():
            with suppress(FileNotFoundError):
                targets.add(str(descriptor.readlink()))
    return {target for target in targets if target.startswith("socket:")}


def set_cores(pid: int, cores: set[int]) -> None:
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(task.name), cores)


def _family(pid: int) -> list[int]:
    children = [child for task in Path(f"/proc/{pid}/task").iterdir() for child in _children(task)]
    return [pid, *(member for child in children for member in _family(child))]


def _children(task: Path) -> list[int]:
    try:
        return [int(child) for child in (task / "children").read_text().split()]
    except OSError:
        return []
