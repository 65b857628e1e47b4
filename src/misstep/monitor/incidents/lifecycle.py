"""An incident's states, and the moves between them."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from misstep.accounts.agents import lock_agents
from misstep.infra.store.transaction import Tx
from misstep.monitor.incidents.tables import Happening, incident_timeline, incidents
from misstep.wire.errors import Conflict, InvalidInput, NotFound


class IncidentStatus(StrEnum):
    OPEN = "open"
    ACKNOWLEDGED = "acknowledged"
    MUTED = "muted"
    RESOLVED = "resolved"


class Move(StrEnum):
    ACKNOWLEDGE = "acknowledge"
    MUTE = "mute"
    UNMUTE = "unmute"
    RESOLVE = "resolve"


MOVES: dict[IncidentStatus, tuple[Move, ...]] = {
    IncidentStatus.OPEN: (Move.ACKNOWLEDGE, Move.MUTE, Move.RESOLVE),
    IncidentStatus.ACKNOWLEDGED: (Move.MUTE, Move.RESOLVE),
    IncidentStatus.MUTED: (Move.MUTE, Move.UNMUTE, Move.RESOLVE),
    IncidentStatus.RESOLVED: (),
}


_OPENED = incident_timeline.c.what == Happening.OPENED


@dataclass(frozen=True, kw_only=True)
class IncidentRef:
    """A stored incident without its numbers."""

    id: int
    agent_id: int
    behavior_id: int
    began_at: datetime
    opened_at: datetime
    acknowledged_at: datetime | None
    muted_until: datetime | None
    resolved_at: datetime | None

    def status(self, now: datetime) -> IncidentStatus:
        if self.resolved_at:
            return IncidentStatus.RESOLVED
        if self.muted_until and self.muted_until > now:
            return IncidentStatus.MUTED
        return IncidentStatus.ACKNOWLEDGED if self.acknowledged_at else IncidentStatus.OPEN


class MoveRefused(Conflict):
    def __init__(self, incident_id: int, status: IncidentStatus, move: Move) -> None:
        self.allowed = MOVES[status]
        advice = f"You can {' or '.join(self.allowed)} it." if self.allowed else "If it recurs, a new one opens."
        super().__init__(f"Incident {incident_id} is {status}, so you cannot {move} it. {advice}")

    @property
    def members(self) -> dict[str, object]:
        return {"allowed": list(self.allowed)}


def get_incident(tx: Tx, incident_id: int) -> IncidentRef:
    if row := tx.first(incidents.select().where(incidents.c.id == incident_id)):
        return IncidentRef(**row._asdict())
    raise NotFound(f"There is no incident {incident_id}.")


def unresolved_incident(tx: Tx, behavior_id: int) -> IncidentRef | None:
    row = tx.first(incidents.select().where(incidents.c.behavior_id == behavior_id, incidents.c.resolved_at.is_(None)))
    return IncidentRef(**row._asdict()) if row else None


def is_undated(tx: Tx, incident_id: int) -> bool:
    """It rests on imported runs that carry no time, so nobody knows whether it still happens."""
    return not tx.count(incident_timeline, incident_timeline.c.incident_id == incident_id, _OPENED)


def acknowledge(tx: Tx, incident_id: int, *, author: str, note: str | None = None) -> None:
    _move(tx, incident_id, Move.ACKNOWLEDGE, acknowledged_at=tx.now)
    add_to_timeline(tx, incident_id, Happening.ACKNOWLEDGED, "Acknowledged", author=author, note=note)


def mute(tx: Tx, incident_id: int, until: datetime, *, author: str, note: str | None = None) -> None:
    if until <= tx.now:
        raise InvalidInput(f'"until" is {until:%Y-%m-%d %H:%M} UTC, which has passed. Choose a later time.')
    _move(tx, incident_id, Move.MUTE, muted_until=until)
    text = f"Muted until {until:%Y-%m-%d %H:%M} UTC"
    add_to_timeline(tx, incident_id, Happening.MUTED, text, author=author, note=note)


def unmute(tx: Tx, incident_id: int, *, author: str, note: str | None = None) -> None:
    _move(tx, incident_id, Move.UNMUTE, muted_until=None)
    add_to_timeline(tx, incident_id, Happening.UNMUTED, "Unmuted", author=author, note=note)


def resolve(tx: Tx, incident_id: int, *, author: str, note: str | None = None) -> None:
    _move(tx, incident_id, Move.RESOLVE, resolved_at=tx.now)
    add_to_timeline(tx, incident_id, Happening.RESOLVED, "Resolved", author=author, note=note)


def add_to_timeline(
    tx: Tx, incident_id: int, what: Happening, text: str, *, author: str, note: str | None = None
) -> None:
    tx.add(incident_timeline, incident_id=incident_id, what=what, text=text, note=note, author=author, at=tx.now)


def _move(tx: Tx, incident_id: int, move: Move, **times: datetime | None) -> None:
    lock_agents(tx, [get_incident(tx, incident_id).agent_id])
    status = get_incident(tx, incident_id).status(tx.now)
    if move not in MOVES[status]:
        raise MoveRefused(incident_id, status, move)
    tx.execute(incidents.update().where(incidents.c.id == incident_id).values(times))
