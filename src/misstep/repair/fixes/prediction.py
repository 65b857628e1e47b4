"""What a fix claims, fixed before it is tested, and the rates that the claim is later held against."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Tx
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

    def live_runs(self, agent_id: int) -> sa.ColumnElement[bool]:
        """Those that read a canary's branch, or were imported with no time, are neither before nor after."""
        return sa.and_(
            runs.c.agent_id == agent_id,
            runs.c.traffic == Traffic.LIVE,
            ~runs.c.undated,
            runs.c.started_at >= self.since,
            runs.c.started_at < self.until,
            runs.c.arm.is_distinct_from(CanaryArm.CANARY.value),
            self.carrying,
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
    graded = runs.join(verdicts, pinned_verdict(target))
    within = period.live_runs(agent_id)
    total = tx.count(graded, within, verdicts.c.result.in_((Result.PASS, Result.FAIL)))
    faults = tx.scalars(sa.select(verdicts.c.fault).select_from(graded).where(within, verdicts.c.result == Result.FAIL))
    own = sum(map(target.matches, faults))
    return Measured(
        since=period.since, until=period.until, rate=Rate.of(own, total), other=Rate.of(len(faults) - own, total)
    )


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
