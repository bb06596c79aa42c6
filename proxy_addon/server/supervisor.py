"""Keeping several workers running, and the admin services in a process of their own.

The supervisor has no database, and no threads but those of `standard_streams`, which hold no lock that a child needs.
So it can fork safely. It keeps the last good rules and the CA, so a new worker starts at once even while the settings
file is broken or the state folder is gone. It keeps every socket, so a dead worker's waiting connections go to its
replacement.
"""

import logging
import math
import multiprocessing
import os
import signal
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from proxy_addon.server.admin_services import AdminServices
from proxy_addon.server.metrics import Samples, Status
from proxy_addon.server.standard_streams import dropped_lines, finish_writing
from proxy_addon.server.worker import DRAIN_SECONDS, LATE_SECONDS, Worker, WorkerConfig, set_startup_signal_handlers

logger = logging.getLogger("lexgate")

_TICK_SECONDS = 0.25
# A process that has not answered for this long is killed.
_HUNG_SECONDS = 30.0
_RESTART_DELAY_SECONDS = 1.0
# A process that ends this many times in a row, each within these seconds of its start, is in a crash loop.
_LOOP_ENDS, _SETTLED_SECONDS = 3, 10.0


def usable_cores() -> int:
    """Within a container's quota, if it has one. Only Linux can use more than one."""
    if sys.platform != "linux":
        return 1
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


@dataclass
class _Child:
    name: str
    listeners: list[socket.socket]
    work: Callable[[Connection], None]
    process: BaseProcess | None = None
    pipe: Connection | None = None
    started: float = -_RESTART_DELAY_SECONDS
    asked: float | None = None
    """When it was sent a message that it has not yet answered."""
    status: Status = field(default_factory=Status)
    reloads: int = 0
    early_ends: int = 0

    @property
    def is_looping(self) -> bool:
        return self.early_ends >= _LOOP_ENDS


class Supervisor:
    def __init__(self, config: WorkerConfig, ports: list[list[socket.socket]], admin: AdminServices) -> None:
        self._watcher = config.watcher
        self._workers = [
            _Child(f"Worker {number}", listeners, partial(_work, config, listeners, is_quiet=number > 1))
            for number, listeners in enumerate(ports, 1)
        ]
        self._admin = _Child("The console's process", admin.listeners, partial(_run_admin, admin))
        self._children = [*self._workers, self._admin]
        self._retired: Samples = Counter()
        self._signals: list[int] = []
        self._deadline: float | None = None

    def run(self) -> None:
        for number in _signals():
            signal.signal(number, lambda number, _: self._signals.append(number))
        try:
            while self._deadline is None or (
                time.monotonic() < self._deadline and any(w.process for w in self._workers)
            ):
                while self._signals:
                    self._pass_on(self._signals.pop(0))
                self._tick()
        finally:
            for child in self._children:
                if child.process:
                    self._reap(child)

    def _pass_on(self, number: int) -> None:
        if number != signal.SIGHUP and self._deadline is None:
            self._deadline = time.monotonic() + DRAIN_SECONDS + 5
            for worker in self._workers:
                for listener in worker.listeners:
                    listener.close()
        for child in self._children:
            if child.process and child.process.pid:
                os.kill(child.process.pid, number)

    def _tick(self) -> None:
        now = time.monotonic()
        for child in self._children:
            if child.process is None and self._deadline is None and now > child.started + _RESTART_DELAY_SECONDS:
                self._start(child)
            if (
                child.process
                and child.pipe
                and child.asked
                and now > child.asked + _HUNG_SECONDS
                and not child.pipe.poll()
            ):
                child.process.kill()
            elif child.pipe and not child.asked:
                child.asked = now
                with suppress(OSError):
                    child.pipe.send(self._status() if child is self._admin else None)
        while (left := now + _TICK_SECONDS - time.monotonic()) > 0 and not self._signals:
            pipes: dict[object, _Child] = {child.pipe: child for child in self._children if child.pipe}
            for pipe in wait([child.pipe for child in self._children if child.pipe], left):
                self._receive_status(pipes[pipe])

    def _receive_status(self, child: _Child) -> None:
        assert child.pipe
        try:
            child.status, reloads = child.pipe.recv()
        except (EOFError, OSError):
            code = self._reap(child)
            if self._deadline is None and not self._signals:
                self._retired["restarts",] += 1
                self._note_end(child, f"ended with status {code}, and is being replaced")
            return
        if time.monotonic() > child.started + _SETTLED_SECONDS:
            if child.is_looping:
                logger.warning("%s runs steadily again.", child.name)
            child.early_ends = 0
        if reloads != child.reloads:  # By now any large list is compiled, so this is quick.
            self._watcher.reload(is_quiet=True)
        child.asked, child.reloads = None, reloads

    def _note_end(self, child: _Child, what: str) -> None:
        if not child.is_looping:
            child.early_ends += 1
            again = " It keeps failing. It is tried each second, with no more lines here until it runs steadily."
            logger.error("%s %s.%s", child.name, what, again * child.is_looping)

    def _start(self, child: _Child) -> None:
        ours, theirs = multiprocessing.Pipe()

        def begin() -> None:
            ours.close()
            for other in self._children:
                for handle in () if other is child else (*other.listeners, other.pipe):
                    if handle:
                        handle.close()
            try:
                child.work(theirs)
            except Exception:
                if not child.is_looping:
                    logger.exception("%s failed. Please report this.", child.name)
                sys.exit(1)
            finally:
                finish_writing()  # A forked process skips atexit.

        process = multiprocessing.get_context("fork").Process(target=begin)
        child.started, child.reloads = time.monotonic(), self._watcher.reloads
        # A signal waits until the child has its own handlers.
        signal.pthread_sigmask(signal.SIG_BLOCK, _signals())
        try:
            process.start()
            child.process, child.pipe = process, ours
        except OSError as error:
            self._note_end(child, f"cannot be started: {error.strerror}")
        finally:
            signal.pthread_sigmask(signal.SIG_UNBLOCK, _signals())
            theirs.close()

    def _reap(self, child: _Child) -> int | None:
        process, pipe = child.process, child.pipe
        assert process and pipe
        pipe.close()
        process.join(3)
        process.kill()
        process.join()
        self._retired.update(child.status.counters)
        child.process, child.pipe, child.asked, child.status = None, None, None, Status()
        return process.exitcode

    def _status(self) -> Status:
        status = Status(self._retired.copy())
        status.counters["dropped_lines",] += dropped_lines()
        for child in self._children:
            status.counters.update(child.status.counters)
        for worker in self._workers:
            if not worker.is_looping and (not worker.asked or time.monotonic() < worker.asked + LATE_SECONDS):
                status.gauges.update(worker.status.gauges)
        status.gauges["workers_failing",] = len(self._workers) - status.gauges["workers",]
        return status


def _signals() -> tuple[int, ...]:
    return signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def _work(config: WorkerConfig, listeners: list[socket.socket], supervisor: Connection, *, is_quiet: bool) -> None:
    set_startup_signal_handlers(config.watcher)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _signals())
    with config.watcher.watching(is_quiet=is_quiet):
        Worker(config, listeners).run(supervisor)


def _run_admin(admin: AdminServices, supervisor: Connection) -> None:
    """It ends when the supervisor hangs up, so that the health check answers while the workers drain."""
    status, heard, watcher = Status(), time.monotonic(), admin.config.watcher

    def current() -> Status:
        """While the supervisor is stuck, nothing is known of the workers."""
        return status if time.monotonic() < heard + 2 * LATE_SECONDS else Status(status.counters)

    for number in _signals():
        signal.signal(number, lambda number, _: watcher.request_reload() if number == signal.SIGHUP else None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _signals())
    with watcher.watching(is_quiet=True), admin.open(current), suppress(EOFError, OSError):
        while True:
            status, heard = supervisor.recv(), time.monotonic()
            supervisor.send((Status(Counter({("dropped_lines",): dropped_lines()})), 0))
