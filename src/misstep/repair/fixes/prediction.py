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


def count_verdicts(
    tx: Tx, target: Target, which: sa.ColumnElement[bool], *keys: sa.Label[Any], **parts: sa.ColumnElement[bool]
) -> Sequence[Row]:
    """The `runs` that were passed or failed, by these keys, `failed` and `fault`. Each part is a count of some of them.

    The first count reads only indexes. A verdict's own row is read for the fault, so only where it is a fail.
    """
    fail = sa.case((verdicts.c.result == Result.FAIL, verdicts.c.id)).label("fail")
    counts = [sa.func.count().label("runs"), *(sa.func.count().filter(parts[name]).label(name) for name in parts)]
    query = sa.select(*keys, fail, *counts).select_from(runs.join(verdicts, pinned_verdict(target)))
    found = query.where(which, verdicts.c.result != Result.UNCERTAIN).group_by(*keys, fail).subquery()
    said = (*(found.c[key.name] for key in keys), found.c.fail.is_not(None).label("failed"), verdicts.c.fault)
    sums = (sa.cast(sa.func.sum(found.c[count.name]), sa.BigInteger).label(count.name) for count in counts)
    return tx.all(
        sa.select(*said, *sums).outerjoin_from(found, verdicts, verdicts.c.id == found.c.fail).group_by(*said)
    )


def measured(target: Target, period: Period, counts: Sequence[Row], part: str = "runs") -> Measured:
    rate = rate_in(target, counts, part)
    others = sum(getattr(row, part) for row in counts if row.failed) - rate.count
    return Measured(since=period.since, until=period.until, rate=rate, other=Rate.of(others, rate.total))


def rate_in(target: Target, counts: Sequence[Row], part: str = "runs") -> Rate:
    own = sum(getattr(row, part) for row in counts if row.failed and target.matches(row.fault))
    return Rate.of(own, sum(getattr(row, part) for row in counts))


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
