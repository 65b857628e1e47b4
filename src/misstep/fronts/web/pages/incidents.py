"""The list of incidents with the segmentation explorer, an incident's page, and its Overview and Settings sections."""

from datetime import timedelta
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.pages.behaviors import RUNS_SHOWN, behavior_options, query_for, share_points
from misstep.fronts.web.pages.settings import back_to, settings_page
from misstep.fronts.web.visit import Visit
from misstep.monitor.incidents.views import Incident
from misstep.monitor.search.overview import Overview
from misstep.operations import incidents
from misstep.operations.behaviors import get_occurrences
from misstep.operations.operation import Operation
from misstep.operations.public_reports import list_public_reports
from misstep.operations.runs import list_runs
from misstep.wire import links
from misstep.wire.errors import NotFound

INCIDENTS_SHOWN = 20
USUAL_MUTE = timedelta(days=7)

_MOVES: dict[str, tuple[Operation[Any, Incident], str]] = {
    "acknowledge": (incidents.acknowledge_incident, "Acknowledged."),
    "mute": (incidents.mute_incident, "Muted. Its behavior raises no alerts meanwhile."),
    "unmute": (incidents.unmute_incident, "Unmuted."),
    "resolve": (incidents.resolve_incident, "Resolved. If it recurs, a new incident opens."),
}


@page("/incidents")
def incidents_page(visit: Visit) -> Response:
    agent, status = visit.agent, visit.query.get("status") or "unresolved"
    cursor = visit.query.get("cursor") or None
    listed = visit.call(incidents.list_incidents, agent=agent, status=status, cursor=cursor, limit=INCIDENTS_SHOWN)
    behaviors = behavior_options(visit, agent)
    worst = max(listed.items, key=lambda incident: incident.session_count, default=None)
    explored = visit.query.get("behavior") or (worst.behavior_id if worst else behaviors and behaviors[0][0])
    return visit.render(
        "incidents/list.html",
        agent=agent,
        shown=status,
        listed=listed,
        behaviors=behaviors,
        segmentation=explored and visit.call(incidents.segment_behavior, id=explored, **query_for(visit, "dimension")),
        thresholds=visit.call(incidents.get_incident_thresholds),
    )


@page("/incidents/{id}")
def incident_page(visit: Visit) -> Response:
    incident = visit.call(incidents.get_incident, id=visit.path["id"], dimension=visit.query.get("dimension") or None)
    segmentation, behavior_id = incident.segmentation, incident.behavior_id
    span = {"since": segmentation.since, "until": segmentation.until}
    occurrences = visit.call(get_occurrences, id=behavior_id, dimension=segmentation.dimension, **span)
    own_runs = {"behavior": behavior_id, "since": incident.began_at, "until": segmentation.until}
    return visit.render(
        "incidents/incident.html",
        agent=incident.agent,
        incident=incident,
        occurrences=occurrences,
        points=share_points(occurrences, incident.agent, behavior_id),
        runs=visit.call(list_runs, agent=incident.agent, limit=RUNS_SHOWN, **own_runs).items,
        runs_link=links.runs(incident.agent, **own_runs),
        usual_mute=visit.installation.clock() + USUAL_MUTE,
        reports=visit.call(list_public_reports, id=incident.id).items,
    )


@form("/incidents/{id}/{move}", shown_on=incident_page)
def move(visit: Visit) -> Response:
    if visit.path["move"] not in _MOVES:
        raise NotFound(f"An incident's moves are: {', '.join(_MOVES)}.")
    operation, toast = _MOVES[visit.path["move"]]
    incident = visit.call(operation, **visit.fields(operation) | {"id": visit.path["id"]})
    return visit.redirect(links.incident(incident.id), toast=toast)


@section("overview.cards", order=20)
def open_incidents(visit: Visit, *, overview: Overview) -> Markup:
    return visit.fragment("incidents/card.html", overview=overview)


@section("settings", order=35)
def thresholds_section(visit: Visit) -> Markup | None:
    if not visit.can(incidents.set_incident_thresholds):
        return None
    return visit.fragment("incidents/settings.html", saved=visit.call(incidents.get_incident_thresholds))


@form("/settings/incidents", shown_on=settings_page)
def save_thresholds(visit: Visit) -> Response:
    visit.call(incidents.set_incident_thresholds, **visit.settings(incidents.set_incident_thresholds))
    return back_to(visit, "incidents", "Saved. It applies from each behavior's next run.")
