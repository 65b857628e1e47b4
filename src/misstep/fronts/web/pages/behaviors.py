"""The list of behaviors, a behavior's page, and behaviors on the Overview, a run and the list of runs."""

from collections.abc import Container
from datetime import date, datetime

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.web import charts
from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.visit import Visit
from misstep.monitor.behaviors.occurrences import Occurrences
from misstep.monitor.search.detail import RunDetail
from misstep.monitor.search.overview import Overview
from misstep.monitor.search.window import WindowRequest
from misstep.operations import behaviors
from misstep.operations.incidents import list_incidents, segment_behavior
from misstep.operations.runs import list_runs
from misstep.operations.settings import get_model_in_use
from misstep.wire import links
from misstep.wire.wording import counted

MOST_LISTED = 1000
RUNS_SHOWN = 6


@page("/behaviors")
def behaviors_page(visit: Visit) -> Response:
    agent = visit.agent
    unresolved = visit.call(list_incidents, agent=agent, status="unresolved", limit=MOST_LISTED).items
    listed = visit.call(behaviors.list_behaviors, **query_for(visit, "status", "cursor"), agent=agent)
    return visit.render(
        "behaviors/list.html",
        agent=agent,
        listed=listed,
        within=_bounds(visit),
        incidents={incident.behavior_id: incident for incident in unresolved},
        model=visit.call(get_model_in_use).model,
    )


@page("/behaviors/{id}")
def behavior_page(visit: Visit) -> Response:
    window = query_for(visit)
    behavior = visit.call(behaviors.get_behavior, id=visit.path["id"], **window)
    if behavior.merged_into:
        return visit.redirect(
            links.behavior(behavior.merged_into), toast=f"“{behavior.name}” was merged into this one."
        )
    segmentation = visit.call(segment_behavior, id=behavior.id, **query_for(visit, "dimension"))
    occurrences = visit.call(behaviors.get_occurrences, id=behavior.id, dimension=segmentation.dimension, **window)
    return visit.render(
        "behaviors/behavior.html",
        agent=behavior.agent,
        behavior=behavior,
        window=window,
        within=_bounds(visit),
        segmentation=segmentation,
        occurrences=occurrences,
        points=share_points(occurrences, behavior.agent, behavior.id),
        runs=visit.call(list_runs, agent=behavior.agent, behavior=behavior.id, limit=RUNS_SHOWN).items,
        incidents=visit.call(list_incidents, behavior=behavior.id).items,
        others=behavior_options(visit, behavior.agent, besides={behavior.id}),
        model=visit.call(get_model_in_use).model,
    )


@form("/behaviors", shown_on=behaviors_page)
def flag(visit: Visit) -> Response:
    behavior = visit.call(behaviors.flag_behavior, **visit.fields(behaviors.flag_behavior) | {"agent": visit.agent})
    return visit.redirect(links.behavior(behavior.id), toast="The behavior is flagged.")


@form("/behaviors/rediscover")
def rediscover(visit: Visit) -> Response:
    found = len(visit.call(behaviors.rediscover_behaviors, agent=visit.agent).discovered)
    toast = f"Found {counted(found, 'new behavior')}." if found else "Nothing new: the behaviors are up to date."
    return visit.redirect(links.behaviors(visit.agent), toast=toast)


@form("/behaviors/{id}", shown_on=behavior_page)
def review(visit: Visit) -> Response:
    behavior = visit.call(behaviors.review_behavior, **visit.fields(behaviors.review_behavior) | visit.path)
    watching = "An incident on it now raises an alert." if behavior.watched else "You no longer watch it."
    return visit.redirect(links.behavior(behavior.id), toast=watching if "watched" in visit.form else "Saved.")


@form("/behaviors/{id}/merge")
def merge(visit: Visit) -> Response:
    target = visit.call(behaviors.merge_behavior, **visit.fields(behaviors.merge_behavior) | visit.path)
    return visit.redirect(links.behavior(target.id), toast="The two are now one behavior.")


@form("/behaviors/{id}/dismiss")
def dismiss(visit: Visit) -> Response:
    behavior = visit.call(behaviors.dismiss_behavior, **visit.path)
    return visit.redirect(links.behaviors(behavior.agent), toast="Dismissed. It will not be discovered again.")


@form("/behaviors/{id}/restore")
def restore(visit: Visit) -> Response:
    return visit.redirect(links.behavior(visit.call(behaviors.restore_behavior, **visit.path).id), toast="Restored.")


@form("/behaviors/add-run")
def add_run(visit: Visit) -> Response:
    behavior = visit.call(behaviors.add_run_to_behavior, **visit.fields(behaviors.add_run_to_behavior))
    return visit.redirect(visit.back, toast=f"The run is now in “{behavior.name}”.")


@form("/behaviors/take-out-run")
def take_out_run(visit: Visit) -> Response:
    behavior = visit.call(behaviors.take_run_out_of_behavior, **visit.fields(behaviors.take_run_out_of_behavior))
    return visit.redirect(visit.back, toast=f"The run is out of “{behavior.name}”, and stays out.")


@section("overview.cards", order=10)
def top_behaviors(visit: Visit, *, overview: Overview) -> Markup:
    return visit.fragment("behaviors/card.html", overview=overview)


@section("run.findings", order=10)
def behaviors_of_the_run(visit: Visit, *, run: RunDetail) -> Markup | None:
    if not run.behaviors and not visit.can(behaviors.flag_behavior):
        return None
    others = behavior_options(visit, run.agent, besides={tag.id for tag in run.behaviors})
    return visit.fragment("behaviors/of_run.html", run=run, others=others, model=visit.call(get_model_in_use).model)


@section("runs.filters", order=10)
def behavior_filter(visit: Visit, *, agent: str) -> Markup:
    return visit.fragment("behaviors/filter.html", options=behavior_options(visit, agent))


def query_for(visit: Visit, *names: str) -> dict[str, str]:
    """The address's window, and these other values of its query."""
    return {name: visit.query[name] for name in ("days", "since", "until", *names) if visit.query.get(name)}


def _bounds(visit: Visit) -> dict[str, datetime | None]:
    """The address's window, as a link to runs takes it."""
    window = WindowRequest.model_validate(query_for(visit)).window(visit.installation.clock())
    return {"since": window.since, "until": window.until}


def behavior_options(visit: Visit, agent: str, *, besides: Container[int] = ()) -> list[tuple[int, str]]:
    named = visit.call(behaviors.list_behavior_names, agent=agent).items
    return [(behavior.id, behavior.name) for behavior in named if behavior.id not in besides]


def share_points(occurrences: Occurrences, agent: str, behavior_id: int) -> list[charts.Point]:
    def link(day: date) -> str:
        return links.runs(agent, behavior=behavior_id, **charts.day_bounds(day))

    return charts.rate_points(((day.day, day.share) for day in occurrences.by_day), link=link, of="graded runs")
