"""Writing runs. The same run again changes nothing, and a changed one is a new revision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import ensure_agent, lock_agents
from misstep.infra.store import counters
from misstep.infra.store.transaction import Row, Tx, chunks
from misstep.runs.loading import CONTEXT_TURNS, load_runs, refs_by_number
from misstep.runs.packing import PackedRun, outline, under_next_id
from misstep.runs.tables import RUN_WORDS, run_bodies, run_facets, runs

RUNS_COUNTER = "runs"
INGESTED_COUNTER = "ingested_runs"  # it does not fall when runs are deleted

_BY_NUMBER = runs.update().where(runs.c.number == sa.bindparam("run_number"))


@dataclass(frozen=True)
class RunsStored:
    """These runs are new, or have a new revision."""

    numbers: list[int]


@dataclass(frozen=True, kw_only=True)
class Stored:
    ids: list[str]  # in the order given
    added: int
    revised: int


@dataclass(frozen=True, kw_only=True)
class _Written:
    run: PackedRun
    number: int
    agent_id: int
    revision: int
    started_at: datetime
    undated: bool


def store_runs(
    tx: Tx, packed: Sequence[PackedRun], *, may_change_agent: bool = False, imported: bool = False
) -> Stored:
    """`may_change_agent` is for traces, whose late spans can show whose run it really is."""
    agent_ids = {name: ensure_agent(tx, name).id for name in sorted({run.agent for run in packed})}
    lock_agents(tx, agent_ids.values())
    known = _known(tx, [run.id for run in packed])
    while not may_change_agent and (taken := _taken(packed, known, agent_ids)):
        packed = [under_next_id(run) if run.id in taken else run for run in packed]
        known |= _known(tx, [run.id for run in packed if run.id not in known])
    latest = {run.id: run for run in packed}.values()
    added = _insert(tx, [run for run in latest if run.id not in known], agent_ids, imported)
    changed = [run for run in latest if run.id in known and _differs(run, known[run.id], agent_ids[run.agent])]
    revised = _revise(tx, changed, known, agent_ids)
    written = added + revised
    if written:
        _write_contents(tx, written)
        later = _revise_later_turns(tx, written)
        _trim_outlines(tx, later + [one.number for one in written if _may_resend_history(one.run)])
        tx.emit(RunsStored([one.number for one in written] + later))
        counters.add(tx, RUNS_COUNTER, len(added))
        counters.add(tx, INGESTED_COUNTER, len(added))
    return Stored(ids=[run.id for run in packed], added=len(added), revised=len(revised))


def _known(tx: Tx, ids: Sequence[str]) -> dict[str, Row]:
    query = sa.select(*runs.c["id", "number", "agent_id", "revision", "digest", "started_at", "undated"])
    return {row.id: row for chunk in chunks(ids) for row in tx.all(query.where(runs.c.id.in_(chunk)))}


def _taken(packed: Sequence[PackedRun], known: dict[str, Row], agent_ids: dict[str, int]) -> set[str]:
    """The ids that another agent's runs have. An imported export may hold even the id that a run hashes to."""
    return {run.id for run in packed if run.id in known and known[run.id].agent_id != agent_ids[run.agent]}


def _differs(run: PackedRun, row: Row, agent_id: int) -> bool:
    return bool(run.columns["digest"] != row.digest or agent_id != row.agent_id)


def _insert(tx: Tx, new: Sequence[PackedRun], agent_ids: dict[str, int], imported: bool) -> list[_Written]:
    drafts = [
        _Written(
            run=run,
            number=0,
            agent_id=agent_ids[run.agent],
            revision=1,
            started_at=run.started_at or tx.now,
            undated=imported and not run.started_at,
        )
        for run in new
    ]
    if not drafts:
        return []
    rows = [{"id": one.run.id, "arrived_at": tx.now, **_columns(one)} for one in drafts]
    numbers = {
        row.id: row.number for row in tx.connection.execute(runs.insert().returning(runs.c.id, runs.c.number), rows)
    }
    return [replace(one, number=numbers[one.run.id]) for one in drafts]


def _revise(tx: Tx, changed: Sequence[PackedRun], known: dict[str, Row], agent_ids: dict[str, int]) -> list[_Written]:
    written = [
        _Written(
            run=run,
            number=known[run.id].number,
            agent_id=agent_ids[run.agent],
            revision=known[run.id].revision + 1,
            started_at=run.started_at or known[run.id].started_at,
            undated=known[run.id].undated and not run.started_at,
        )
        for run in changed
    ]
    tx.execute_many(_BY_NUMBER, [{"run_number": one.number, **_columns(one)} for one in written])
    numbers = [one.number for one in written]
    RUN_WORDS.remove(tx, numbers)
    for chunk in chunks(numbers):
        tx.execute(run_facets.delete().where(run_facets.c.run_number.in_(chunk)))
    return written


def _columns(one: _Written) -> dict[str, Any]:
    revisions = {"revision": one.revision, "body_revision": one.revision}
    start = {"started_at": one.started_at, "undated": one.undated}
    return {**one.run.columns, **revisions, **start, "agent_id": one.agent_id}


def _write_contents(tx: Tx, written: Sequence[_Written]) -> None:
    bodies = [{"run_number": one.number, "revision": one.revision, "body": one.run.body} for one in written]
    facets = [
        {"run_number": one.number, "agent_id": one.agent_id, "key": key, "value": value}
        for one in written
        for key, value in one.run.facets
    ]
    tx.execute_many(run_bodies.insert(), bodies)
    tx.execute_many(run_facets.insert(), facets)
    RUN_WORDS.add(tx, {one.number: one.run.words for one in written})


def _revise_later_turns(tx: Tx, written: Sequence[_Written]) -> list[int]:
    """A turn that comes late or changes is context for those after it, so they are graded again."""
    fresh = {one.number for one in written}
    turns = [one for one in written if one.run.columns["session_id"]]
    later: list[int] = []
    for chunk in chunks(turns):
        query = sa.select(runs.c.number, runs.c.agent_id, runs.c.session_id, runs.c.traffic).where(
            runs.c.session_id.in_({one.run.columns["session_id"] for one in chunk}),
            runs.c.started_at >= min(one.started_at for one in chunk),
        )
        reach: dict[tuple[object, ...], int] = {}  # how many more turns have a fresh one in their context
        for number, *session in tx.all(query.order_by(runs.c.started_at, runs.c.number)):
            left = reach.get(tuple(session), 0)
            reach[tuple(session)] = CONTEXT_TURNS if number in fresh else max(0, left - 1)
            if left and number not in fresh:
                later.append(number)
    for numbers in chunks(later):
        tx.execute(runs.update().where(runs.c.number.in_(numbers)).values(revision=runs.c.revision + 1))
    return later


def _may_resend_history(run: PackedRun) -> bool:
    return bool(run.columns["session_id"]) and run.user_turns > 1


def _trim_outlines(tx: Tx, numbers: Sequence[int]) -> None:
    """A turn that resends the conversation is listed by its own request, not the conversation's first."""
    loaded = load_runs(tx, refs_by_number(tx, numbers))
    tx.execute_many(_BY_NUMBER, [{"run_number": number, **outline(run)} for number, run in loaded.items()])
