"""The files behind each Export menu."""

from typing import Any

from starlette.responses import Response

from misstep.fronts.responses import download
from misstep.fronts.web.declaring import page
from misstep.fronts.web.visit import Visit
from misstep.operations import exports
from misstep.operations.operation import Operation
from misstep.operations.sessions import get_session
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
