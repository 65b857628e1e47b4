"""Deleting what is older than the installation keeps."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.store.preferences import Preference
from misstep.infra.store.transaction import Tx
from misstep.monitor.health import retention as reports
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
    """The periods are read again for each batch, so lengthening one stops a sweep that has begun."""
    for expire_some in (_expire_runs, _expire_reports):
        deleted = RUNS_AT_ONCE
        while deleted == RUNS_AT_ONCE:
            with installation.write() as tx:
                deleted = expire_some(tx, RETENTION.get(tx))


def _expire_runs(tx: Tx, retention: Retention) -> int:
    if retention.run_days is None:
        return 0
    old = runs.c.arrived_at < tx.now - timedelta(days=retention.run_days)
    return delete_runs(
        tx, as_refs(tx.all(REFS.where(old, _unpinned()).order_by(runs.c.arrived_at).limit(RUNS_AT_ONCE)))
    )


def _expire_reports(tx: Tx, retention: Retention) -> int:
    return reports.delete_older_than(tx, tx.now - timedelta(days=retention.report_days), RUNS_AT_ONCE)


EXPIRE = Job(name="expire", run=_expire, every=timedelta(hours=1))
