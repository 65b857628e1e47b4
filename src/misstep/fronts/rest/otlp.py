"""OTLP/HTTP. Answers and errors come in the request's own encoding, as its specification says."""

from functools import cache, partial
from http import HTTPStatus

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from misstep.fronts.access import require_caller
from misstep.fronts.bodies import Bodies, inflate, is_small
from misstep.fronts.responses import error_headers, explained
from misstep.infra.installation import Installation
from misstep.operations.operation import Call
from misstep.operations.spans import send_spans
from misstep.runs.otlp.protocol import Encoding, Signal
from misstep.runs.otlp.requests import error_body, response_body
from misstep.wire.errors import UnsupportedMedia

_ENCODINGS = {encoding.value: encoding for encoding in Encoding} | {"application/protobuf": Encoding.PROTOBUF}


def otlp_routes(installation: Installation, bodies: Bodies) -> list[BaseRoute]:
    exports = [
        Route(f"/v1/{signal}", partial(_export, installation, bodies, signal), methods=["POST"]) for signal in Signal
    ]
    return [*exports, *(Route(path, _misdirected, methods=["POST"]) for path in ("/", "/v1/{rest:path}"))]


def _misdirected(request: Request) -> Response:
    """An exporter logs the answer, which is all that its owner has to go by."""
    rest = request.path_params.get("rest")
    if rest is None:
        message = (
            "Send traces to /v1/traces, logs to /v1/logs, runs to /api/v1/runs and MCP to /mcp. "
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT, and an exporter's own `endpoint`, take the path too."
        )
    elif rest == "metrics":
        message = "Misstep takes traces and logs, and no metrics. Set OTEL_METRICS_EXPORTER=none."
    else:
        message = (
            "Send traces to /v1/traces and logs to /v1/logs. "
            "OTEL_EXPORTER_OTLP_ENDPOINT takes the server's address with no path."
        )
    encoding = _encoding_of(request) or Encoding.JSON
    return Response(error_body(encoding, message), HTTPStatus.NOT_FOUND, media_type=encoding)


def _encoding_of(request: Request) -> Encoding | None:
    return _ENCODINGS.get(request.headers.get("content-type", "").partition(";")[0].strip().lower())


async def _export(installation: Installation, bodies: Bodies, signal: Signal, request: Request) -> Response:
    encoding = _encoding_of(request)

    @cache
    def admitted() -> Call:
        call = Call(installation, require_caller(installation, request))
        send_spans.admit(call.caller)
        return call

    try:
        if encoding is None or not is_small(request):
            await run_in_threadpool(admitted)  # before a stranger's body is read; a small one is not worth the trip
        if encoding is None:
            raise UnsupportedMedia(f"Content-Type must be {' or '.join(Encoding)}.")
        async with bodies.hold(request) as body:
            batch = await run_in_threadpool(
                lambda: admitted()(send_spans, signal=signal, encoding=encoding, body=inflate(request, body))
            )
        return Response(response_body(signal, encoding, batch), media_type=encoding)
    except Exception as raised:
        error, spoken = explained(raised), encoding or Encoding.JSON
        return Response(error_body(spoken, str(error)), error.status, error_headers(error), spoken)
