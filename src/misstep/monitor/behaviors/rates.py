"""How often a behavior occurs, among the runs in which it could have been seen."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.transaction import Tx
from misstep.judging.grading.tables import current_verdicts, graded_runs
from misstep.monitor.behaviors.catalog import BehaviorRef
from misstep.monitor.behaviors.tables import behavior_runs, behaviors
from misstep.wire.vocabulary import Engine, Result, Traffic


@dataclass(frozen=True, kw_only=True)
class Period:
    """By when runs started."""

    since: datetime
    until: datetime | None = None  # not included. None: no end, so an agent whose clock runs ahead still counts

    def holds(self, started_at: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        return sa.and_(started_at >= self.since, sa.true() if self.until is None else started_at < self.until)


@dataclass(frozen=True, kw_only=True)
class Basis:
    """The runs that a behavior's share is taken of."""

    agent_id: int
    model_judges: frozenset[int]  # where only a model finds it: the runs that a model read for these. Else all graded

    def runs(self, period: Period) -> sa.Subquery:
        """With the columns `run_number` and `started_at`."""
        if not self.model_judges:
            graded = graded_runs.c
            live = (graded.agent_id == self.agent_id, graded.traffic == Traffic.LIVE, graded.result != Result.ERROR)
            return (
                sa.select(graded.run_number, graded.started_at).where(*live, period.holds(graded.started_at)).subquery()
            )
        current = current_verdicts.c
        read = sa.select(current.run_number, current.started_at).where(
            current.judge_id.in_(self.model_judges),
            current.model_result.is_not(None),
            current.model_result != Result.ERROR,
            current.traffic == Traffic.LIVE,
            period.holds(current.started_at),
        )
        return read.distinct().subquery()


def basis_from(agent_id: int, finders: Collection[tuple[int | None, Engine | None]]) -> Basis:
    """`finders` are the judges and engines that found the behavior's runs."""
    by_check = any(engine is Engine.CHECK for _, engine in finders)
    model_judges = frozenset(judge_id for judge_id, _ in finders if judge_id and not by_check)
    return Basis(agent_id=agent_id, model_judges=model_judges)


def basis_of(tx: Tx, behavior: BehaviorRef) -> Basis:
    finders = sa.select(behavior_runs.c.judge_id, behavior_runs.c.engine).distinct()
    rows = tx.all(finders.where(behavior_runs.c.behavior_id == behavior.id))
    return basis_from(behavior.agent_id, [(row.judge_id, row.engine) for row in rows])


def is_member(behavior_id: int, run_number: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    """The condition on which to join `behavior_runs`."""
    return (behavior_runs.c.behavior_id == behavior_id) & (behavior_runs.c.run_number == run_number)


def runs_of_behavior(behavior_id: int) -> sa.Select[int]:
    """The id of a merged behavior gives the runs of the one that stayed, so saved filters and links keep working."""
    surviving = sa.select(sa.func.coalesce(behaviors.c.merged_into, behaviors.c.id)).where(
        behaviors.c.id == behavior_id
    )
    return sa.select(behavior_runs.c.run_number).where(behavior_runs.c.behavior_id == surviving.scalar_subquery())


def runs_in(tx: Tx, behavior_id: int, period: Period) -> list[int]:
    member = behavior_runs.c
    return tx.scalars(
        sa.select(member.run_number).where(member.behavior_id == behavior_id, period.holds(member.started_at))
    )
