"""Opening transactions."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from misstep.infra.clock import Clock
from misstep.infra.settings import Settings
from misstep.infra.store.engines import WAIT_SECONDS, open_engines
from misstep.infra.store.faults import BUSY, explaining_faults
from misstep.infra.store.presence import announce
from misstep.infra.store.transaction import Reactions, Tx
from misstep.wire.errors import Unavailable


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
        with explaining_faults(), self.engines.reader.connect() as connection:
            yield Tx(connection, self._clock(), self._settings, {})

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """Commits when the block ends, and rolls back if it raises."""
        with self._turn(), explaining_faults(), self.engines.writer.begin() as connection:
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
            raise Unavailable(BUSY)
        try:
            yield
        finally:
            self._sqlite_turn.release()
