"""Deleting runs. Rows that quote a run refer to it and go with it; whatever else holds its text hears of it here."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from misstep.accounts.agents import lock_agents
from misstep.infra.store import counters
from misstep.infra.store.transaction import Tx, chunks
from misstep.runs.loading import RunRef, refs_by_number
from misstep.runs.sealing import SPANS_COUNTER
from misstep.runs.storage import RUNS_COUNTER
from misstep.runs.tables import RUN_WORDS, confirmations, runs, trace_pieces, traces


@dataclass(frozen=True, kw_only=True)
class RunsGoing:
    """These runs of one agent are about to be deleted. They can still be read."""

    agent_id: int
    numbers: list[int]


@dataclass(frozen=True, kw_only=True)
class SessionsGone:
    """The last run of each of these sessions has been deleted."""

    agent_id: int
    sessions: list[str]


def delete_runs(tx: Tx, refs: Sequence[RunRef]) -> int:
    """Returns how many of them were still there.

    Later turns are not graded again: without the turn that grounded it, a true claim would look invented.
    """
    lock_agents(tx, (ref.agent_id for ref in refs))
    by_agent: dict[int, list[RunRef]] = {}
    for ref in refs_by_number(tx, [ref.number for ref in refs]):
        by_agent.setdefault(ref.agent_id, []).append(ref)
    for agent_id, own in by_agent.items():
        for chunk in chunks(own):
            _delete(tx, agent_id, chunk)
    return sum(map(len, by_agent.values()))


def _delete(tx: Tx, agent_id: int, refs: Sequence[RunRef]) -> None:
    numbers, ids = [ref.number for ref in refs], [ref.id for ref in refs]
    tx.emit(RunsGoing(agent_id=agent_id, numbers=numbers))
    RUN_WORDS.remove(tx, numbers)
    _delete_traces(tx, ids)
    counters.add(tx, RUNS_COUNTER, -tx.execute(runs.delete().where(runs.c.number.in_(numbers))).rowcount)
    tx.execute(confirmations.delete().where(confirmations.c.run_id.in_(ids)))
    if gone := _emptied(tx, agent_id, {ref.session for ref in refs}):
        tx.execute(
            confirmations.delete().where(confirmations.c.agent_id == agent_id, confirmations.c.session_id.in_(gone))
        )
        tx.emit(SessionsGone(agent_id=agent_id, sessions=gone))


def _delete_traces(tx: Tx, ids: Sequence[str]) -> None:
    sent = tx.scalar(sa.select(sa.func.sum(trace_pieces.c.span_count)).where(trace_pieces.c.trace_id.in_(ids)))
    repeated = tx.scalars(traces.delete().where(traces.c.id.in_(ids)).returning(traces.c.repeated_spans))
    counters.add(tx, SPANS_COUNTER, sum(repeated) - int(sent or 0))


def _emptied(tx: Tx, agent_id: int, sessions: set[str]) -> list[str]:
    left = sa.select(runs.c.session_id).where(runs.c.session_id.in_(sessions), runs.c.agent_id == agent_id)
    return sorted(sessions - set(tx.scalars(left.distinct())))
