"""Counting graded sessions by each value that their runs carry."""

import random
from collections import Counter, defaultdict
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

_Holders = dict[tuple[str, str], set[str]]  # the sessions with each dimension and value
_Sessions = dict[str, int]  # each with one of its runs


@dataclass(frozen=True, kw_only=True)
class Counts:
    everyone: Tally
    tallies: dict[str, dict[str, Tally]]  # by dimension and value
    weights: Weights
    tool: str | None  # only sessions that called it were counted


def count_sessions(tx: Tx, behavior: BehaviorRef, period: Period) -> Counts:
    """A session is one unit, since its runs share a customer and a fate. It has each value that its runs have."""
    basis = basis_of(tx, behavior)
    members = sa.select(behavior_runs.c.session, behavior_runs.c.run_number)
    shown: _Sessions = dict(tx.execute(members.where(is_member(behavior.id, basis, period))).all())
    affected = {one: shown[one] for one in random.Random(0).sample(sorted(shown), min(len(shown), MOST_AFFECTED))}
    having = _holders(tx, basis, period, affected)
    # Calling the tool that a fault is about explains nothing, and nor does whatever goes with calling it.
    tool = _tool_of(tx, behavior.id)
    tool = tool if tool and affected and len(having.get((TOOL, tool), ())) == len(affected) else None
    drawn, weight = _draw(tx, basis, period, tool)
    spared = {session: number for session, number in drawn.items() if session not in shown}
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


def _draw(tx: Tx, basis: Basis, period: Period, tool: str | None) -> tuple[_Sessions, float]:
    """A sample of the graded sessions that is the same each time, and how many sessions each of it stands for.

    A session is drawn with its first run, so a long one has the same chance as a short one.
    """
    graded, earlier = basis.runs(period), runs.alias("earlier").c
    pool = sa.select(graded.c.run_number).where(_calls(graded.c.run_number, tool))
    weight = max(1, _most_runs(tx, basis, period, tool) / MOST_RUNS)
    picked = pool.where(graded.c.run_number % (_CIRCLE // 2) * _GOLDEN % _CIRCLE < round(_CIRCLE / weight))
    is_first = ~sa.exists().where(
        earlier.session_id == runs.c.session_id,
        earlier.number < runs.c.number,
        basis.holds(earlier.number, period),
        _calls(earlier.number, tool),
    )
    sessions = sa.select(sa.func.coalesce(runs.c.session_id, runs.c.id), runs.c.number)
    return dict(tx.execute(sessions.where(runs.c.number.in_(picked), is_first)).all()), weight


def _most_runs(tx: Tx, basis: Basis, period: Period, tool: str | None) -> int:
    """How many there are to draw from, at most. Two counts of an index are far quicker than the exact join."""
    number = basis.runs(period).c.run_number
    graded, first, last = tx.execute(sa.select(sa.func.count(), sa.func.min(number), sa.func.max(number))).one()
    if not (tool and graded):
        return int(graded)
    facet = run_facets.c
    calling = (facet.agent_id == basis.agent_id, facet.key == TOOL, facet.value == tool)
    return min(int(graded), tx.count(run_facets, *calling, facet.run_number.between(first, last)))


def _calls(run_number: sa.ColumnElement[Any], tool: str | None) -> sa.ColumnElement[bool]:
    facet = run_facets.alias().c
    return (
        sa.exists().where(facet.run_number == run_number, facet.key == TOOL, facet.value == tool) if tool else sa.true()
    )


def _holders(tx: Tx, basis: Basis, period: Period, sessions: _Sessions) -> _Holders:
    facet, holders = run_facets.c, defaultdict[tuple[str, str], set[str]](set)
    query = sa.select(runs.c.session_id, facet.key, facet.value).join_from(runs, run_facets).distinct()
    for chunk in chunks(sorted(sessions)):
        for session, key, value in tx.all(
            query.where(runs.c.session_id.in_(chunk), basis.holds(runs.c.number, period))
        ):
            holders[key, value].add(session)
    # The rest are runs with no session, each a session of one.
    found = set().union(*holders.values())
    lone = {number: session for session, number in sessions.items() if session not in found}
    for numbers in chunks(sorted(lone)):
        for number, key, value in tx.all(
            sa.select(*facet["run_number", "key", "value"]).where(facet.run_number.in_(numbers))
        ):
            holders[key, value].add(lone[number])
    return holders


def _tallies(affected: _Holders, spared: _Holders) -> dict[str, dict[str, Tally]]:
    tallies: dict[str, dict[str, Tally]] = {}
    for pair in sorted(affected.keys() | spared.keys()):
        shown, others = len(affected.get(pair, ())), len(spared.get(pair, ()))
        tallies.setdefault(pair[0], {})[pair[1]] = Tally(shown, shown + others)
    return tallies


def _tool_of(tx: Tx, behavior_id: int) -> str | None:
    named = sa.select(behavior_patterns.c.tool).where(behavior_patterns.c.behavior_id == behavior_id)
    tools = tx.scalars(named.where(behavior_patterns.c.tool != "").distinct())
    return tools[0] if len(tools) == 1 else None
