"""Reading stored runs back, each with the earlier turns of its conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.store.transaction import Row, Tx, chunks
from misstep.runs.model import Run
from misstep.runs.packing import Turn, unfold
from misstep.runs.tables import run_bodies, runs
from misstep.wire.errors import NotFound
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Outcome, Traffic

# Earlier turns that a run is given. It bounds the work when an application puts all its runs in one session.
CONTEXT_TURNS = 100


@dataclass(frozen=True, kw_only=True)
class RunRef:
    """A stored run without its content."""

    number: int
    id: str
    revision: int
    agent_id: int
    agent: str
    session_id: str | None
    traffic: Traffic
    started_at: datetime
    arrived_at: datetime
    outcome: Outcome | None

    @property
    def session(self) -> str:
        """A run with no session is a session of one, under its own id."""
        return self.session_id or self.id


REFS = sa.select(
    *(runs.c[name] for name in RunRef.__dataclass_fields__ if name != "agent"), agents.c.name.label("agent")
).join_from(runs, agents)

_EARLIER = (
    sa.select(runs.c.started_at, runs.c.number)
    .where(
        *(runs.c[name] == sa.bindparam(name) for name in ("session_id", "agent_id", "traffic")),
        sa.tuple_(runs.c.started_at, runs.c.number)
        < sa.tuple_(sa.bindparam("started_at", type_=runs.c.started_at.type), sa.bindparam("number")),
    )
    .order_by(runs.c.started_at.desc(), runs.c.number.desc())
    .limit(CONTEXT_TURNS)
)


def as_refs(rows: Sequence[Row]) -> list[RunRef]:
    return [RunRef(**row._mapping) for row in rows]


def refs_by_number(tx: Tx, numbers: Sequence[int]) -> list[RunRef]:
    """Those that still exist, oldest first."""
    found = [ref for chunk in chunks(numbers) for ref in as_refs(tx.all(REFS.where(runs.c.number.in_(chunk))))]
    return sorted(found, key=lambda ref: (ref.started_at, ref.number))


def find_ref(tx: Tx, run_id: str) -> RunRef | None:
    return next(iter(as_refs(tx.all(REFS.where(runs.c.id == run_id.strip().lower())))), None)


def get_ref(tx: Tx, run_id: str) -> RunRef:
    if ref := find_ref(tx, run_id):
        return ref
    raise no_such_run(run_id)


def no_such_run(run_id: str) -> NotFound:
    return NotFound(
        f'There is no run "{shorten(run_id, 80)}". A run\'s id has 32 hex digits; a trace becomes a run '
        "a moment after its root span arrives."
    )


def recent_refs(tx: Tx, agent_id: int, limit: int) -> list[RunRef]:
    """The agent's latest live runs, newest first."""
    live = REFS.where(runs.c.agent_id == agent_id, runs.c.traffic == Traffic.LIVE)
    return as_refs(tx.all(live.order_by(runs.c.started_at.desc(), runs.c.number.desc()).limit(limit)))


def session_refs(tx: Tx, session_id: str, agent_id: int | None = None) -> list[RunRef]:
    """The runs of a session in order. With no `agent_id`, they may be several agents'."""
    query = REFS.where((runs.c.session_id == session_id) | ((runs.c.id == session_id) & runs.c.session_id.is_(None)))
    if agent_id is not None:
        query = query.where(runs.c.agent_id + 0 == agent_id)  # as an expression, or SQLite walks all the agent's runs
    return as_refs(tx.all(query.order_by(runs.c.started_at, runs.c.number)))


def conversations_of(tx: Tx, refs: Sequence[RunRef]) -> list[list[Turn]]:
    """The packed turns that `packing.unfold` needs for these runs, one list for each conversation."""
    members: dict[object, set[tuple[datetime, int]]] = {}
    for ref in refs:
        key = (ref.agent_id, ref.session_id, ref.traffic) if ref.session_id else ref.number
        members.setdefault(key, set()).update([(ref.started_at, ref.number), *_earlier(tx, ref)])
    bodies = _bodies(tx, [number for turns in members.values() for _, number in turns])
    wanted = {ref.number for ref in refs}
    return [
        [
            Turn(number=number, body=bodies[number], wanted=number in wanted)
            for _, number in sorted(turns)
            if number in bodies
        ]
        for turns in members.values()
    ]


def load_runs(tx: Tx, refs: Sequence[RunRef], *, with_session: bool = True) -> dict[int, Run]:
    """Runs by number. `global_id` is each one's id here. Without its session, a run is as it was sent."""
    conversations = conversations_of(tx, refs if with_session else [replace(ref, session_id=None) for ref in refs])
    loaded = {number: run for turns in conversations for number, run in unfold(turns)}
    return {
        ref.number: replace(loaded[ref.number], global_id=ref.id, agent=ref.agent)
        for ref in refs
        if ref.number in loaded
    }


def load_run(tx: Tx, ref: RunRef) -> Run:
    if run := load_runs(tx, [ref]).get(ref.number):
        return run
    raise no_such_run(ref.id)


def _earlier(tx: Tx, ref: RunRef) -> list[tuple[datetime, int]]:
    return [(row.started_at, row.number) for row in tx.execute(_EARLIER, vars(ref))] if ref.session_id else []


def _bodies(tx: Tx, numbers: Sequence[int]) -> dict[int, bytes]:
    latest = (run_bodies.c.run_number == runs.c.number) & (run_bodies.c.revision == runs.c.body_revision)
    query = sa.select(runs.c.number, run_bodies.c.body).join(run_bodies, latest)
    return {number: body for chunk in chunks(numbers) for number, body in tx.all(query.where(runs.c.number.in_(chunk)))}
