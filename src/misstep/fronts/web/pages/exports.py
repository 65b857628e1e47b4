"""The files behind each Export menu, and the menus on the pages of a test run."""

from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.responses import download
from misstep.fronts.web.declaring import page, section
from misstep.fronts.web.visit import Visit
from misstep.operations import exports
from misstep.operations.operation import Operation
from misstep.operations.sessions import get_session
from misstep.repair.suites.comparisons import TestRunComparison
from misstep.repair.suites.views import TestRun
from misstep.wire.errors import NotFound

_EXPORTS: dict[str, Operation[Any, Any]] = {
    "session.json": get_session,
    "session.pdf": exports.export_session,
    "week.json": exports.get_week,
    "week.pdf": exports.export_week,
    "test-run.json": exports.get_test_report,
    "test-run.pdf": exports.export_test_run,
}


@page("/exports/{name}")
def export(visit: Visit) -> Response:
    name = visit.path["name"]
    if name not in _EXPORTS:
        raise NotFound(f"There is no such export. There are: {', '.join(_EXPORTS)}.")
    made = visit.call(_EXPORTS[name], **visit.fields(_EXPORTS[name]))
    return download(exports.as_json_file(made) if name.endswith(".json") else made)


@section("test_run.actions")
def menu_of_test_run(visit: Visit, *, test_run: TestRun) -> Markup:
    return visit.fragment("exports/test_run.html", id=test_run.id, baseline=None)


@section("test_comparison.actions")
def menu_of_comparison(visit: Visit, *, comparison: TestRunComparison) -> Markup:
    return visit.fragment("exports/test_run.html", id=comparison.after.id, baseline=comparison.before.id)
