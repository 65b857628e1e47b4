"""Reports as files: a session, an agent's week and a test run."""

import re
from datetime import date

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.exports.document import Document
from misstep.exports.session import session_document
from misstep.exports.test_run import TestRunReport, report_on_test_run
from misstep.exports.test_run_document import document_of_test_run
from misstep.exports.week import WeekReport, week_of
from misstep.exports.week_document import week_document
from misstep.monitor.health import upkeep
from misstep.monitor.health.reports import SessionReport
from misstep.operations.operation import Call, Download, Effect, operation
from misstep.operations.sessions import OneSession, get_session, reach_session
from misstep.operations.test_runs import CompareTestRuns, reach_test_run
from misstep.runs.loading import load_runs
from misstep.wire.shapes import Name, Request

LONGEST_NAME = 60  # characters of an id or a name within a file's name

AnyReport = SessionReport | WeekReport | TestRunReport


class OneWeek(Request):
    agent: Name
    last_day: date | None = Field(
        None, ge=date(1971, 1, 1), le=date(8999, 1, 1), description="The last of seven UTC days. Default: today."
    )


@operation("GET /sessions/{id}/report.pdf", Effect.READ, Role.VIEWER)
def export_session(call: Call, request: OneSession) -> Download:
    """Download a session's diagnostic report as a PDF, with its rule results and its conversation."""
    report = call(get_session, **dict(request))
    with call.read() as tx:
        refs, read = reach_session(call, tx, report.id, report.agent), set(report.run_ids)
        loaded = load_runs(tx, [ref for ref in refs if ref.id in read])
    runs = {ref.id: loaded[ref.number] for ref in refs if ref.number in loaded}
    return _pdf(session_document(report, runs, of_runs=len(refs)), _file_stem(report))


@operation("GET /reports/week", Effect.READ, Role.VIEWER)
def get_week(call: Call, request: OneWeek) -> WeekReport:
    """Read an agent's week: its result, the change from the week before, top problems, and what went unchecked."""
    with call.read() as tx:
        agent = call.agent(tx, request.agent)
    upkeep.hurry(call.installation, agent)
    with call.read() as tx:
        return week_of(tx, agent, request.last_day or tx.now.date())


@operation("GET /reports/week.pdf", Effect.READ, Role.VIEWER)
def export_week(call: Call, request: OneWeek) -> Download:
    """Download an agent's week as a PDF."""
    week = call(get_week, **dict(request))
    return _pdf(week_document(week), _file_stem(week))


@operation("GET /eval/test-runs/{id}/report", Effect.READ, Role.VIEWER)
def get_test_report(call: Call, request: CompareTestRuns) -> TestRunReport:
    """Read a test run's result, the change from the one before, its top problems, and what went unchecked."""
    with call.read() as tx:
        baseline = None if request.baseline is None else reach_test_run(call, tx, request.baseline)
        return report_on_test_run(tx, reach_test_run(call, tx, request.id), baseline)


@operation("GET /eval/test-runs/{id}/report.pdf", Effect.READ, Role.VIEWER)
def export_test_run(call: Call, request: CompareTestRuns) -> Download:
    """Download a test run's report as a PDF."""
    report = call(get_test_report, **dict(request))
    return _pdf(document_of_test_run(report), _file_stem(report))


def _file_stem(report: AnyReport) -> str:
    match report:
        case SessionReport():
            parts = ["session", report.id]
        case WeekReport():
            parts = ["week", report.agent, report.last_day.isoformat()]
        case TestRunReport():
            parts = ["test-run", str(report.test_run.id)]
    return "-".join(filter(None, (re.sub(r"\W+", "-", part)[:LONGEST_NAME].strip("-") for part in parts)))


def as_json_file(report: AnyReport) -> Download:
    content = report.model_dump_json(indent=2).encode() + b"\n"
    return Download(filename=f"{_file_stem(report)}.json", media_type="application/json", chunks=iter([content]))


def _pdf(document: Document, stem: str) -> Download:
    return Download(filename=f"{stem}.pdf", media_type="application/pdf", chunks=iter([document.pdf()]))
