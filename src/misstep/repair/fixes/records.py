"""Stored fixes, and the record of each move. Every change is made under the agent's lock."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import lock_agents
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.catalog import BUILT_IN
from misstep.repair.fixes.draft import FixDraft, Lever
from misstep.repair.fixes.prediction import Prediction
from misstep.repair.fixes.states import FixStatus, Move, MoveRefused, moves_from
from misstep.repair.fixes.tables import Verification, fix_moves, fix_runs, fixes
from misstep.repair.fixes.target import Target
from misstep.runs.loading import REFS, RunRef, as_refs
from misstep.runs.tables import runs
from misstep.wire.errors import NotFound
from misstep.wire.replay import Expectation


@dataclass(frozen=True, kw_only=True)
class FixRef:
    id: int
    agent_id: int
    behavior_id: int | None
    branch_id: int | None
    replay_id: int | None
    title: str
    target: Target
    lever: Lever
    reasons: list[str]
    draft: FixDraft
    prediction: Prediction
    status: FixStatus
    created_by: str
    created_at: datetime
    moved_at: datetime
    shipped_at: datetime | None
    agent_version: str | None
    live_since: datetime | None
    verification: Verification | None


@dataclass(frozen=True)
class Mover:
    """Who moves a fix, and what they say of it."""

    name: str
    note: str | None = None


MISSTEP = Mover(BUILT_IN)


@dataclass(frozen=True)
class FixChanged:
    """Something may now be owed: a test, a canary, a ship or a sweep."""

    fix_id: int


def get_fix(tx: Tx, fix_id: int) -> FixRef:
    if found := fixes_where(tx, fixes.c.id == fix_id):
        return found[0]
    raise NotFound(f"There is no fix {fix_id}.")


def fixes_where(tx: Tx, *conditions: sa.ColumnElement[bool]) -> list[FixRef]:
    """Newest first."""
    return [FixRef(**row._asdict()) for row in tx.all(fixes.select().where(*conditions).order_by(fixes.c.id.desc()))]


def lock_fix(tx: Tx, fix_id: int, move: Move | None = None) -> FixRef:
    """The fix as it is now, for a change. Raises `MoveRefused` if the table forbids `move`."""
    lock_agents(tx, tx.scalars(sa.select(fixes.c.agent_id).where(fixes.c.id == fix_id)))
    fix = get_fix(tx, fix_id)
    if move:
        _status_after(fix, move)
    return fix


def move_fix(tx: Tx, fix: FixRef, move: Move, by: Mover, reason: str, **changes: Any) -> FixRef:
    moved = update_fix(tx, fix, status=_status_after(fix, move), moved_at=tx.now, **changes)
    add_to_timeline(tx, moved, by, reason)
    tx.emit(FixChanged(fix.id))
    return moved


def update_fix(tx: Tx, fix: FixRef, **changes: Any) -> FixRef:
    tx.execute(fixes.update().where(fixes.c.id == fix.id).values(changes))
    return replace(fix, **changes)


def add_to_timeline(tx: Tx, fix: FixRef, by: Mover, reason: str) -> None:
    tx.add(fix_moves, fix_id=fix.id, status=fix.status, reason=reason, note=by.note, author=by.name, at=tx.now)


def predicted_runs(tx: Tx, fix_id: int, expectation: Expectation) -> list[RunRef]:
    """The run that the fix was proposed from comes first."""
    query = REFS.join(fix_runs, fix_runs.c.run_number == runs.c.number)
    query = query.where(fix_runs.c.fix_id == fix_id, fix_runs.c.expectation == expectation)
    return as_refs(tx.all(query.order_by(fix_runs.c.place)))


def _status_after(fix: FixRef, move: Move) -> FixStatus:
    if status := moves_from(fix.status, fix.draft.vehicle).get(move):
        return status
    raise MoveRefused(fix.id, fix.status, fix.draft.vehicle, move)
