"""Current verdicts on live runs, counted by judge, result and day."""

from collections import Counter
from datetime import date

import sqlalchemy as sa

from misstep.infra.clock import day_date
from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.tables import current_verdicts, judges
from misstep.monitor.behaviors.rates import days_with_runs
from misstep.monitor.search.window import Window
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Result, Traffic

Tally = Counter[tuple[int, Result, int]]  # verdicts by judge id, result and day


class Day(Shape):
    day: date
    fail_rate: Rate


def tally_verdicts(tx: Tx, agent_id: int, window: Window, *, judge_id: int | None = None) -> Tally:
    """Each count is of one range of an index, which SQLite walks in under half the time that GROUP BY takes."""
    days, current = days_with_runs(agent_id, window), current_verdicts.c
    cell = sa.select(sa.func.count()).where(
        current.judge_id == judges.c.id,
        current.traffic == Traffic.LIVE,
        current.day == days.c.day,
        window.holds(current.started_at),
    )
    counts = [cell.where(current.result == result).scalar_subquery() for result in Result]
    query = sa.select(judges.c.id, days.c.day, *counts).join_from(judges, days, days.c.day >= window.days.start)
    rows = tx.all(query.where(judges.c.agent_id == agent_id if judge_id is None else judges.c.id == judge_id))
    return Counter(
        {(judge, result, day): count for judge, day, *row in rows for result, count in zip(Result, row, strict=True)}
    )


def by_day(tally: Tally, window: Window) -> list[Day]:
    counts: dict[int, Counter[Result]] = {day: Counter() for day in window.days}
    for (_, result, day), count in tally.items():
        counts[min(day, window.days[-1])][result] += count
    return [Day(day=day_date(day), fail_rate=fail_rate_of(results)) for day, results in counts.items()]


def by_result(tally: Tally, judge_id: int | None = None) -> dict[Result, int]:
    counts = dict.fromkeys(Result, 0)
    for (judge, result, _), count in tally.items():
        counts[result] += count if judge_id in (None, judge) else 0
    return counts


def fail_rate_of(counts: dict[Result, int]) -> Rate:
    return Rate.of(counts[Result.FAIL], counts[Result.FAIL] + counts[Result.PASS])
