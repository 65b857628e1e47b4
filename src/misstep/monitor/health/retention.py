"""Deleting reports: those that are too old, and those that were made from a deleted run."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import lock_agents
from misstep.infra.store.transaction import Tx, chunks
from misstep.monitor.health.tables import report_bodies, report_runs, session_reports
from misstep.monitor.health.upkeep import wake
from misstep.runs.deleting import RunsGoing

_reports = session_reports.c


def delete_older_than(tx: Tx, moment: datetime, limit: int) -> int:
    """Delete up to `limit` reports from before `moment`, and say how many. None is made again unless someone asks."""
    is_old = _reports.kept_since < moment
    old = tx.all(sa.select(_reports.id, _reports.agent_id).where(is_old).order_by(_reports.kept_since).limit(limit))
    lock_agents(tx, (row.agent_id for row in old))
    ids = tx.scalars(sa.select(_reports.id).where(is_old, _reports.id.in_([row.id for row in old])))
    _erase(tx, ids, expired_at=tx.now, kept_since=None, rule_set_version=None, due_at=None)
    return len(ids)


def before_deleting(tx: Tx, event: RunsGoing) -> None:
    forget_runs(tx, event.agent_id, event.numbers)


def forget_runs(tx: Tx, agent_id: int, run_numbers: Sequence[int]) -> None:
    """Erase the reports that were made from these runs, before or after the runs go. The turns left get new ones."""
    lock_agents(tx, [agent_id])
    for chunk in chunks(run_numbers):
        gone = report_runs.delete().where(report_runs.c.run_number.in_(chunk))
        ids = sorted(set(tx.scalars(gone.returning(report_runs.c.report_id))))
        has_runs = sa.exists().where(report_runs.c.report_id == _reports.id)
        tx.execute(session_reports.delete().where(_reports.id.in_(ids), ~has_runs))
        _erase(tx, ids, due_at=tx.now)
    wake(tx, [agent_id])


def _erase(tx: Tx, ids: Sequence[int], **columns: Any) -> None:
    tx.execute(report_bodies.delete().where(report_bodies.c.report_id.in_(ids)))
    blank = dict.fromkeys(("health_score", "patterns", "signature", "made_at"))
    tx.execute(session_reports.update().where(_reports.id.in_(ids)).values(blank | columns))
