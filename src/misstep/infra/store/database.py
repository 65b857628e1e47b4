"""Opening transactions, and telling a passing database fault from a bug."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from misstep.infra.clock import Clock
from misstep.infra.settings import Settings
from misstep.infra.store.engines import WAIT_SECONDS, open_engines
from misstep.infra.store.presence import announce
from misstep.infra.store.transaction import Reactions, Tx
from misstep.wire.errors import Unavailable

_BUSY = "The database is busy. Nothing was stored; try again."


class Database:
    def __init__(self, settings: Settings, clock: Clock, reactions: Reactions) -> None:
        self.engines = open_engines(settings)
        self._presence = None if settings.database_url else announce(settings.home)
        self.changed = threading.Event()  # set by every commit, so the worker need not poll for this process's jobs
        self._settings, self._clock, self._reactions = settings, clock, reactions
        # SQLite's own wait sleeps and retries, which starves a writer under load. Threads queue here instead.
        self._sqlite_turn = None if settings.database_url else threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with passing_faults(), self.engines.reader.connect() as connection:
            yield Tx(connection, self._clock(), self._settings, {})

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """Commits when the block ends, and rolls back if it raises."""
        with self._turn(), passing_faults(), self.engines.writer.begin() as connection:
            yield Tx(connection, self._clock(), self._settings, self._reactions)
        self.changed.set()

    def close(self) -> None:
        self.engines.dispose()
        if self._presence:
            self._presence.close()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self._sqlite_turn is None:
            yield
            return
        if not self._sqlite_turn.acquire(timeout=WAIT_SECONDS):
            raise Unavailable(_BUSY)
        try:
            yield
        finally:
            self._sqlite_turn.release()


@contextmanager
def passing_faults() -> Iterator[None]:
    """Raises them as `Unavailable`."""
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise Unavailable(_BUSY) from error
    except sa.exc.DBAPIError as error:
        if not (error.connection_invalidated or _is_passing(error)):
            raise
        cause = str(error.orig).partition("\n")[0]
        raise Unavailable(f"The database is not available ({cause}). Try again.") from error


def _is_passing(error: sa.exc.DBAPIError) -> bool:
    """A lock, a full disk, a lost connection or a deadlock. SQLite gives faulty SQL the same class."""
    faulty_sql = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR
    return isinstance(error, sa.exc.OperationalError) and not faulty_sql
