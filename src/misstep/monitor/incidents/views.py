"""Incidents as people and programs read them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import agent_by_id
from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Tx
from misstep.monitor.behaviors.catalog import get_behavior
from misstep.monitor.behaviors.rates import Period
from misstep.monitor.behaviors.tables import behavior_runs
from misstep.monitor.incidents.lifecycle import MOVES, IncidentRef, IncidentStatus, Move, is_undated
from misstep.monitor.incidents.tables import Happening, incident_timeline, incidents
from misstep.wire.shapes import Name, Number, Page, PageRequest, Shape

BASELINE = timedelta(days=7)  # of traffic before an incident, without which a new version has nothing to differ from


class Incident(Shape):
    id: int
    agent: str
    behavior_id: int
    name: str = Field(description="Its behavior's.")
    status: IncidentStatus
    allowed: list[Move] = Field(description="What can be done with it now.")
    undated: bool = Field(description="It rests on imported runs with no time, so its times are the import's.")
    run_count: int = Field(description="The behavior's runs from when it began until it was resolved.")
    session_count: int
    began_at: datetime = Field(description="When its first run started.")
    last_seen: datetime | None
    opened_at: datetime
    acknowledged_at: datetime | None
    muted_until: datetime | None
    resolved_at: datetime | None


class TimelineEntry(Shape):
    what: Happening
    text: str
    note: str | None
    author: str
    at: datetime


class IncidentFilter(PageRequest):
    agent: Name | None = None
    behavior: Number | None = Field(default=None, description="A behavior's id.")
    status: IncidentStatus | Literal["unresolved"] | None = None


def list_incidents(tx: Tx, agent_ids: Sequence[int] | None, wanted: IncidentFilter) -> Page[Incident]:
    """The newest first."""
    query = incidents.select().where(_has_status(wanted.status, tx.now))
    query = query if agent_ids is None else query.where(incidents.c.agent_id.in_(agent_ids))
    query = query if wanted.behavior is None else query.where(incidents.c.behavior_id == wanted.behavior)
    rows, cursor = page_of(tx, query, [incidents.c.id], wanted)
    refs = [IncidentRef(**{column.name: row._mapping[column] for column in incidents.c}) for row in rows]
    return Page(items=[view_of(tx, ref) for ref in refs], next_cursor=cursor)


def view_of(tx: Tx, incident: IncidentRef) -> Incident:
    member, status = behavior_runs.c, incident.status(tx.now)
    counts = sa.select(sa.func.count(), sa.func.count(member.session.distinct()), sa.func.max(member.started_at))
    own = counts.where(member.behavior_id == incident.behavior_id, period_of(incident).holds(member.started_at))
    run_count, session_count, last_seen = tx.execute(own).one()
    return Incident.model_validate(
        vars(incident)
        | {
            "agent": agent_by_id(tx, incident.agent_id).name,
            "name": get_behavior(tx, incident.behavior_id).name,
            "status": status,
            "allowed": MOVES[status],
            "undated": is_undated(tx, incident.id),
            "run_count": run_count,
            "session_count": session_count,
            "last_seen": last_seen,
            "muted_until": incident.muted_until if status is IncidentStatus.MUTED else None,
        }
    )


def period_of(incident: IncidentRef, *, with_baseline: bool = False) -> Period:
    until = incident.resolved_at and incident.resolved_at + timedelta(microseconds=1)
    return Period(since=incident.began_at - BASELINE if with_baseline else incident.began_at, until=until)


def timeline_of(tx: Tx, incident_id: int) -> list[TimelineEntry]:
    own = incident_timeline.select().where(incident_timeline.c.incident_id == incident_id)
    return [TimelineEntry.model_validate(row) for row in tx.all(own.order_by(incident_timeline.c.id))]


def _has_status(status: str | None, now: datetime) -> sa.ColumnElement[bool]:
    unresolved = incidents.c.resolved_at.is_(None)
    muted = incidents.c.muted_until.is_not(None) & (incidents.c.muted_until > now)
    conditions: dict[str | None, sa.ColumnElement[bool]] = {
        None: sa.true(),
        "unresolved": unresolved,
        IncidentStatus.OPEN: unresolved & ~muted & incidents.c.acknowledged_at.is_(None),
        IncidentStatus.ACKNOWLEDGED: unresolved & ~muted & incidents.c.acknowledged_at.is_not(None),
        IncidentStatus.MUTED: unresolved & muted,
        IncidentStatus.RESOLVED: ~unresolved,
    }
    return conditions[status]
