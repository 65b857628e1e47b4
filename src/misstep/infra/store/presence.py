"""Knowing whether any process has the SQLite database open, even one too damaged to ask.

The lock is that of an empty SQLite file: it works on every platform, and goes with its process.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from misstep.infra.store.engines import WAIT_SECONDS
from misstep.wire.errors import Unavailable

LOCK_FILE = "in-use.lock"


def announce(home: Path) -> sqlite3.Connection:
    """Say that the database is in use, until the result is closed."""
    try:
        lock = _open(home, WAIT_SECONDS)
        lock.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise Unavailable("A backup is being restored. Try again when that is done.") from error
        raise Unavailable(f"Cannot use {home / LOCK_FILE} ({error}). Check who owns the data folder.") from error
    return lock


@contextmanager
def alone(home: Path) -> Iterator[bool]:
    """Yields whether no process uses the database. If so, none can start to until the block ends."""
    with closing(_open(home, 0)) as lock:
        yield _take(lock)


def _take(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        return False
    return True


def _open(home: Path, wait_seconds: float) -> sqlite3.Connection:
    return sqlite3.connect(home / LOCK_FILE, timeout=wait_seconds, isolation_level=None, check_same_thread=False)
