"""How often a behavior occurs, among the runs in which it could have been seen."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.columns import Time
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.tables import current_verdicts, graded_runs
from misstep.monitor.behaviors.catalog import BehaviorRef
from misstep.monitor.behaviors.tables import behavior_runs, behaviors
from misstep.runs.tables import runs
from misstep.wire.vocabulary import Engine, Result, Traffic

_A_DAY = sa.literal_column("86400000000", sa.BigInteger)  # in microseconds, as times are stored
_STARTED = sa.type_coerce(runs.c.started_at, sa.BigInteger)
DAY_OF_RUN = _STARTED // _A_DAY
_ERROR = sa.literal_column("'error'", sa.Text)  # spelled as in the partial index, so that no row is tested again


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
        row, graded = self._source()
        query = sa.select(row.run_number, row.started_at).where(graded, period.holds(row.started_at))
        return (query.distinct() if len(self.model_judges) > 1 else query).subquery()

    def holds(self, run_number: sa.ColumnElement[Any], period: Period) -> sa.ColumnElement[bool]:
        row, graded = self._source()
        return sa.exists().where(row.run_number == run_number, graded, period.holds(row.started_at))

    def count_on(self, day: sa.ColumnElement[int], period: Period) -> sa.ScalarSelect[int]:
        """The period's runs on one day. They are one range of an index, which needs no sorting as GROUP BY does."""
        row, graded = self._source()
        since, until = day * _A_DAY, (day + 1) * _A_DAY
        # The period narrows the day's own bounds. Given two bounds on a side, SQLite might seek by the wider.
        since = sa.case((since < (start := sa.literal(period.since, Time)), start), else_=since)
        if period.until:
            until = sa.case((until > (end := sa.literal(period.until, Time)), end), else_=until)
        counted = sa.func.count(row.run_number.distinct()) if len(self.model_judges) > 1 else sa.func.count()
        return sa.select(counted).where(graded, row.started_at >= since, row.started_at < until).scalar_subquery()

    def _source(self) -> tuple[sa.ColumnCollection[str, Any], sa.ColumnElement[bool]]:
        row = (current_verdicts if self.model_judges else graded_runs).alias().c
        if self.model_judges:
            graded = row.judge_id.in_(self.model_judges) & row.model_result.is_not(None)
            graded &= row.model_result != Result.ERROR
        else:
            graded = (row.agent_id == self.agent_id) & (row.result != _ERROR)
        return row, graded & (row.traffic == Traffic.LIVE)


def day_of(moment: sa.ColumnElement[Any]) -> sa.Label[int]:
    """As `day_number` gives it."""
    return (sa.type_coerce(moment, sa.BigInteger) // _A_DAY).label("day")


def days_with_runs(agent_id: int, period: Period) -> sa.CTE:
    """Found by stepping from each day's first run to the next day's, so a long and empty period costs nothing."""
    live = sa.select(DAY_OF_RUN).where(runs.c.agent_id == agent_id, runs.c.traffic == Traffic.LIVE)
    first = (
        (live.where(runs.c.started_at < period.until) if period.until else live).order_by(runs.c.started_at).limit(1)
    )
    start = first.where(runs.c.started_at >= period.since).scalar_subquery()
    days = sa.select(start.label("day")).cte("days", recursive=True)
    following = first.where((days.c.day + 1) * _A_DAY <= _STARTED).scalar_subquery()
    return days.union_all(sa.select(following).where(days.c.day.is_not(None)))


def basis_from(agent_id: int, finders: Collection[tuple[int | None, Engine | None]]) -> Basis:
    """`finders` are the judges and engines that found the behavior's runs."""
    by_check = any(engine is Engine.CHECK for _, engine in finders)
    model_judges = frozenset(judge_id for judge_id, _ in finders if judge_id and not by_check)
    return Basis(agent_id=agent_id, model_judges=model_judges)


def basis_of(tx: Tx, behavior: BehaviorRef) -> Basis:
    finders = sa.select(behavior_runs.c.judge_id, behavior_runs.c.engine).distinct()
    rows = tx.all(finders.where(behavior_runs.c.behavior_id == behavior.id))
    return basis_from(behavior.agent_id, [(row.judge_id, row.engine) for row in rows])


def is_member(behavior_id: int, basis: Basis, period: Period) -> sa.ColumnElement[bool]:
    """The rows of `behavior_runs` that a share counts."""
    member = behavior_runs.c
    return (
        (member.behavior_id == behavior_id) & period.holds(member.started_at) & basis.holds(member.run_number, period)
    )


def runs_of_behavior(behavior_id: int) -> sa.Select[int]:
    """The id of a merged behavior gives the runs of the one that stayed, so saved filters and links keep working."""
    surviving = sa.select(sa.func.coalesce(behaviors.c.merged_into, behaviors.c.id)).where(
        behaviors.c.id == behavior_id
    )
    return sa.select(behavior_runs.c.run_number).where(behavior_runs.c.behavior_id == surviving.scalar_subquery())
