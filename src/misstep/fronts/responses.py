"""Answers that every front gives alike: errors as RFC 9457 problem documents, and files."""

import logging
from urllib.parse import quote

from starlette.responses import JSONResponse, Response, StreamingResponse

from misstep.operations.operation import Download
from misstep.wire.errors import MisstepError, Unauthenticated, Unavailable
from misstep.wire.text import clean_value

log = logging.getLogger(__name__)

PROBLEM_TYPE = "application/problem+json"


def explained(error: Exception) -> MisstepError:
    """The error to show. A bug's own words go to the log alone, since they may hold anything."""
    if isinstance(error, MisstepError):
        if hasattr(error, "__notes__"):  # which the client is not shown
            log.warning("A request failed: %s", error)
        return error
    log.error("A request failed", exc_info=error)
    return MisstepError("This is a bug in Misstep. The server's log has the details.")


def error_headers(error: MisstepError) -> dict[str, str]:
    if isinstance(error, Unavailable):
        return {"Retry-After": str(error.retry_after_seconds)}
    return {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthenticated) else {}


def problem(error: MisstepError) -> Response:
    document = {
        **error.members,
        "type": "about:blank",
        "title": error.title,
        "status": error.status,
        "detail": str(error),
    }
    return JSONResponse(clean_value(document), error.status, error_headers(error), PROBLEM_TYPE)


def download(file: Download) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.filename, safe='')}"}
    return StreamingResponse(file.chunks, media_type=file.media_type, headers=headers)
