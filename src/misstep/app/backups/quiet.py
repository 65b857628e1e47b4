"""Replacing the data under running workers."""

import time
from collections.abc import Callable
from contextlib import suppress

from misstep.infra.jobs.backlog import tasks
from misstep.infra.jobs.pausing import pausing
from misstep.infra.jobs.worker import workers
from misstep.infra.spend import reservations
from misstep.infra.store.database import Database
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import Conflict

QUIET_SECONDS = 30  # for the work in hand, which may be waiting for a model


class _Disturbed(Exception):
    """A worker took a task before writers were locked out."""


def when_quiet(database: Database, replace: Callable[[Callable[[Tx], None]], None]) -> None:
    """Work that began on the old data must not end on the new.

    `replace` locks writers out, and then calls the function that it is given, which may send it round again.
    """
    deadline = time.monotonic() + QUIET_SECONDS
    with pausing(database) as pause:

        def insist(tx: Tx) -> None:
            if not pause.holds(tx):
                raise _Disturbed

        while pause.wait(deadline):
            with suppress(_Disturbed):
                return replace(insist)
    raise Conflict(
        f"Background work was still in hand after {QUIET_SECONDS} seconds. "
        "Try again, or stop the servers and workers first. Nothing was changed."
    )


def forget_processes(tx: Tx) -> None:
    """What they had in hand when the backup was made is owed again."""
    tx.execute(tasks.update().where(tasks.c.claimed_by.is_not(None)).values(claimed_by=None, claimed_at=None))
    tx.execute(workers.delete())
    tx.execute(reservations.delete())
