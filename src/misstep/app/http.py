"""The HTTP application: every front's routes."""

from prometheus_client import CollectorRegistry, ProcessCollector
from starlette.applications import Starlette
from starlette.middleware import Middleware

from misstep.fronts.bodies import Bodies
from misstep.fronts.mcp.route import mcp_routes
from misstep.fronts.metrics.requests import CountingRequests
from misstep.fronts.metrics.route import metrics_route
from misstep.fronts.proxying import AtPublicAddress
from misstep.fronts.rest.api import api_routes
from misstep.fronts.rest.otlp import otlp_routes
from misstep.fronts.web.site import web_routes
from misstep.infra.installation import Installation


def build_application(installation: Installation) -> Starlette:
    bodies, metrics, public_url = Bodies(), CollectorRegistry(), installation.settings.public_url
    ProcessCollector(registry=metrics)
    return Starlette(
        routes=[
            *otlp_routes(installation, bodies),
            *api_routes(installation, bodies),
            *mcp_routes(installation, bodies),
            metrics_route(installation, metrics),
            *web_routes(installation, bodies),  # last: it answers every other path
        ],
        middleware=[
            Middleware(CountingRequests, metrics),
            *([Middleware(AtPublicAddress, public_url)] if public_url else []),
        ],
    )
