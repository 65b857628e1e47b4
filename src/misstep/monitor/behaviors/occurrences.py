"""When a behavior happens, and on which slice of the traffic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.clock import day_date
from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Tx
from misstep.monitor.behaviors.catalog import BehaviorRef
from misstep.monitor.behaviors.rates import Period, basis_of, day_of, days_with_runs, is_member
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
    shown = sa.select(*behavior_runs.c["run_number", "started_at"]).where(is_member(behavior.id, basis, period))
    members, active = shown.subquery(), days_with_runs(basis.agent_id, period).c.day
    hits = _by_day(tx.all(_daily(members)), days)
    totals = _by_day(tx.all(sa.select(active, basis.count_on(active, period)).where(active.is_not(None))), days)
    slices = _slices(tx, basis.agent_id, members, basis.runs(period), dimension, days) if dimension else []
    return Occurrences(by_day=_shares(hits, totals, days), dimension=dimension, slices=slices)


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


def _slices(
    tx: Tx, agent_id: int, members: sa.Subquery, graded: sa.Subquery, dimension: str, days: range
) -> list[Slice]:
    """Only the values that are shown are counted by day, each from its own range of the facets' index."""
    facet, number = run_facets.c, graded.c.run_number
    first, last = tx.execute(sa.select(sa.func.min(number), sa.func.max(number))).one()
    if first is None:
        return []
    key, hits = facet.key == indexed(dimension), defaultdict[str, Counter[int]](Counter)
    by_value = _daily(members).add_columns(facet.value).group_by(facet.value)
    for day, count, value in tx.all(by_value.where(facet.run_number == members.c.run_number, key)):
        hits[value] += _by_day([(day, count)], days)
    sliced = (facet.run_number == number) & (facet.agent_id == agent_id) & key & facet.run_number.between(first, last)
    slices = []
    for value in _commonest(tx, sliced, Counter({value: daily.total() for value, daily in hits.items()})):
        totals = _by_day(tx.all(_daily(graded).where(sliced, facet.value == value)), days)
        slices.append(Slice(value=value, by_day=_shares(hits[value], totals, days)))
    return slices


def _commonest(tx: Tx, sliced: sa.ColumnElement[bool], hits: Counter[str]) -> list[str]:
    """The values with the most hits. Where that leaves a tie, those with the most graded runs."""
    ranked = hits.most_common(MOST_SLICES + 1)
    left_out = ranked[-1][1] if len(ranked) > MOST_SLICES else 0
    chosen, value = sorted(value for value, count in ranked if count > left_out), run_facets.c.value
    if len(chosen) == MOST_SLICES:
        return chosen
    totals = Counter[str]()
    for low, high in pairwise([None, *chosen, None]):  # NOT IN would read every run of the chosen values, to skip it
        gap = (sa.true() if low is None else value > low, sa.true() if high is None else value < high)
        totals.update(dict(tx.execute(sa.select(value, sa.func.count()).where(sliced, *gap).group_by(value)).all()))
    others = sorted(totals, key=lambda one: (-hits[one], -totals[one], one))
    return sorted([*chosen, *others][:MOST_SLICES])


def _daily(runs: sa.Subquery) -> sa.Select[int, int]:
    day = day_of(runs.c.started_at)
    return sa.select(day, sa.func.count()).group_by(day)


def _by_day(counts: Iterable[Sequence[int]], days: range) -> Counter[int]:
    found = Counter[int]()
    for day, count in counts:
        found[min(day, days[-1])] += count  # an agent's clock may run ahead
    return found


def _shares(hits: Counter[int], totals: Counter[int], days: range) -> list[DayShare]:
    return [DayShare(day=day_date(day), share=Rate.of(hits[day], totals[day])) for day in days]
