"""An agent's week: its result, the change from the week before, its top problems, and what went unchecked."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent
from misstep.infra.clock import day_number
from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.tables import graded_runs
from misstep.monitor.alerts.digest import DAY, DAYS, DayOfWeek
from misstep.monitor.alerts.tables import alerts
from misstep.monitor.behaviors.examples import Example, typical_examples
from misstep.monitor.behaviors.tables import CountsAs, behavior_runs
from misstep.monitor.behaviors.views import list_behaviors
from misstep.monitor.health.rolling import PeriodHealth, health_in
from misstep.monitor.incidents.tables import incidents
from misstep.monitor.search.overview import Numbers, numbers_of
from misstep.monitor.search.window import Window
from misstep.runs.tables import runs
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Result, Traffic
from misstep.wire.wording import counted, share

TOP_PROBLEMS = 5
EXAMPLES = 2  # of each

_CHANGES = {1: ", so this week is worse", -1: ", so this week is better", 0: "; any difference may be chance"}


class Problem(Shape):
    behavior_id: int
    name: str
    runs: int
    runs_before: int = Field(description="In the week before.")
    has_incident: bool = Field(description="One that is not resolved.")
    examples: list[Example]


class JudgeWeek(Shape):
    judge: str
    failed: Rate
    failed_before: Rate
    undecided: int = Field(description="Uncertain and error verdicts.")


class WeekReport(Shape):
    agent: str
    first_day: date
    last_day: date
    made_at: datetime
    summary: str
    runs: int
    runs_before: int = Field(description="In the week before, as with every field that ends so.")
    failed: Rate = Field(description="Runs that a judge failed, of the runs with a pass or a fail.")
    failed_before: Rate
    false_successes: int | None = Field(description="Failed runs reported as a success. Null: no outcome is reported.")
    false_successes_before: int | None
    health: PeriodHealth
    health_before: PeriodHealth
    by_day: list[DayOfWeek]
    judges: list[JudgeWeek]
    problems: list[Problem] = Field(description="The commonest behaviors that count as failures.")
    open_incidents: int
    alerts: int
    unchecked: list[str] = Field(description="What these numbers do not cover.")


def week_of(tx: Tx, agent: Agent, last_day: date) -> WeekReport:
    """Seven whole UTC days of live runs."""
    week, earlier = _window(last_day), _window(last_day - timedelta(days=DAYS))
    now, before = numbers_of(tx, agent, week), numbers_of(tx, agent, earlier)
    unresolved = sa.select(incidents.c.behavior_id).where(
        incidents.c.agent_id == agent.id, incidents.c.resolved_at.is_(None)
    )
    with_incident = set(tx.scalars(unresolved))
    health, problems = health_in(tx, agent.id, week), _problems(tx, agent, week, earlier, with_incident)
    return WeekReport(
        agent=agent.name,
        first_day=week.since.date(),
        last_day=last_day,
        made_at=tx.now,
        summary=" ".join(_summary(now, before, problems)),
        runs=now.runs,
        runs_before=before.runs,
        failed=now.rates.failed_runs,
        failed_before=before.rates.failed_runs,
        false_successes=now.disagreement,
        false_successes_before=before.disagreement,
        health=health,
        health_before=health_in(tx, agent.id, earlier),
        judges=_judges(now, before),
        problems=problems,
        unchecked=list(_unchecked(now, _count_sessions(tx, agent, week) - health.sessions)),
        by_day=_by_day(tx, agent, week) if now.runs else [],
        open_incidents=len(with_incident),
        alerts=tx.count(alerts, alerts.c.agent_id == agent.id, week.holds(alerts.c.created_at)),
    )


def _window(last_day: date) -> Window:
    until = datetime.combine(last_day + timedelta(days=1), time(), UTC)
    since = until - timedelta(days=DAYS)
    return Window(since=since, until=until, days=range(day_number(since), day_number(until)))


def _by_day(tx: Tx, agent: Agent, week: Window) -> list[DayOfWeek]:
    """A column for each day, since grouping by day would sort every run."""
    graded, starts = graded_runs.c, [week.since + day * DAY for day in range(DAYS)]
    daily = (sa.func.count().filter(graded.started_at >= one, graded.started_at < one + DAY) for one in starts)
    live = sa.select(*daily).where(
        graded.agent_id == agent.id, graded.traffic == Traffic.LIVE, week.holds(graded.started_at)
    )
    fails, passes = (tx.execute(live.where(graded.result == result)).one() for result in (Result.FAIL, Result.PASS))
    return [
        DayOfWeek(day=start.date(), failed=Rate.of(failed, failed + passed))
        for start, failed, passed in zip(starts, fails, passes, strict=True)
    ]


def _problems(tx: Tx, agent: Agent, week: Window, earlier: Window, with_incident: set[int]) -> list[Problem]:
    seen = [one for one in list_behaviors(tx, [agent.id], week) if one.share.count]
    return [
        Problem(
            behavior_id=one.id,
            name=one.name,
            runs=one.share.count,
            runs_before=tx.count(
                behavior_runs, behavior_runs.c.behavior_id == one.id, earlier.holds(behavior_runs.c.started_at)
            ),
            has_incident=one.id in with_incident,
            examples=typical_examples(tx, one.id, week)[:EXAMPLES],
        )
        for one in [one for one in seen if one.counts_as is CountsAs.FAILURE][:TOP_PROBLEMS]
    ]


def _judges(now: Numbers, before: Numbers) -> list[JudgeWeek]:
    return [
        JudgeWeek(
            judge=one.judge,
            failed=one.fail_rate,
            failed_before=earlier.fail_rate,
            undecided=one.counts[Result.UNCERTAIN] + one.counts[Result.ERROR],
        )
        for one, earlier in zip(now.by_judge, before.by_judge, strict=True)
        if any(one.counts.values())
    ]


def _summary(now: Numbers, before: Numbers, problems: list[Problem]) -> Iterator[str]:
    failed, earlier = now.rates.failed_runs, before.rates.failed_runs
    if not failed.total:
        yield f"No judge decided any of its {counted(now.runs, 'run')}." if now.runs else "It had no live runs."
        return
    yield f"Of {counted(failed.total, 'decided run')}, {failed.count:,} failed."
    if now.disagreement:
        yield f"The agent reported {now.disagreement:,} of those as a success."
    if earlier.total:
        yield f"The week before, {share(earlier.count, earlier.total)} failed{_CHANGES[direction(failed, earlier)]}."
    if problems:
        yield f"The commonest problem, in {counted(problems[0].runs, 'run')}, was “{problems[0].name}”."


def direction(now: Rate, before: Rate) -> int:
    """1 for a rise and -1 for a fall, if the two intervals do not overlap. Otherwise 0."""
    if now.low is None or now.high is None or before.low is None or before.high is None:
        return 0
    return (now.low > before.high) - (now.high < before.low)


def _count_sessions(tx: Tx, agent: Agent, week: Window) -> int:
    """Those whose last turn began in the week."""
    other = runs.alias()
    goes_on = sa.exists().where(
        *(other.c[name] == runs.c[name] for name in ("session_id", "agent_id", "traffic")),
        other.c.started_at >= week.until,
    )
    live = (runs.c.agent_id == agent.id, runs.c.traffic == Traffic.LIVE, week.holds(runs.c.started_at))
    names = sa.func.coalesce(runs.c.session_id, runs.c.id).distinct()
    return int(tx.scalar(sa.select(sa.func.count(names)).where(*live, ~goes_on)))


def _unchecked(now: Numbers, unscored_sessions: int) -> Iterator[str]:
    if not now.runs:
        return
    if ungraded := now.runs - now.rates.coverage.count:
        yield f"No judge graded {ungraded:,} of the {counted(now.runs, 'run')}."
    if not (read := now.rates.model_coverage.count):
        yield "No model read any run, so failures that take reading went unseen. Checks find only what code can prove."
    elif read < now.runs:
        yield f"A model read {read:,} of the {counted(now.runs, 'run')}. Only checks graded the others."
    for result, said in ((Result.UNCERTAIN, "uncertain"), (Result.ERROR, "error")):
        if count := now.verdicts[result]:
            yield f"The rates leave out {counted(count, said + ' verdict')}."
    if idle := [one.judge for one in now.by_judge if not any(one.counts.values())]:
        yield f"These judges graded nothing: {', '.join(idle)}."
    if unscored_sessions > 0:
        yield f"Health leaves out {counted(unscored_sessions, 'session')} in progress, or with no report or no score."
    if now.disagreement is None:
        yield "The agent does not report how its runs went, so false successes cannot be counted."
