"""What a fix claims, fixed before it is tested, and the rates that the claim is later held against."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.tables import verdicts
from misstep.repair.fixes.target import Target
from misstep.runs.arms import CanaryArm
from misstep.runs.tables import runs
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Result, Traffic

BASELINE = timedelta(days=7)
TICK = timedelta(microseconds=1)  # a period leaves out its end


class Measured(Shape):
    """Among the live runs that the pinned judge version and engine passed or failed."""

    since: datetime
    until: datetime
    rate: Rate = Field(description="Of the fault that the fix is for.")
    other: Rate = Field(description="Of that judge's other fails.")


class Prediction(Shape):
    baseline: Measured
    prevention: float = Field(description="The share of the fault's runs that the fix should prevent.")
    expected_rate: float | None = Field(description="The fault's rate once the fix is live.")
    prevented_a_week: float = Field(description="Failing runs, at the baseline's traffic.")


@dataclass(frozen=True, kw_only=True)
class Period:
    since: datetime
    until: datetime
    carrying: sa.ColumnElement[bool] = field(default_factory=sa.true)  # of the runs, those that count

    def holds(self) -> sa.ColumnElement[bool]:
        return (runs.c.started_at >= self.since) & (runs.c.started_at < self.until) & self.carrying

    def live_runs(self, agent_id: int) -> sa.ColumnElement[bool]:
        """Those that read a canary's branch, or were imported with no time, are neither before nor after."""
        return sa.and_(
            runs.c.agent_id == agent_id,
            runs.c.traffic == Traffic.LIVE,
            ~runs.c.undated,
            runs.c.arm.is_distinct_from(CanaryArm.CANARY.value),
            self.holds(),
        )


def predict(tx: Tx, agent_id: int, target: Target, *, began: datetime, latest: datetime, share: float) -> Prediction:
    """The baseline is the week up to now, or up to the latest failure if that is older.

    A fault that began within that week is measured from its beginning, or its rate would be understated.
    """
    until = (tx.now if tx.now - BASELINE < latest <= tx.now else latest) + TICK
    since = max(until - BASELINE, min(began, until - timedelta(days=1)))
    baseline = measure(tx, agent_id, target, Period(since=since, until=until))
    return Prediction(
        baseline=baseline,
        prevention=share,
        expected_rate=None if baseline.rate.value is None else baseline.rate.value * (1 - share),
        prevented_a_week=round(baseline.rate.count * share * (BASELINE / (until - since)), 1),
    )


def measure(tx: Tx, agent_id: int, target: Target, period: Period) -> Measured:
    return measured(target, period, count_verdicts(tx, target, period.live_runs(agent_id)))


def count_verdicts(tx: Tx, target: Target, which: sa.ColumnElement[bool], *keys: sa.Label[Any]) -> Sequence[Row]:
    """The `runs` that were passed or failed, by `result`, `fault` and these keys."""
    said = (*keys, verdicts.c.result, verdicts.c.fault)
    query = sa.select(*said, sa.func.count().label("runs")).select_from(runs.join(verdicts, pinned_verdict(target)))
    return tx.all(query.where(which, verdicts.c.result != Result.UNCERTAIN).group_by(*said))


def measured(target: Target, period: Period, counts: Sequence[Row]) -> Measured:
    rate = rate_in(target, counts)
    others = sum(row.runs for row in counts if row.result is Result.FAIL) - rate.count
    return Measured(since=period.since, until=period.until, rate=rate, other=Rate.of(others, rate.total))


def rate_in(target: Target, counts: Sequence[Row]) -> Rate:
    own = sum(row.runs for row in counts if row.result is Result.FAIL and target.matches(row.fault))
    return Rate.of(own, sum(row.runs for row in counts))


def pinned_verdict(target: Target) -> sa.ColumnElement[bool]:
    """Joins a run to what the pinned judge version and engine said of it as it now is."""
    return sa.and_(
        verdicts.c.run_number == runs.c.number,
        verdicts.c.revision == runs.c.revision,
        verdicts.c.judge_id == target.judge_id,
        verdicts.c.judge_version == target.judge_version,
        verdicts.c.engine == target.engine,
        verdicts.c.result != Result.ERROR,
    )
