"""Proof: the fault's rate before and after a fix went live, and its runs pinned as a suite's cases."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from pydantic import Field

from misstep.accounts.agents import agent_by_id
from misstep.infra.clock import day_date, day_number
from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Row, Tx
from misstep.monitor.behaviors.rates import day_of
from misstep.repair.fixes.prediction import BASELINE, Measured, Period, count_verdicts, measured, rate_in
from misstep.repair.fixes.records import FixRef, Mover, add_to_timeline, lock_fix
from misstep.repair.fixes.testing import pin_of, predicted_cases
from misstep.repair.fixes.verifying import periods_of
from misstep.repair.replay.cases import Case
from misstep.repair.suites.catalog import Suite, add_cases, ensure_suite
from misstep.runs.tables import runs
from misstep.wire.errors import Conflict
from misstep.wire.shapes import Shape

LONGEST_CHART = timedelta(days=90)


class DayRate(Shape):
    day: date
    rate: Rate


class Proof(Shape):
    """All by the judge version and the engine that failed the fix's runs."""

    live_since: datetime | None
    before: Measured
    after: Measured | None = Field(description="Null until the fix is live.")
    expected_rate: float | None = Field(description="As predicted.")
    days: list[DayRate]


def proof_of(tx: Tx, fix: FixRef) -> Proof:
    """The days and both periods come from one reading of the runs."""
    before, after = fix.prediction.baseline, None
    periods = periods_of(tx, fix, fix.live_since) if fix.live_since else ()
    charted = max(before.since - BASELINE, tx.now - LONGEST_CHART)
    whole = Period(since=min([charted, *(one.since for one in periods)]), until=tx.now + timedelta(seconds=1))
    within = {name: one.holds() for name, one in zip(("before", "after"), periods, strict=False)}
    counts = count_verdicts(tx, fix.target, whole.live_runs(fix.agent_id), day_of(runs.c.started_at), **within)
    if periods:
        before = measured(fix.target, periods[0], counts, "before")
        after = measured(fix.target, periods[1], counts, "after")
    days = _daily(fix, [row for row in counts if row.day >= day_number(charted)], day_number(tx.now))
    expected = fix.prediction.expected_rate
    return Proof(live_since=fix.live_since, before=before, after=after, expected_rate=expected, days=days)


def attach(tx: Tx, fix_id: int, suite_name: str, by: Mover) -> Suite:
    """The suite is made if there is none of that name. Attaching again adds nothing."""
    fix = lock_fix(tx, fix_id)
    playable = [one for one in predicted_cases(tx, fix) if isinstance(one, Case)]
    if not playable:
        raise Conflict(f"None of the runs of fix {fix.id} can be replayed, so there is nothing to pin.")
    suite = ensure_suite(tx, agent_by_id(tx, fix.agent_id), suite_name, by=by.name)
    cases = [case.model_copy(update={"judge": pin_of(fix)}) for case in playable]
    filled = add_cases(tx, suite, cases, by=by.name, fix_id=fix.id)
    if filled.version != suite.version:
        add_to_timeline(tx, fix, by, f'Pinned its runs as cases of the suite "{suite.name}".')
    return filled


def _daily(fix: FixRef, counts: Sequence[Row], today: int) -> list[DayRate]:
    days = range(min(row.day for row in counts), today + 1) if counts else ()
    return [
        DayRate(day=day_date(day), rate=rate_in(fix.target, [row for row in counts if row.day == day])) for day in days
    ]
