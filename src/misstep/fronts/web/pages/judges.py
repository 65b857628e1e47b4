"""An agent's judges, one judge's page and history, and backfills."""

from collections.abc import Mapping
from typing import Any

from starlette.responses import Response

from misstep.fronts.web import charts
from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.visit import ALL, Visit
from misstep.judging.grading.backfills import Backfill
from misstep.judging.grading.labels import LEAST_DRAWN
from misstep.judging.grading.managed import ManagedJudge
from misstep.judging.grading.views import StoredVerdict
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.monitor.search.judge_report import JudgeReport
from misstep.monitor.search.runs import RunSummary
from misstep.operations import grading, judges
from misstep.operations.overview import get_summary
from misstep.operations.runs import list_runs
from misstep.operations.settings import get_model_in_use, get_spend
from misstep.wire import links
from misstep.wire.errors import NotFound
from misstep.wire.vocabulary import Result
from misstep.wire.wording import counted

VERDICTS_SHOWN = 8
TELLING_VERDICTS = 5  # fewer say nothing about a judge
NEARLY_ALL = 0.8  # no real fault is this common for long, so the judge is the likelier culprit


@page("/judges")
def judges_page(visit: Visit) -> Response:
    agent = visit.agent
    overview = visit.call(get_summary, **visit.fields(get_summary) | {"agent": agent})
    known = visit.call(judges.list_judges, agent=agent, limit=ALL).items
    names = {judge.name.casefold() for judge in known}
    return visit.render(
        "judges/list.html",
        judges=known,
        overview=overview,
        tallies={tally.judge_id: tally for tally in overview.by_judge},
        missing=[starter.name for starter in STARTER_JUDGES if starter.name not in names],
        **_grading_state(visit, agent),
    )


@page("/judges/{id}")
def judge_page(visit: Visit) -> Response:
    judge = visited_judge(visit)
    report = visit.call(judges.get_judge_report, **visit.fields(judges.get_judge_report) | {"id": judge.id})
    mostly = _mostly(report)
    return visit.render(
        "judges/judge.html",
        judge=judge,
        report=report,
        points=charts.rate_points(
            ((day.day, day.fail_rate) for day in report.by_day),
            link=lambda day: links.runs(judge.agent, judge=judge.name, verdict="fail", **charts.day_bounds(day)),
            of="runs failed",
        ),
        fails=_latest(visit, judge, Result.FAIL, VERDICTS_SHOWN),
        undecided=_latest(visit, judge, mostly, 1) if mostly else [],
        fails_nearly_all=_fails_nearly_all(report),
        least_drawn=LEAST_DRAWN,
        **_grading_state(visit, judge.agent, judge),
    )


@page("/judges/{id}/history")
def history_page(visit: Visit) -> Response:
    judge = visited_judge(visit)
    after = visit.query.get("after") or judge.version
    compared = {"before": visit.query.get("before") or max(1, judge.version - 1), "after": after}
    return visit.render(
        "judges/history.html",
        judge=judge,
        versions=visit.call(judges.list_judge_versions, id=judge.id, limit=ALL).items,
        changes=visit.call(judges.diff_judge, id=judge.id, **compared).items,
        compared=compared,
        **_grading_state(visit, judge.agent, judge),
    )


@form("/judges/starters")
def restore_starters(visit: Visit) -> Response:
    visit.call(judges.seed_starter_judges, **visit.fields(judges.seed_starter_judges) | {"agent": visit.agent})
    return visit.redirect(links.judges(visit.agent), toast="The starter judges are in place.")


@form("/judges/{id}/delete")
def delete_judge(visit: Visit) -> Response:
    judge = visited_judge(visit)
    visit.call(judges.delete_judge, id=judge.id)
    return visit.redirect(links.judges(judge.agent), toast="The judge is deleted.")


@form("/judges/backfills")
def start_backfill(visit: Visit) -> Response:
    backfill = visit.call(grading.start_backfill, **visit.fields(grading.start_backfill) | {"agent": visit.agent})
    started = f"Grading {counted(backfill.total, 'run')} in the background. You can leave this page."
    return visit.redirect(visit.back, toast=started if backfill.total else "There are no runs to grade yet.")


@form("/judges/backfills/{id}/cancel")
def cancel_backfill(visit: Visit) -> Response:
    visit.call(grading.cancel_backfill, id=visit.path["id"])
    return visit.redirect(visit.back, toast="The backfill is stopped. The verdicts that it gave stay.")


@page("/judges/backfills/progress")
def backfill_progress(visit: Visit) -> Response:
    """What the progress bar polls, which is far cheaper than the page that it is on."""
    name = visit.query.get("judge")
    return visit.render(
        "judges/progress.html", agent=visit.agent, of=name, backfills=_backfills(visit, visit.agent, name)
    )


def visited_judge(visit: Visit) -> ManagedJudge:
    if not visit.path["id"].isdecimal():
        raise NotFound("There is no judge at this address. An agent's Judges tab lists them.")
    return visit.call(judges.get_judge, id=visit.path["id"])


def _grading_state(visit: Visit, agent: str, judge: ManagedJudge | None = None) -> Mapping[str, Any]:
    return {
        "agent": agent,
        "model": visit.call(get_model_in_use).model,
        "spend": visit.call(get_spend),
        "backfills": _backfills(visit, agent, judge.name if judge else None),
    }


def _backfills(visit: Visit, agent: str, judge: str | None) -> list[Backfill]:
    """Newest first. One of every judge also concerns this one."""
    return [
        one for one in visit.call(grading.list_backfills, agent=agent).items if not judge or one.judge in (None, judge)
    ]


def _latest(visit: Visit, judge: ManagedJudge, result: Result, most: int) -> list[tuple[RunSummary, StoredVerdict]]:
    """Of live runs, as the page's numbers are."""
    found = visit.call(list_runs, agent=judge.agent, judge=judge.name, verdict=result, limit=most).items
    return [(run, verdict) for run in found for verdict in run.verdicts if verdict.judge_id == judge.id]


def _mostly(report: JudgeReport) -> Result | None:
    """The kind of verdict that decides nothing, if most are of it."""
    undecided = (
        result for result in (Result.UNCERTAIN, Result.ERROR) if report.counts[result] > report.runs_graded / 2
    )
    return next(undecided, None)


def _fails_nearly_all(report: JudgeReport) -> bool:
    latest = next((day.fail_rate for day in reversed(report.by_day) if day.fail_rate.total >= TELLING_VERDICTS), None)
    return latest is not None and latest.count >= NEARLY_ALL * latest.total
