"""The numbers of an agent's Overview. Only live runs and current verdicts count."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent
from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.catalog import judges_of
from misstep.judging.grading.managed import ManagedJudge
from misstep.judging.grading.tables import current_verdicts, graded_runs
from misstep.monitor.behaviors.views import Behavior, list_behaviors
from misstep.monitor.health.rolling import RollingHealth, health_of
from misstep.monitor.incidents.views import Incident, IncidentFilter, list_incidents
from misstep.monitor.search.tally import Day, Tally, by_day, by_result, fail_rate_of, tally_verdicts
from misstep.monitor.search.window import Window
from misstep.runs.tables import runs
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Outcome, Result, Traffic

TOP = 5  # behaviors and incidents; their own lists have the rest
INCIDENTS_WEIGHED = 30  # the newest; each takes a count of its runs, and the page must stay quick

_DECIDED = (Result.PASS, Result.FAIL)


class JudgeCounts(Shape):
    judge: str
    judge_id: int
    enabled: bool
    counts: dict[Result, int]
    fail_rate: Rate
    graded_by_model: int
    estimated_fail_rate: float | None = Field(description="See the Overview's field of this name.")


class Rates(Shape):
    coverage: Rate = Field(description="Runs that a judge graded, of all runs.")
    check_coverage: Rate
    model_coverage: Rate
    fail_rate: Rate = Field(description="Fail verdicts, of pass and fail verdicts.")
    failed_runs: Rate = Field(description="Runs that a judge failed, of the runs with a pass or a fail.")
    disagreement: Rate = Field(description="Runs that a judge failed, of the graded runs reported as a success.")


class Numbers(Shape):
    agent: str
    since: datetime
    until: datetime | None
    runs: int
    coverage: float | None = Field(description="The share of runs that at least one judge graded.")
    fail_rate: float | None = Field(description="Fail verdicts over pass and fail verdicts.")
    estimated_fail_rate: float | None = Field(
        description="The fail rate had a model read every run: each sampled verdict is weighted by 1 / its chance. "
        "Null when no model sampled."
    )
    disagreement: int | None = Field(
        description="Runs that the agent reported as a success and a judge failed. Null: it reports no outcomes."
    )
    rates: Rates = Field(description="The same numbers with their counts and intervals.")
    verdicts: dict[Result, int]
    by_day: list[Day]
    by_judge: list[JudgeCounts]


class Overview(Numbers):
    top_behaviors: list[Behavior] = Field(description="The commonest in the window.")
    open_incidents: list[Incident] = Field(description="The largest that are not resolved, whatever the window.")
    health: RollingHealth | None = Field(description="Whatever the window. Null: no session has a score.")


def overview_of(tx: Tx, agent: Agent, window: Window) -> Overview:
    return Overview(
        **dict(numbers_of(tx, agent, window)),
        top_behaviors=[one for one in list_behaviors(tx, [agent.id], window) if one.share.count][:TOP],
        open_incidents=_largest_incidents(tx, agent),
        health=health_of(tx, agent.id),
    )


def numbers_of(tx: Tx, agent: Agent, window: Window) -> Numbers:
    judges = judges_of(tx, [agent.id])
    tally, sampled = tally_verdicts(tx, agent.id, window), _read_by_models(tx, judges, window)
    by_judge = [_judge_counts(judge, tally, [row for row in sampled if row.judge_id == judge.id]) for judge in judges]
    verdicts = {result: sum(judge.counts[result] for judge in by_judge) for result in Result}
    groups = _graded_groups(tx, agent.id, window)
    rates = _rates(count_live_runs(tx, agent.id, window), groups, fail_rate_of(verdicts))
    return Numbers(
        agent=agent.name,
        since=window.since,
        until=window.until,
        runs=rates.coverage.total,
        coverage=rates.coverage.value,
        fail_rate=rates.fail_rate.value,
        estimated_fail_rate=_estimate(verdicts, sampled),
        disagreement=rates.disagreement.count if any(group.outcome for group in groups) else None,
        rates=rates,
        verdicts=verdicts,
        by_day=by_day(tally, window),
        by_judge=by_judge,
    )


def _largest_incidents(tx: Tx, agent: Agent) -> list[Incident]:
    newest = list_incidents(tx, [agent.id], IncidentFilter(status="unresolved", limit=INCIDENTS_WEIGHED, cursor=None))
    return sorted(newest.items, key=lambda incident: -incident.session_count)[:TOP]


def count_live_runs(tx: Tx, agent_id: int, window: Window) -> int:
    return tx.count(runs, runs.c.agent_id == agent_id, runs.c.traffic == Traffic.LIVE, window.holds(runs.c.started_at))


def _judge_counts(judge: ManagedJudge, tally: Tally, sampled: Sequence[Row]) -> JudgeCounts:
    counts = by_result(tally, judge.id)
    return JudgeCounts(
        judge=judge.name,
        judge_id=judge.id,
        enabled=judge.enabled,
        counts=counts,
        fail_rate=fail_rate_of(counts),
        graded_by_model=sum(row.verdicts for row in sampled),
        estimated_fail_rate=_estimate(counts, sampled),
    )


def _read_by_models(tx: Tx, judges: Sequence[ManagedJudge], window: Window) -> Sequence[Row]:
    current = current_verdicts.c
    keys = (current.judge_id, current.result, current.check_result, current.model_chance)
    query = sa.select(*keys, sa.func.count().label("verdicts")).where(
        current.judge_id.in_([judge.id for judge in judges]),
        current.model_result.is_not(None),
        current.model_result != Result.ERROR,
        # As an expression, so that SQLite picks the small index of model verdicts and not the one of all.
        sa.cast(current.traffic, sa.Text) == Traffic.LIVE.value,
        window.holds(current.started_at),
    )
    return tx.all(query.group_by(*keys))


def _estimate(counts: dict[Result, int], sampled: Sequence[Row]) -> float | None:
    """Whatever a model changed about a sampled run, it would also have changed in the runs that it stands for."""
    fails, decided = float(counts[Result.FAIL]), float(counts[Result.FAIL] + counts[Result.PASS])
    for row in sampled:
        unread = row.verdicts * (1 / row.model_chance - 1)
        fails += unread * ((row.result is Result.FAIL) - (row.check_result is Result.FAIL))
        decided += unread * ((row.result in _DECIDED) - (row.check_result in _DECIDED))
    was_sampled = any(row.model_chance < 1 for row in sampled)
    return min(1.0, max(0.0, fails / decided)) if was_sampled and decided > 0 else None


def _graded_groups(tx: Tx, agent_id: int, window: Window) -> Sequence[Row]:
    graded = graded_runs.c
    keys = (graded.result, graded.outcome, graded.by_check, graded.by_model)
    live = (graded.agent_id == agent_id, graded.traffic == Traffic.LIVE, window.holds(graded.started_at))
    return tx.all(sa.select(*keys, sa.func.count().label("runs")).where(*live).group_by(*keys))


def _rates(total: int, groups: Sequence[Row], fail_rate: Rate) -> Rates:
    def runs_in(chosen: Sequence[Row]) -> int:
        return sum(group.runs for group in chosen)

    failed = [group for group in groups if group.result is Result.FAIL]
    claimed = [group for group in groups if group.outcome is Outcome.SUCCESS]
    return Rates(
        coverage=Rate.of(runs_in(groups), total),
        check_coverage=Rate.of(runs_in([group for group in groups if group.by_check]), total),
        model_coverage=Rate.of(runs_in([group for group in groups if group.by_model]), total),
        fail_rate=fail_rate,
        failed_runs=Rate.of(runs_in(failed), runs_in([group for group in groups if group.result in _DECIDED])),
        disagreement=Rate.of(runs_in([group for group in claimed if group in failed]), runs_in(claimed)),
    )
