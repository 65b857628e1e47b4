"""An agent's Overview, with the steps that lead to its first verdict."""

from datetime import date

from starlette.responses import Response

from misstep.fronts.web import charts
from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.visit import Visit
from misstep.monitor.search.overview import Overview
from misstep.operations.grading import list_backfills, start_backfill
from misstep.operations.judges import seed_starter_judges
from misstep.operations.overview import get_summary
from misstep.operations.runs import list_runs
from misstep.operations.settings import get_model_in_use, get_spend
from misstep.wire import links
from misstep.wire.wording import counted

RECENT_RUNS = 50  # enough for a first picture, and cheap where a model grades
FAILURES_SHOWN = 5


@page("/overview")
def overview_page(visit: Visit) -> Response:
    agent = visit.agent
    overview = visit.call(get_summary, **visit.fields(get_summary) | {"agent": agent})
    window = {"since": overview.since, "until": overview.until}
    backfills = visit.call(list_backfills, agent=agent).items
    failures = overview.rates.failed_runs.count and visit.call(
        list_runs, agent=agent, verdict="fail", limit=FAILURES_SHOWN, **window
    )
    return visit.render(
        "overview/page.html",
        agent=agent,
        overview=overview,
        runs_link=lambda **filters: links.runs(agent, **filters, **window),
        points=charts.rate_points(
            ((day.day, day.fail_rate) for day in overview.by_day),
            link=lambda day: _failures_on(day, overview),
            of="verdicts failed",
        ),
        failures=failures.items if failures else [],
        latest=next(iter(visit.call(list_runs, agent=agent, limit=1).items), None),
        has_verdicts=bool(overview.coverage or visit.call(list_runs, agent=agent, graded=True, limit=1).items),
        backfill=next((backfill for backfill in backfills if backfill.status == "running"), None),
        model=visit.call(get_model_in_use).model,
        spend=visit.call(get_spend),
        recent_runs=RECENT_RUNS,
    )


@form("/overview/starters")
def add_starters(visit: Visit) -> Response:
    visit.call(seed_starter_judges, agent=visit.agent)
    return visit.redirect(visit.back, toast="The starter judges now grade every new run.")


@form("/overview/grade")
def grade_recent_runs(visit: Visit) -> Response:
    backfill = visit.call(start_backfill, **visit.fields(start_backfill) | {"agent": visit.agent})
    return visit.redirect(visit.back, toast=f"Grading {counted(backfill.total, 'run')}. You can leave the page.")


def _failures_on(day: date, overview: Overview) -> str:
    """The window may begin or end within a day."""
    bounds = charts.day_bounds(day)
    since, until = max(bounds["since"], overview.since), min(bounds["until"], overview.until or bounds["until"])
    return links.runs(overview.agent, verdict="fail", since=since, until=until)
