"""Child processes for heavy pure work, so that it never holds the interpreter while a request waits."""

import gc
import importlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar

from misstep.infra.logs import start_logging
from misstep.infra.settings import LogSettings

Item = TypeVar("Item")
Output = TypeVar("Output")

WORTH_A_CHILD = 16  # items; fewer are done sooner than a child starts
CROWD_SECONDS = 0.5  # items that are announced within this time will be worked on together
IDLE_SECONDS = 10  # after which the children go, and their memory with them
NICENESS = 10  # taking runs in and answering pages come first


class Processes:
    """Starts its children when there is a crowd of work. With a `count` of 0, all work is done in place."""

    def __init__(self, count: int = 0, preload: Sequence[str] = ()) -> None:
        """`preload` names the modules that a child imports as it starts."""
        self.count, self._preload = count, preload
        self._lock = threading.Lock()
        self._pool: ProcessPoolExecutor | None = None
        self._users = 0
        self._last_used = 0.0
        self._expected = (0.0, 0)  # since when, and how many items

    def map(self, function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
        """`function` must be importable, from a module that does not load the database."""
        pool = self._borrow(crowded=len(items) >= WORTH_A_CHILD)
        if pool is None:
            return [function(item) for item in items]
        try:
            return list(pool.map(function, items, chunksize=max(1, -(-len(items) // self.count))))
        except BrokenExecutor:
            self.close()
            raise
        finally:
            with self._lock:
                self._users -= 1

    def expect(self, items: int) -> None:
        """This much work is about to come due, so the children may as well start while it waits."""
        with self._lock:
            now = time.monotonic()
            since, expected = self._expected if now - self._expected[0] < CROWD_SECONDS else (now, 0)
            self._expected = (since, expected + items)
            if expected + items >= WORTH_A_CHILD and self.count:
                self._start()

    def close_if_idle(self) -> None:
        with self._lock:
            if not self._users and time.monotonic() - self._last_used > IDLE_SECONDS:
                self._shut_down()

    def close(self) -> None:
        with self._lock:
            self._shut_down()

    def _shut_down(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False)
            self._pool = None

    def _borrow(self, *, crowded: bool) -> ProcessPoolExecutor | None:
        with self._lock:
            if crowded and self.count:
                self._start()
            self._users += self._pool is not None
            return self._pool

    def _start(self) -> None:
        self._last_used = time.monotonic()
        if self._pool is None:
            spawn = multiprocessing.get_context("spawn")  # a fork would copy other threads' held locks
            self._pool = ProcessPoolExecutor(self.count, spawn, _become_a_child, (self._preload,))
            for _ in range(self.count):
                self._pool.submit(int)  # the pool starts a child only for a task


def _become_a_child(preload: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    start_logging(LogSettings.from_environment())  # it shares its parent's stderr
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    for module in preload:
        importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(20_000)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
