"""Standard output and standard error that never make a process wait, whatever becomes of their reader.

A thread does the writing. `O_NONBLOCK` would not do: it also changes the terminal or the pipe for every other program.
"""

import atexit
import io
import logging
import os
import queue
import select
import sys
import threading
import time
from typing import Any, TextIO

logger = logging.getLogger("lexgate")

_MAX_WAITING_BYTES = 1 << 18
_EXIT_SECONDS = 2.0


class _DroppingWriter(io.RawIOBase):
    """Once its queue is full, it drops lines until the reader has caught up, so that the output has one gap."""

    def __init__(self, descriptor: int, name: str) -> None:
        self._descriptor = descriptor
        self.name = name
        self.start()

    def start(self) -> None:
        """Also after a fork, which takes no thread along. What waited then is the parent's to write."""
        self._queue = queue.SimpleQueue[bytes]()
        # No lock guards these, since a signal handler may log. Only the thread changes the second of each pair.
        self._accepted, self._handled = 0, 0
        self._refused, self._failed = 0, 0
        self._is_full = False
        threading.Thread(target=self._run, name=self.name, daemon=True).start()

    @property
    def waiting(self) -> int:
        return self._accepted - self._handled

    @property
    def dropped(self) -> int:
        return self._refused + self._failed

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        lines = bytes(data)
        self._is_full = self.waiting > (0 if self._is_full else _MAX_WAITING_BYTES)
        if self._is_full:
            self._refused += lines.count(b"\n")
        else:
            self._accepted += len(lines)
            self._queue.put(lines)
        return len(lines)

    def _run(self) -> None:
        reported = 0
        while True:
            lines = self._queue.get()
            unwritten = self._write_out(lines)
            self._failed += unwritten.count(b"\n")
            self._handled += len(lines)
            if not unwritten and not self.waiting and (missed := self.dropped - reported):
                reported += missed
                logger.warning("%d lines were dropped while %s took none.", missed, self.name)

    def _write_out(self, lines: bytes) -> bytes:
        """Gives what a closed pipe or a full disk did not take."""
        while lines:
            try:
                lines = lines[os.write(self._descriptor, lines) :]
            except BlockingIOError:  # Whoever started Lexgate left it non-blocking.
                select.select([], [self._descriptor], [])
            except OSError:
                break
        return lines


_writers: list[_DroppingWriter] = []


def never_wait_for_readers() -> None:
    """Replace `sys.stdout` and `sys.stderr`, in this process and those that it forks."""
    sys.stdout, sys.stderr = _wrap(sys.stdout, "standard output"), _wrap(sys.stderr, "standard error")
    atexit.register(finish_writing)


def dropped_lines() -> int:
    """In this process."""
    return sum(writer.dropped for writer in _writers)


def finish_writing() -> None:
    """Before a process ends, give the readers a moment to take its last lines."""
    deadline = time.monotonic() + _EXIT_SECONDS
    while any(writer.waiting for writer in _writers) and time.monotonic() < deadline:
        time.sleep(0.005)


def _wrap(stream: TextIO, name: str) -> TextIO:
    _writers.append(writer := _DroppingWriter(stream.fileno(), name))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=writer.start)
    return io.TextIOWrapper(writer, stream.encoding, stream.errors, line_buffering=True)
