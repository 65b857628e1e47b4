"""Tasks while work stands still: held so that no worker takes them, or handed back when the last worker has gone."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import sqlalchemy as sa

from misstep.infra.jobs import backlog
from misstep.infra.jobs.backlog import tasks
from misstep.infra.jobs.runner import INLINE, INLINE_CLAIM
from misstep.infra.jobs.worker import live_workers
from misstep.infra.store.database import Database
from misstep.infra.store.transaction import Tx

LOOK_SECONDS = 0.05
PAUSE_CLAIM = timedelta(seconds=45)  # longer than a restore waits for quiet; if it ends too soon, `holds` says so
_PAUSE = f"{INLINE}pause-"


class Pause:
    """Should this process die, the next pause takes its claims over, or they soon expire."""

    def __init__(self, database: Database) -> None:
        self._database, self._claimant = database, f"{_PAUSE}{uuid.uuid4()}"

    def wait(self, deadline: float) -> bool:
        """Whether the workers finished what they had in hand by this time of `time.monotonic`."""
        of_another_pause = tasks.c.claimed_by.startswith(_PAUSE) & (tasks.c.claimed_by != self._claimant)
        free = tasks.update().where(tasks.c.claimed_by.is_(None) | of_another_pause)
        while time.monotonic() < deadline:
            with self._database.write() as tx:
                tx.execute(free.values(claimed_by=self._claimant, claimed_at=tx.now - INLINE_CLAIM + PAUSE_CLAIM))
                if self.holds(tx):
                    return True
            time.sleep(LOOK_SECONDS)
        return False

    def holds(self, tx: Tx) -> bool:
        """A task that is added later is free to take, so ask again once writers are locked out."""
        return not (live_workers(tx) and tx.scalar(sa.select(sa.exists().where(tasks.c.claimed_by != self._claimant))))

    def end(self) -> None:
        with self._database.write() as tx:
            backlog.release(tx, self._claimant)


@contextmanager
def pausing(database: Database) -> Iterator[Pause]:
    pause = Pause(database)
    try:
        yield pause
    finally:
        pause.end()


def release_abandoned(tx: Tx) -> None:
    """While any worker is alive, taking over is left to it."""
    if not live_workers(tx):
        for claimant in tx.scalars(
            sa.select(tasks.c.claimed_by).where(~tasks.c.claimed_by.startswith(INLINE)).distinct()
        ):
            backlog.release(tx, claimant, forgive=True)
