"""Counting and logging requests. A request is named by its route, since its path and query may hold tokens and text."""

import logging
import time
from http import HTTPMethod, HTTPStatus

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger(__name__)

BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)  # seconds; exporters give up at 10

_FRONTS = {"v1": "otlp", "api": "api", "mcp": "mcp", **dict.fromkeys(("healthz", "metrics"), "monitoring")}


class CountingRequests:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        disable_created_metrics()  # type: ignore[no-untyped-call]  # they would double the series
        self._answered = Counter(
            "misstep_http_requests",
            "Requests that this server answered.",
            ["method", "route", "status"],
            registry=registry,
        )
        # By front and not by route, which would make thousands of series.
        self._seconds = Histogram(
            "misstep_http_request_seconds", "Time to answer.", ["front"], buckets=BUCKETS, registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), int(HTTPStatus.INTERNAL_SERVER_ERROR)

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = int(message.get("status", status))
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        finally:
            self._count(scope, status, time.perf_counter() - started)

    def _count(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route = scope["route"].path_format if "route" in scope else "/{unknown}"
        self._answered.labels(method, route, status).inc()
        self._seconds.labels(_FRONTS.get(route.split("/")[1], "web")).observe(seconds)
        level = logging.WARNING if status >= HTTPStatus.INTERNAL_SERVER_ERROR else logging.DEBUG
        fields = {"method": method, "route": route, "status": status, "milliseconds": round(seconds * 1000)}
        log.log(level, "%s %s %d in %d ms", *fields.values(), extra={"fields": fields})
