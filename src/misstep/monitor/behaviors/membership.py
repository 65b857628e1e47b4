"""Which runs are in which behavior: what failures and patterns say, unless a person said otherwise."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.transaction import Row, Tx, chunks
from misstep.monitor.behaviors.events import BehaviorDiscovered, RunsJoinedBehavior, RunsLeftBehavior
from misstep.monitor.behaviors.patterns import Patterns, patterns_of
from misstep.monitor.behaviors.signatures import Signature
from misstep.monitor.behaviors.tables import ACTIVE, behavior_choices, behavior_runs, behaviors, failures
from misstep.monitor.recency import recent_runs
from misstep.runs.deleting import RunsGoing
from misstep.runs.tables import runs
from misstep.wire.vocabulary import Traffic

_Pair = tuple[int, int]  # a behavior's id and a run's number
_WHY = ("judge_id", "judge_version", "engine", "verdict_id", "part")


@dataclass(kw_only=True)
class _Moves:
    joined: dict[int, list[dict[str, Any]]] = field(default_factory=dict)  # new rows, by behavior
    left: set[int] = field(default_factory=set)


def place(
    tx: Tx, agent_id: int, numbers: Collection[int], *, landed: Collection[int] = (), discovered: Collection[int] = ()
) -> None:
    """Put these runs where they belong, and say so. The caller holds the agent's lock.

    `landed` are the runs that have just been graded, and `discovered` the behaviors that have just been made.
    """
    patterns, moves = patterns_of(tx, agent_id), _Moves()
    for chunk in chunks(sorted(numbers)):
        _write(tx, chunk, _wanted(tx, agent_id, chunk, patterns), moves)
    names = sa.select(behaviors.c.id, behaviors.c.name).where(behaviors.c.status.in_(ACTIVE)).order_by(behaviors.c.id)
    for behavior_id in sorted(moves.left):
        tx.emit(RunsLeftBehavior(behavior_id=behavior_id, agent_id=agent_id))
    for behavior_id, name in tx.all(names.where(behaviors.c.id.in_(moves.joined))):
        joined = [row["run_number"] for row in moves.joined[behavior_id]]
        recent = bool(recent_runs(tx, (number for number in joined if number in landed)))
        if behavior_id in discovered:
            tx.emit(BehaviorDiscovered(behavior_id=behavior_id, agent_id=agent_id, name=name, recent=recent))
        tx.emit(RunsJoinedBehavior(behavior_id=behavior_id, agent_id=agent_id, run_numbers=joined, recent=recent))


def remove_deleted(tx: Tx, event: RunsGoing) -> None:
    leaving = behavior_runs.delete().where(behavior_runs.c.run_number.in_(event.numbers))
    for behavior_id in sorted(set(tx.scalars(leaving.returning(behavior_runs.c.behavior_id)))):
        tx.emit(RunsLeftBehavior(behavior_id=behavior_id, agent_id=event.agent_id))


def _wanted(tx: Tx, agent_id: int, numbers: Sequence[int], patterns: Patterns) -> dict[_Pair, dict[str, Any]]:
    session = sa.func.coalesce(runs.c.session_id, runs.c.id).label("session")
    outline = sa.select(runs.c.number.label("run_number"), runs.c.started_at, session, runs.c.agent_id, runs.c.traffic)
    live = {
        row.run_number: {"run_number": row.run_number, "started_at": row.started_at, "session": row.session}
        for row in tx.all(outline.where(runs.c.number.in_(numbers)))
        if row.agent_id == agent_id and row.traffic is Traffic.LIVE
    }
    chosen = tx.all(behavior_choices.select().where(behavior_choices.c.run_number.in_(numbers)))
    choices = {(row.behavior_id, row.run_number): row.belongs for row in chosen}
    reasons: dict[_Pair, dict[str, Any]] = {pair: dict.fromkeys(_WHY) for pair, belongs in choices.items() if belongs}
    found = failures.select().where(failures.c.run_number.in_(numbers))
    for failure in tx.all(found.order_by(failures.c.judge_id.desc(), failures.c.part.desc())):
        homes = [(behavior_id, failure.run_number) for behavior_id in _homes(failure, patterns)]
        # Taken out of a general behavior, a run must not come back with a specific one that grows out of it.
        if homes and not failure.excused and all(choices.get(home, True) for home in homes):
            reasons[homes[0]] = {name: getattr(failure, name) for name in _WHY}
    return {pair: {"behavior_id": pair[0], **live[pair[1]], **why} for pair, why in reasons.items() if pair[1] in live}


def _homes(failure: Row, patterns: Patterns) -> Iterator[int]:
    known = patterns.get(failure.judge_id, {})
    lineage = Signature(failure.kind, failure.tool, failure.detail).lineage
    return (known[pattern].behavior_id for pattern in lineage if pattern in known)


def _write(tx: Tx, numbers: Sequence[int], wanted: dict[_Pair, dict[str, Any]], moves: _Moves) -> None:
    stored = tx.all(behavior_runs.select().where(behavior_runs.c.run_number.in_(numbers)))
    before = {(row.behavior_id, row.run_number): row._asdict() for row in stored}
    tx.upsert(behavior_runs, [row for pair, row in wanted.items() if row != before.get(pair)])
    gone = [{"behavior": behavior_id, "run": number} for behavior_id, number in before.keys() - wanted.keys()]
    one = (behavior_runs.c.behavior_id == sa.bindparam("behavior")) & (
        behavior_runs.c.run_number == sa.bindparam("run")
    )
    tx.execute_many(behavior_runs.delete().where(one), gone)
    moves.left.update(row["behavior"] for row in gone)
    for pair in sorted(wanted.keys() - before.keys()):
        moves.joined.setdefault(pair[0], []).append(wanted[pair])
