"""The list of runs, its filters and saved views, and its export."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from starlette.responses import Response

from misstep.fronts.responses import download
from misstep.fronts.rest.fields import from_query
from misstep.fronts.web import charts, formats
from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.visit import ALL, Visit
from misstep.monitor.search.volume import DayVolume
from misstep.operations.judges import list_judges
from misstep.operations.overview import get_status, list_agents
from misstep.operations.reading import count_runs_by_day
from misstep.operations.runs import count_matching_runs, export_runs, list_runs
from misstep.operations.saved_views import delete_view, list_views, save_view
from misstep.wire import links
from misstep.wire.errors import InvalidInput
from misstep.wire.wording import counted

MOST_CHART_DAYS = 90
LEAST_CHART_DAYS = 14

_NOT_FILTERS = ("agent", "cursor", "limit", "format", "imported")


@page("/runs")
def runs_page(visit: Visit) -> Response:
    shared: dict[str, Any] = {
        "agent": visit.agent,
        "chosen": _chosen(visit),
        "judges": visit.call(list_judges, agent=visit.agent, limit=ALL).items,
        "views": visit.call(list_views, agent=visit.agent, limit=ALL).items,
    }
    try:
        filters = list_filters(visit) | {"agent": visit.agent}
        paging = {name: visit.query[name] for name in ("cursor", "limit") if visit.query.get(name)}
        runs = visit.call(list_runs, **filters | paging)
    except InvalidInput as refusal:
        return visit.render("runs/list.html", status=refusal.status, refusal=refusal, **shared)
    filters.pop("sort", None)
    days = visit.call(count_runs_by_day, **filters).items
    return visit.render(
        "runs/list.html",
        refusal=None,
        runs=runs,
        total=sum(day.runs for day in days),
        failed=sum(day.failed_runs for day in days),
        points=_points(visit, days),
        waiting=_waiting_for_verdicts(visit) if "imported" in visit.query else 0,
        self_reported=0 if days or filters.get("verdict") != "fail" else _self_reported_failures(visit, filters),
        link=lambda run_id: links.with_query(links.run(run_id), **_chosen(visit)),
        **shared,
    )


@page("/runs/export")
def export(visit: Visit) -> Response:
    chosen = {"agent": visit.agent, "format": visit.query.get("format", "jsonl")}
    return download(visit.call(export_runs, **list_filters(visit) | chosen))


@form("/views", shown_on=runs_page)
def save(visit: Visit) -> Response:
    view = visit.call(save_view, agent=visit.agent, name=visit.form.get("name", ""), filter=_chosen(visit))
    return visit.redirect(links.runs(view.agent, **_chosen(visit)), toast=f'Saved the view "{view.name}".')


@form("/views/{id}/delete")
def delete(visit: Visit) -> Response:
    visit.call(delete_view, **visit.path)
    return visit.redirect(visit.back, toast="The view is deleted.")


def list_filters(visit: Visit) -> dict[str, Any]:
    """The address's filters as the API takes them. `days` is a window that moves with the clock."""
    filters = _chosen(visit)
    if days := filters.pop("days", None):
        window = list_agents.parse({"days": days}).window(visit.installation.clock())
        filters.setdefault("since", window.since)
    return filters


def _chosen(visit: Visit) -> dict[str, Any]:
    given = from_query(list_runs.input, visit.query)
    return {name: value for name, value in given.items() if name not in _NOT_FILTERS}


def _waiting_for_verdicts(visit: Visit) -> int:
    """Without a word of these, a file that has just been imported would seem to hold no failure."""
    busy = visit.call(get_status).pending
    return visit.call(count_matching_runs, agent=visit.agent, graded=False).count if busy else 0


def _self_reported_failures(visit: Visit, filters: dict[str, Any]) -> int:
    """People look for these under "fail", where they are not until a judge agrees."""
    others = {name: value for name, value in filters.items() if name not in ("verdict", "judge")}
    return visit.call(count_matching_runs, **others | {"outcome": "failure"}).count


def _points(visit: Visit, days: Sequence[DayVolume]) -> list[charts.Point]:
    """One day alone makes no chart."""
    if len(days) < 2:
        return []
    known, last = {volume.day: volume for volume in days}, days[-1].day
    least = 0 if "since" in list_filters(visit) else LEAST_CHART_DAYS  # a day that is filtered out is not a day of 0
    span = min(MOST_CHART_DAYS, max(least, (last - days[0].day).days + 1))
    dates = (last - timedelta(days=back) for back in reversed(range(span)))
    return [_point(visit, known.get(date) or DayVolume(day=date, runs=0, failed_runs=0)) for date in dates]


def _point(visit: Visit, volume: DayVolume) -> charts.Point:
    return charts.Point(
        label=formats.day(volume.day),
        value=volume.runs,
        part=volume.failed_runs,
        tip=f"{formats.day(volume.day)}: {counted(volume.runs, 'run')}, {volume.failed_runs:,} failed",
        href=links.runs(visit.agent, **_chosen(visit) | charts.day_bounds(volume.day) | {"days": None}),
    )
