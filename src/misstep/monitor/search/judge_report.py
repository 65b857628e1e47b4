"""How one judge has been doing."""

from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.labels import ENGINES_DISAGREE, Accuracy, accuracy_of
from misstep.judging.grading.managed import ManagedJudge
from misstep.judging.grading.tables import current_verdicts, graded_runs
from misstep.monitor.search.tally import Day, by_day, by_result, fail_rate_of, tally_verdicts
from misstep.monitor.search.window import Window
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Outcome, Result, Traffic


class JudgeReport(Shape):
    since: datetime
    until: datetime | None
    runs_graded: int
    counts: dict[Result, int]
    fail_rate: Rate
    by_day: list[Day]
    disagreement: Rate = Field(description="Its fails, of the runs that it graded and the agent reported as a success.")
    engines_disagree: int = Field(description="Runs that one engine passed and the other failed.")
    accuracy: Accuracy


def report_on(tx: Tx, judge: ManagedJudge, window: Window) -> JudgeReport:
    tally = tally_verdicts(tx, judge.agent_id, window, judge_id=judge.id)
    counts, current = by_result(tally), current_verdicts.c
    its_own = (current.judge_id == judge.id, current.traffic == Traffic.LIVE, window.holds(current.started_at))
    claimed = (
        sa.select(sa.func.count().filter(current.result == Result.FAIL), sa.func.count())
        .join_from(current_verdicts, graded_runs, graded_runs.c.run_number == current.run_number)
        .where(*its_own, graded_runs.c.outcome == Outcome.SUCCESS)
    )
    return JudgeReport(
        since=window.since,
        until=window.until,
        runs_graded=sum(counts.values()),
        counts=counts,
        fail_rate=fail_rate_of(counts),
        by_day=by_day(tally, window),
        disagreement=Rate.of(*tx.execute(claimed).one()),
        engines_disagree=tx.count(current_verdicts, *its_own, ENGINES_DISAGREE),
        accuracy=accuracy_of(tx, judge.id, fails=counts[Result.FAIL], passes=counts[Result.PASS]),
    )
