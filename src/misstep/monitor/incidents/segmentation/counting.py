"""Counting graded sessions by each value that their runs carry."""

import random
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.transaction import Tx, chunks
from misstep.monitor.behaviors.catalog import BehaviorRef
from misstep.monitor.behaviors.rates import Basis, Period, basis_of, is_member
from misstep.monitor.behaviors.tables import behavior_patterns, behavior_runs
from misstep.monitor.incidents.segmentation.ranking import Tally, Weights
from misstep.runs.tables import run_facets, runs
from misstep.wire.vocabulary import Traffic

# Beyond these, sessions are drawn from all over the window. More would slow the page and hardly sharpen the test.
MOST_AFFECTED, MOST_RUNS = 1_000, 4_000
RUNS_FOR_DIMENSIONS = 5_000
TOOL = "tool"

# Multiples of the golden ratio spread evenly, so a draw by them cannot fall in step with traffic that takes turns.
_GOLDEN, _CIRCLE = 2_654_435_761, 2**32

_Holders = Counter[tuple[str, str]]  # how many sessions have each dimension and value


@dataclass(frozen=True, kw_only=True)
class Counts:
    everyone: Tally
    tallies: dict[str, dict[str, Tally]]  # by dimension and value
    weights: Weights
    tool: str | None  # only sessions that called it were counted


def count_sessions(tx: Tx, behavior: BehaviorRef, period: Period) -> Counts:
    """A session is one unit, since its runs share a customer and a fate. It has each value that its runs have."""
    basis = basis_of(tx, behavior)
    shown = set(tx.scalars(sa.select(behavior_runs.c.session).where(is_member(behavior.id, basis, period))))
    affected = random.Random(0).sample(sorted(shown), min(len(shown), MOST_AFFECTED))
    having = _holders(tx, basis, period, affected)
    # Calling the tool that a fault is about explains nothing, and nor does whatever goes with calling it.
    tool = _tool_of(tx, behavior.id)
    tool = tool if tool and affected and having[TOOL, tool] == len(affected) else None
    drawn, weight = _draw(tx, basis, period, tool)
    spared = drawn - shown
    return Counts(
        everyone=Tally(len(affected), len(affected) + len(spared)),
        tallies=_tallies(having, _holders(tx, basis, period, spared)),
        weights=Weights(len(shown) / len(affected) if affected else 1, weight),
        tool=tool,
    )


def count_values(tx: Tx, agent_id: int) -> dict[str, Counter[str]]:
    """The runs with each value of each dimension, among the agent's latest."""
    latest = sa.select(runs.c.number).where(runs.c.agent_id == agent_id, runs.c.traffic == Traffic.LIVE)
    latest = latest.order_by(runs.c.started_at.desc()).limit(RUNS_FOR_DIMENSIONS)
    keys = (run_facets.c.key, run_facets.c.value)
    query = sa.select(*keys, sa.func.count()).where(run_facets.c.run_number.in_(latest)).group_by(*keys)
    found: dict[str, Counter[str]] = {}
    for key, value, count in tx.all(query.order_by(*keys)):
        found.setdefault(key, Counter())[value] = count
    return found


def _draw(tx: Tx, basis: Basis, period: Period, tool: str | None) -> tuple[set[str], float]:
    """A sample of the graded sessions that is the same each time, and how many sessions each of it stands for.

    A session is drawn with its first run, so a long one has the same chance as a short one.
    """
    pool, size = _pool(tx, basis, period, tool)
    weight, earlier = max(1, size / MOST_RUNS), runs.alias("earlier").c
    (number,) = pool.selected_columns
    picked = pool.where(number % (_CIRCLE // 2) * _GOLDEN % _CIRCLE < round(_CIRCLE / weight))
    is_first = ~sa.exists(earlier.number).where(
        earlier.session_id == runs.c.session_id,
        earlier.number < runs.c.number,
        _calls(earlier.number, tool),
        basis.holds(earlier.number, period),
    )
    sessions = sa.select(sa.func.coalesce(runs.c.session_id, runs.c.id))
    return set(tx.scalars(sessions.where(runs.c.number.in_(picked), is_first))), weight


def _pool(tx: Tx, basis: Basis, period: Period, tool: str | None) -> tuple[sa.Select[int], int]:
    """The runs to draw from, and how many they are at most. Two counts of an index are far quicker than their join."""
    number, facet = basis.runs(period).c.run_number, run_facets.c
    graded, first, last = tx.execute(sa.select(sa.func.count(), sa.func.min(number), sa.func.max(number))).one()
    if not (tool and graded):
        return sa.select(number), graded
    calling = (facet.agent_id == basis.agent_id) & (facet.key == TOOL) & (facet.value == tool)
    calling &= facet.run_number.between(first, last)
    pool = sa.select(facet.run_number).where(calling, basis.holds(facet.run_number, period))
    return pool, min(graded, tx.count(run_facets, calling))


def _calls(run_number: sa.ColumnElement[Any], tool: str | None) -> sa.ColumnElement[bool]:
    facet = run_facets.alias().c
    return (
        sa.exists().where(facet.run_number == run_number, facet.key == TOOL, facet.value == tool) if tool else sa.true()
    )


def _holders(tx: Tx, basis: Basis, period: Period, sessions: Collection[str]) -> _Holders:
    """A run with no session is a session of one, under its id."""
    facet, holders, named = run_facets.c, _Holders(), sa.bindparam("sessions", type_=runs.c.id.type, expanding=True)
    carried = sa.select(runs.c.session_id, facet.key, facet.value).join_from(runs, run_facets)
    carried = carried.where(basis.holds(runs.c.number, period))
    # With IS NULL, SQLite would walk every run that has no session.
    lone = carried.where(runs.c.id.in_(named), sa.func.coalesce(runs.c.session_id, "") == "")
    rows = sa.union_all(carried.where(runs.c.session_id.in_(named)).distinct(), lone).subquery().c
    counted = sa.select(rows.key, rows.value, sa.func.count()).group_by(rows.key, rows.value)
    for chunk in chunks(sorted(sessions)):
        holders.update({(key, value): count for key, value, count in tx.execute(counted, {"sessions": chunk}).all()})
    return holders


def _tallies(affected: _Holders, spared: _Holders) -> dict[str, dict[str, Tally]]:
    tallies: dict[str, dict[str, Tally]] = {}
    for pair in sorted(affected.keys() | spared.keys()):
        tallies.setdefault(pair[0], {})[pair[1]] = Tally(affected[pair], affected[pair] + spared[pair])
    return tallies


def _tool_of(tx: Tx, behavior_id: int) -> str | None:
    named = sa.select(behavior_patterns.c.tool).where(behavior_patterns.c.behavior_id == behavior_id)
    tools = tx.scalars(named.where(behavior_patterns.c.tool != "").distinct())
    return tools[0] if len(tools) == 1 else None
