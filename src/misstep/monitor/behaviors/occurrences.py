"""When a behavior happens, and on which slice of the traffic."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.clock import day_date
from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Tx
from misstep.monitor.behaviors.catalog import BehaviorRef
from misstep.monitor.behaviors.rates import Period, basis_of, day_of, is_member
from misstep.monitor.behaviors.tables import behavior_runs
from misstep.runs.packing import indexed
from misstep.runs.tables import run_facets
from misstep.wire.shapes import Shape

MOST_SLICES = 5  # lines that one chart can tell apart


class DayShare(Shape):
    day: date
    share: Rate


class Slice(Shape):
    value: str
    by_day: list[DayShare]


class Occurrences(Shape):
    by_day: list[DayShare]
    dimension: str | None
    slices: list[Slice] = Field(description=f"The {MOST_SLICES} values of the dimension with the most runs in it.")


def occurrences_of(tx: Tx, behavior: BehaviorRef, period: Period, days: range, dimension: str | None) -> Occurrences:
    basis = basis_of(tx, behavior)
    graded = basis.runs(period)
    shown = sa.select(*behavior_runs.c["run_number", "started_at"]).where(is_member(behavior.id, basis, period))
    members = shown.subquery()
    slices = []
    if dimension:
        hits, totals = (_sliced(tx, runs, dimension, days) for runs in (members, graded))
        commonest = sorted(totals, key=lambda value: (-hits[value].total(), -totals[value].total(), value))
        slices = [
            Slice(value=value, by_day=_shares(hits[value], totals[value], days))
            for value in sorted(commonest[:MOST_SLICES])
        ]
    by_day = _shares(_daily(tx, members, days), _daily(tx, graded, days), days)
    return Occurrences(by_day=by_day, dimension=dimension, slices=slices)


def daily_runs(tx: Tx, behavior_ids: Sequence[int], period: Period, days: range) -> dict[int, list[int]]:
    member = behavior_runs.c
    keys = (member.behavior_id, day_of(member.started_at))
    query = sa.select(*keys, sa.func.count()).where(
        member.behavior_id.in_(behavior_ids), period.holds(member.started_at)
    )
    counts = Counter[tuple[int, int]]()
    for behavior_id, day, runs in tx.all(query.group_by(*keys)):
        counts[behavior_id, min(day, days[-1])] += runs
    return {behavior_id: [counts[behavior_id, day] for day in days] for behavior_id in behavior_ids}


def _daily(tx: Tx, runs: sa.Subquery, days: range) -> Counter[int]:
    day, counts = day_of(runs.c.started_at), Counter[int]()
    for number, count in tx.all(sa.select(day, sa.func.count()).group_by(day)):
        counts[min(number, days[-1])] += count  # an agent's clock may run ahead
    return counts


def _sliced(tx: Tx, runs: sa.Subquery, dimension: str, days: range) -> defaultdict[str, Counter[int]]:
    facet = (run_facets.c.run_number == runs.c.run_number) & (run_facets.c.key == indexed(dimension))
    keys = (run_facets.c.value, day_of(runs.c.started_at))
    query = sa.select(*keys, sa.func.count()).select_from(runs.join(run_facets, facet))
    counts = defaultdict[str, Counter[int]](Counter)
    for value, day, count in tx.all(query.group_by(*keys)):
        counts[value][min(day, days[-1])] += count
    return counts


def _shares(hits: Counter[int], totals: Counter[int], days: range) -> list[DayShare]:
    return [DayShare(day=day_date(day), share=Rate.of(hits[day], totals[day])) for day in days]
