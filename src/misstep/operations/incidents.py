"""Incidents, and where a behavior concentrates."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.store.paging import page_of_list
from misstep.infra.store.transaction import Tx
from misstep.monitor.behaviors.catalog import get_behavior
from misstep.monitor.behaviors.examples import Example, typical_examples
from misstep.monitor.incidents import lifecycle, views
from misstep.monitor.incidents.lifecycle import IncidentRef
from misstep.monitor.incidents.opening import THRESHOLDS, Thresholds
from misstep.monitor.incidents.segmentation.explorer import Dimension, Segmentation, dimensions_of, segment
from misstep.monitor.incidents.views import Incident, IncidentFilter, TimelineEntry
from misstep.operations.behaviors import SlicedWindow, reach_behavior
from misstep.operations.operation import Call, Effect, operation
from misstep.wire.shapes import Moment, Name, Number, Page, PageRequest, Request


class OneIncident(Request):
    id: Number = Field(description="The incident's id.")


class ReadIncident(OneIncident):
    dimension: Name | None = Field(None, description="The one to break the segmentation down by.")


class MoveIncident(OneIncident):
    note: str | None = Field(None, max_length=2_000, description="For the timeline.")


class MuteIncident(MoveIncident):
    until: Moment = Field(description="A time, or a date for its start in UTC.")


class ListDimensions(PageRequest):
    agent: Name


class IncidentDetail(Incident):
    timeline: list[TimelineEntry]
    segmentation: Segmentation = Field(description="Over the incident and the week before it.")
    examples: list[Example] = Field(description="Typical quotes.")


def reach_incident(call: Call, tx: Tx, incident_id: int) -> IncidentRef:
    incident = lifecycle.get_incident(tx, incident_id)
    call.agent_with_id(tx, incident.agent_id)
    return incident


@operation("GET /eval/incidents", Effect.READ, Role.VIEWER)
def list_incidents(call: Call, request: IncidentFilter) -> Page[Incident]:
    """List incidents, the newest first. One opens when a behavior keeps recurring."""
    with call.read() as tx:
        return views.list_incidents(tx, call.agent_ids(tx, request.agent), request)


@operation("GET /eval/incidents/{id}", Effect.READ, Role.VIEWER)
def get_incident(call: Call, request: ReadIncident) -> IncidentDetail:
    """Read an incident: its timeline, where it concentrates, and typical quotes."""
    with call.read() as tx:
        incident = reach_incident(call, tx, request.id)
        behavior, period = get_behavior(tx, incident.behavior_id), views.period_of(incident, with_baseline=True)
        return IncidentDetail(
            **dict(views.view_of(tx, incident)),
            timeline=views.timeline_of(tx, incident.id),
            segmentation=segment(tx, behavior, period, request.dimension),
            examples=typical_examples(tx, behavior.id, views.period_of(incident)),
        )


@operation("POST /eval/incidents/{id}/acknowledge", Effect.WRITE, Role.EDITOR)
def acknowledge_incident(call: Call, request: MoveIncident) -> Incident:
    """Say that someone is looking at an incident."""
    with call.write() as tx:
        lifecycle.acknowledge(tx, reach_incident(call, tx, request.id).id, author=call.caller.name, note=request.note)
        return _view(tx, request.id)


@operation("POST /eval/incidents/{id}/resolve", Effect.WRITE, Role.EDITOR)
def resolve_incident(call: Call, request: MoveIncident) -> Incident:
    """Close an incident. If its behavior recurs in runs that start later, a new one opens."""
    with call.write() as tx:
        lifecycle.resolve(tx, reach_incident(call, tx, request.id).id, author=call.caller.name, note=request.note)
        return _view(tx, request.id)


@operation("POST /eval/incidents/{id}/mute", Effect.WRITE, Role.EDITOR)
def mute_incident(call: Call, request: MuteIncident) -> Incident:
    """Silence the alerts on an incident's behavior until a date."""
    with call.write() as tx:
        incident = reach_incident(call, tx, request.id)
        lifecycle.mute(tx, incident.id, request.until, author=call.caller.name, note=request.note)
        return _view(tx, request.id)


@operation("POST /eval/incidents/{id}/unmute", Effect.WRITE, Role.EDITOR)
def unmute_incident(call: Call, request: MoveIncident) -> Incident:
    """End a mute early."""
    with call.write() as tx:
        lifecycle.unmute(tx, reach_incident(call, tx, request.id).id, author=call.caller.name, note=request.note)
        return _view(tx, request.id)


@operation("GET /eval/behaviors/{id}/segments", Effect.READ, Role.VIEWER)
def segment_behavior(call: Call, request: SlicedWindow) -> Segmentation:
    """Find where a behavior concentrates. Every dimension is ranked by rate, corrected for the many comparisons."""
    with call.read() as tx:
        return segment(tx, reach_behavior(call, tx, request.id), request.window(tx.now), request.dimension)


@operation("GET /eval/dimensions", Effect.READ, Role.VIEWER)
def list_dimensions(call: Call, request: ListDimensions) -> Page[Dimension]:
    """List what an agent's runs can be segmented by: model, agent version, tool and its own attributes."""
    with call.read() as tx:
        return page_of_list(dimensions_of(tx, call.agent(tx, request.agent).id), request)


@operation("GET /settings/incidents", Effect.READ, Role.VIEWER)
def get_incident_thresholds(call: Call, request: Request) -> Thresholds:
    """Read when an incident opens."""
    with call.read() as tx:
        return THRESHOLDS.get(tx)


@operation("PUT /settings/incidents", Effect.WRITE, Role.ADMIN)
def set_incident_thresholds(call: Call, request: Thresholds) -> Thresholds:
    """Choose when an incident opens. It applies from a behavior's next run."""
    with call.write() as tx:
        return THRESHOLDS.change(tx, request)


def _view(tx: Tx, incident_id: int) -> Incident:
    return views.view_of(tx, lifecycle.get_incident(tx, incident_id))
