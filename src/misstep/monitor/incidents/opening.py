"""Opening an incident when a behavior keeps recurring, and following what becomes of the behavior."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.store.preferences import Preference
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.catalog import BUILT_IN
from misstep.monitor.behaviors.catalog import get_behavior
from misstep.monitor.behaviors.events import BehaviorDismissed, BehaviorsMerged, RunsJoinedBehavior, RunsLeftBehavior
from misstep.monitor.behaviors.tables import behavior_runs
from misstep.monitor.incidents.events import IncidentOpened
from misstep.monitor.incidents.lifecycle import add_to_timeline, is_undated, resolve, unresolved_incident
from misstep.monitor.incidents.tables import Happening, incidents
from misstep.runs.tables import runs
from misstep.wire.shapes import Request
from misstep.wire.vocabulary import Traffic
from misstep.wire.wording import counted


class Thresholds(Request):
    """An incident opens at whichever of the two is more."""

    sessions: int = Field(3, ge=1, le=1_000_000, description="Sessions that show the behavior.")
    percent: float = Field(0.5, ge=0, le=100, description="Of all the agent's sessions.")
    hours: int = Field(24, ge=1, le=24 * 30, description="Within this many hours, by when their runs started.")


THRESHOLDS = Preference("incidents", Thresholds)


@dataclass(frozen=True, kw_only=True)
class _Recurrence:
    sessions: int
    began_at: datetime
    undated: bool  # it takes imported runs that carry no time to reach the thresholds


def open_if_recurring(tx: Tx, event: RunsJoinedBehavior) -> None:
    """An incident from undated imports is opened a second time, and then as news, once dated runs bear it out."""
    incident = unresolved_incident(tx, event.behavior_id)
    if incident and not (event.recent and is_undated(tx, incident.id)):
        return
    thresholds = THRESHOLDS.get(tx)
    found = _recurrence(tx, event, thresholds, with_undated=False)
    if not (found or incident):
        found = _recurrence(tx, event, thresholds, with_undated=True)
    if found is None:
        return
    ids = {"behavior_id": event.behavior_id, "agent_id": event.agent_id}
    incident_id = incident.id if incident else tx.add(incidents, began_at=found.began_at, opened_at=tx.now, **ids)
    add_to_timeline(tx, incident_id, *_opening_line(found, thresholds, again=bool(incident)), author=BUILT_IN)
    recent = event.recent and not found.undated
    tx.emit(IncidentOpened(incident_id=incident_id, recent=recent, **ids))


def resolve_if_emptied(tx: Tx, event: RunsLeftBehavior) -> None:
    if incident := unresolved_incident(tx, event.behavior_id):
        own = (behavior_runs.c.behavior_id == event.behavior_id) & (behavior_runs.c.started_at >= incident.began_at)
        if not tx.scalar(sa.select(sa.exists().where(own))):
            note = "None of its runs is left: they moved to more specific behaviors, no longer fail, or were deleted."
            resolve(tx, incident.id, author=BUILT_IN, note=note)


def resolve_dismissed(tx: Tx, event: BehaviorDismissed) -> None:
    if incident := unresolved_incident(tx, event.behavior_id):
        resolve(tx, incident.id, author=event.author, note="Its behavior was dismissed.")


def follow_merge(tx: Tx, event: BehaviorsMerged) -> None:
    """The source's incidents become the target's. If both have an unresolved one, the target's goes on."""
    source, target = unresolved_incident(tx, event.source_id), unresolved_incident(tx, event.target_id)
    text = f"“{get_behavior(tx, event.source_id).name}” was merged into “{get_behavior(tx, event.target_id).name}”"
    for incident in filter(None, (source, target)):
        add_to_timeline(tx, incident.id, Happening.MERGED, text, author=event.author)
    if source and target:
        resolve(tx, source.id, author=event.author, note=f"It goes on as incident {target.id}.")
        tx.execute(
            incidents.update().where(incidents.c.id == target.id).values(began_at=min(source.began_at, target.began_at))
        )
    tx.execute(incidents.update().where(incidents.c.behavior_id == event.source_id).values(behavior_id=event.target_id))


def _opening_line(found: _Recurrence, thresholds: Thresholds, *, again: bool) -> tuple[Happening, str]:
    sessions = counted(found.sessions, "session")
    if found.undated:
        return Happening.IMPORTED, f"Opened at {sessions}, counting imported runs that carry no time"
    start = "Still happening:" if again else "Opened at"
    return Happening.OPENED, f"{start} {sessions} within {counted(thresholds.hours, 'hour')}"


def _recurrence(tx: Tx, event: RunsJoinedBehavior, thresholds: Thresholds, *, with_undated: bool) -> _Recurrence | None:
    """None below the thresholds. Runs from before the last resolution have been dealt with."""
    since, counts = tx.now - timedelta(hours=thresholds.hours), sa.true() if with_undated else ~runs.c.undated
    resolved_at = tx.scalar(sa.select(sa.func.max(incidents.c.resolved_at)).filter_by(behavior_id=event.behavior_id))
    member = behavior_runs.c
    query = sa.select(sa.func.count(member.session.distinct()), sa.func.min(member.started_at)).where(
        member.behavior_id == event.behavior_id,
        member.started_at > max(since, resolved_at or since),
        sa.exists().where(runs.c.number == member.run_number, counts),
    )
    sessions, began_at = tx.execute(query).one()
    among = (runs.c.agent_id == event.agent_id) & (runs.c.traffic == Traffic.LIVE) & (runs.c.started_at > since)
    if sessions < thresholds.sessions or not _is_share(tx, sessions, thresholds.percent, among & counts):
        return None
    return _Recurrence(sessions=sessions, began_at=began_at, undated=with_undated)


def _is_share(tx: Tx, sessions: int, percent: float, among: sa.ColumnElement[bool]) -> bool:
    """Counting stops as soon as there are too many, so a rare behavior in heavy traffic costs little."""
    if not percent:
        return True
    most = math.floor(round(min(sessions * 100 / percent, 2**31), 6))
    every = sa.select(sa.func.coalesce(runs.c.session_id, runs.c.id)).where(among).distinct()
    return tx.count(every.limit(most + 1).subquery()) <= most
