"""Deleting what is older than the installation keeps."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.store.preferences import Preference
from misstep.infra.store.transaction import Tx
from misstep.repair.fixes import sparing
from misstep.repair.suites import catalog as suites
from misstep.runs.deleting import delete_runs
from misstep.runs.loading import REFS, as_refs
from misstep.runs.tables import runs
from misstep.wire.shapes import Request, Shape

LONGEST_DAYS = 36_500
RUNS_AT_ONCE = 200  # in one transaction, so that runs which arrive meanwhile wait only a moment for the writer


class Retention(Request):
    run_days: int | None = Field(
        None, ge=1, le=LONGEST_DAYS, description="Days for which a run is kept after it arrived. Null: for ever."
    )
    report_days: int = Field(90, ge=1, le=LONGEST_DAYS, description="Days for which a session's report is kept.")


class Expiring(Shape):
    runs: int = Field(description="Runs that are past the period now, and would be deleted.")
    spared: int = Field(description="Runs past it that a suite or an open fix pins.")


RETENTION = Preference("retention", Retention)


def expiring(tx: Tx, run_days: int) -> Expiring:
    old = runs.c.arrived_at < tx.now - timedelta(days=run_days)
    going = tx.count(runs, old, _unpinned())
    return Expiring(runs=going, spared=tx.count(runs, old) - going)


def _unpinned() -> sa.ColumnElement[bool]:
    return runs.c.number.not_in(sa.union(suites.PINNED_RUNS, *sparing.PINNED_RUNS))


def _expire(installation: Installation, _batch: Sequence[Task]) -> None:
    """The period is read again for each batch, so lengthening it stops a sweep that has begun."""
    while True:
        with installation.write() as tx:
            days = RETENTION.get(tx).run_days
            if days is None or _expire_runs(tx, tx.now - timedelta(days=days)) < RUNS_AT_ONCE:
                break


def _expire_runs(tx: Tx, before: datetime) -> int:
    oldest = REFS.where(runs.c.arrived_at < before, _unpinned()).order_by(runs.c.arrived_at).limit(RUNS_AT_ONCE)
    return delete_runs(tx, as_refs(tx.all(oldest)))


EXPIRE = Job(name="expire", run=_expire, every=timedelta(hours=1))
