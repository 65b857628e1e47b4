"""A route for each operation, and the few that need no key."""

from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Match, Route
from starlette.types import Scope

from misstep.fronts.access import identify, require_caller
from misstep.fronts.bodies import Bodies, inflate
from misstep.fronts.registry import OPERATIONS
from misstep.fronts.responses import download, explained, problem
from misstep.fronts.rest.fields import from_body, from_query
from misstep.fronts.rest.openapi import API_ROOT, openapi_document
from misstep.infra.installation import Installation
from misstep.operations.operation import Call, Download, Operation
from misstep.wire.errors import MisstepError, NotFound, Unauthenticated
from misstep.wire.text import clean_value

_ALL_METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]


class _WrongMethod(MisstepError):
    status = 405
    title = "Method not allowed"


class _RawRoute(Route):
    """Matches the path as it was sent, so that a percent-encoded slash in an id is no part of the route."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, found = super().matches({**scope, "path": scope["raw_path"].decode(errors="replace")})
        if match is not Match.NONE:
            found["path_params"] = {name: unquote(value) for name, value in found["path_params"].items()}
        return match, found


class _Resource:
    """The operations that share one path."""

    def __init__(self, installation: Installation, bodies: Bodies, operations: list[Operation[Any, Any]]) -> None:
        self._installation, self._bodies = installation, bodies
        self._by_method = {operation.method: operation for operation in operations}

    async def answer(self, request: Request) -> Response:
        operation = self._by_method.get("GET" if request.method == "HEAD" else request.method)
        if operation is None:
            response = problem(_WrongMethod(f"This path takes {' and '.join(self._by_method)}."))
            response.headers["Allow"] = ", ".join(self._by_method)
            return response
        try:
            if operation.method == "GET":
                return await run_in_threadpool(lambda: _run(operation, self._admit(operation, request), request, b""))
            call = await run_in_threadpool(self._admit, operation, request)  # before a stranger's body is read
            async with self._bodies.hold(request) as body:
                return await run_in_threadpool(_run, operation, call, request, body)
        except Exception as error:
            return problem(explained(error))

    def _admit(self, operation: Operation[Any, Any], request: Request) -> Call:
        caller = require_caller(self._installation, request)
        operation.admit(caller)
        return Call(self._installation, caller)


def api_routes(installation: Installation, bodies: Bodies) -> list[BaseRoute]:
    by_path: dict[str, list[Operation[Any, Any]]] = {}
    for operation in sorted(OPERATIONS, key=_most_specific_first):
        by_path.setdefault(operation.path, []).append(operation)
    servers = {"servers": [{"url": installation.settings.public_url or "/"}]}
    return [
        *(
            _RawRoute(_pattern(path), _Resource(installation, bodies, operations).answer, methods=_ALL_METHODS)
            for path, operations in by_path.items()
        ),
        Route("/api/{rest:path}", _no_such_route, methods=_ALL_METHODS),
        Route("/healthz", lambda request: _public(installation, request, {"status": "ok"})),
        Route("/openapi.json", lambda request: _public(installation, request, _document() | servers)),
    ]


def _most_specific_first(operation: Operation[Any, Any]) -> tuple[int, int]:
    return operation.path.count("{"), -operation.path.count("/")


def _pattern(path: str) -> str:
    """A session's id is whatever its agent chose, slashes and all."""
    return API_ROOT + path.replace("/sessions/{id}", "/sessions/{id:path}")


def _run(operation: Operation[Any, Any], call: Call, request: Request, body: bytes) -> Response:
    fields = from_query(operation.input, request.query_params) | from_body(inflate(request, body))
    output = operation.run(call, fields | clean_value(request.path_params))
    if isinstance(output, Download):
        return download(output)
    return Response(output.model_dump_json(), media_type="application/json")


def _public(installation: Installation, request: Request, content: object) -> Response:
    """It needs no key, but it does need the database, and a server with no accounts still answers only its machine."""
    try:
        with suppress(Unauthenticated):  # a probe may go on sending a key that has been revoked
            identify(installation, request)
    except Exception as error:
        return problem(explained(error))
    return JSONResponse(content)


async def _no_such_route(request: Request) -> Response:
    return problem(NotFound("There is no such route. /openapi.json lists them."))


_document = cache(openapi_document)
