"""A session as it stands now: its turns, whether it is over, and whether its stored report still fits it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple

import sqlalchemy as sa

from misstep.infra.store.transaction import Row, Tx, chunks
from misstep.judging.grading.tables import current_verdicts, labels
from misstep.monitor.health.settings import REPORTS
from misstep.monitor.health.tables import session_reports
from misstep.runs.loading import REFS, RunRef
from misstep.runs.packing import indexed
from misstep.runs.tables import runs
from misstep.wire.vocabulary import Traffic

# The latest turns that a report reads. It bounds the work when an application puts all its runs in one session.
MOST_TURNS = 200

ACTIVITY = runs.c["session_id", "started_at", "arrived_at", "duration_ms", "undated"]

_TURNS = REFS.add_columns(runs.c.duration_ms, runs.c.undated)
_OF_SESSION = (
    _TURNS.where(*(runs.c[name] == sa.bindparam(name) for name in ("session_id", "agent_id", "traffic")))
    .order_by(runs.c.started_at.desc(), runs.c.number.desc())
    .limit(MOST_TURNS)
)


class SessionKey(NamedTuple):
    agent_id: int
    session: str
    traffic: Traffic = Traffic.LIVE

    @classmethod
    def of(cls, ref: RunRef) -> "SessionKey":
        return cls(ref.agent_id, ref.session, ref.traffic)


@dataclass(frozen=True, kw_only=True)
class Session:
    key: SessionKey
    refs: Sequence[RunRef]  # oldest first
    completes_at: datetime
    complete: bool
    signature: str
    stored: Row | None  # of `session_reports`

    @property
    def is_live(self) -> bool:
        return self.key.traffic is Traffic.LIVE

    @property
    def is_expired(self) -> bool:
        return self.stored is not None and self.stored.expired_at is not None

    @property
    def has_report(self) -> bool:
        return self.stored is not None and self.stored.signature is not None

    @property
    def is_reported(self) -> bool:
        """The stored report was made from just these turns, verdicts and labels."""
        return self.stored is not None and self.stored.signature == self.signature


def idle_time(tx: Tx) -> timedelta:
    return timedelta(minutes=REPORTS.get(tx).idle_minutes)


def completion(turns: Sequence[Row], idle: timedelta) -> datetime:
    """When a session with no further turn is complete. The rows hold `ACTIVITY`."""
    return max(_over_at(turn, idle) for turn in turns)


def sessions_of(tx: Tx, keys: Collection[SessionKey]) -> list[Session]:
    """Those that have a run."""
    idle, turns, stored = idle_time(tx), _turns(tx, keys), _stored(tx, keys)
    judged = _judgements(tx, [row.number for rows in turns.values() for row in rows])
    return [
        Session(
            key=key,
            refs=[RunRef(**{name: getattr(row, name) for name in RunRef.__dataclass_fields__}) for row in rows],
            completes_at=(end := completion(rows, idle)),
            complete=end <= tx.now,
            signature=_digest([(row.number, row.revision, sorted(judged[row.number])) for row in rows]),
            stored=stored.get(key),
        )
        for key, rows in turns.items()
        if rows
    ]


def _over_at(turn: Row, idle: timedelta) -> datetime:
    """No turn can follow a run with no session, and an import with no dates is history."""
    arrived_at: datetime = turn.arrived_at
    if turn.session_id is None or turn.undated:
        return arrived_at
    took = min(timedelta(milliseconds=turn.duration_ms or 0), arrived_at - turn.started_at)  # clocks may run ahead
    ended_at: datetime = turn.started_at + took
    return ended_at + idle


def _turns(tx: Tx, keys: Collection[SessionKey]) -> dict[SessionKey, list[Row]]:
    alone = {
        SessionKey(row.agent_id, row.id, row.traffic): [row]
        for chunk in chunks([key.session for key in keys])
        for row in tx.all(_TURNS.where(runs.c.id.in_(chunk)))
        if row.session_id is None
    }
    return {key: alone.get(key) or _latest_turns(tx, key) for key in keys}


def _latest_turns(tx: Tx, key: SessionKey) -> list[Row]:
    values = {"session_id": indexed(key.session), "agent_id": key.agent_id, "traffic": key.traffic}
    return list(reversed(tx.execute(_OF_SESSION, values).all()))


def _stored(tx: Tx, keys: Collection[SessionKey]) -> dict[SessionKey, Row]:
    mine = session_reports.select().where(session_reports.c.agent_id.in_({key.agent_id for key in keys}))
    return {
        SessionKey(row.agent_id, row.session): row
        for chunk in chunks([key.session for key in keys])
        for row in tx.all(mine.where(session_reports.c.session.in_(chunk)))
    }


def _judgements(tx: Tx, numbers: Sequence[int]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = defaultdict(list)
    for said in (current_verdicts.c["run_number", "verdict_id"], labels.c["run_number", "judge_id", "result", "note"]):
        for chunk in chunks(numbers):
            for number, *rest in tx.all(sa.select(*said).where(said.run_number.in_(chunk))):
                found[number].append(" ".join(map(str, rest)))
    return found


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:24]
