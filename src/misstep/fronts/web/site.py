"""Every page. To add a group of them, write its module under `pages/` and list it here."""

from functools import partial
from types import ModuleType

from starlette.routing import BaseRoute, Route

from misstep.fronts.bodies import Bodies
from misstep.fronts.web.answering import Answerer
from misstep.fronts.web.assets import asset_route
from misstep.fronts.web.declaring import Endpoint, Section
from misstep.fronts.web.pages import (
    accounts,
    alerts,
    assistant,
    automations,
    behaviors,
    delivery,
    exports,
    fixes,
    home,
    incidents,
    judge_editor,
    judges,
    memory,
    memory_branches,
    memory_briefing,
    memory_rooms,
    missing,
    notes,
    overview,
    public_reports,
    reference,
    retention,
    review,
    rule_checks,
    rules,
    run,
    runs,
    sessions,
    settings,
    sign_in,
    suites,
    test_runs,
)
from misstep.infra.installation import Installation

PAGES: list[ModuleType] = [
    home,
    judges,
    judge_editor,
    rules,
    rule_checks,
    review,
    settings,
    accounts,
    sign_in,
    reference,
    overview,
    runs,
    run,
    sessions,
    exports,
    behaviors,
    incidents,
    public_reports,
    alerts,
    automations,
    delivery,
    fixes,
    memory,
    memory_branches,
    memory_briefing,
    memory_rooms,
    suites,
    test_runs,
    retention,
    assistant,
    notes,
    missing,
]


def web_routes(installation: Installation, bodies: Bodies) -> list[BaseRoute]:
    """They end in one that takes any path, so they come after every other front's."""
    declared = dict.fromkeys(
        value for module in PAGES for value in vars(module).values() if isinstance(value, Endpoint | Section)
    )
    sections = sorted((one for one in declared if isinstance(one, Section)), key=lambda one: one.order)
    endpoints = sorted((one for one in declared if isinstance(one, Endpoint)), key=_most_specific_first)
    answerer = Answerer(installation=installation, bodies=bodies, sections=sections)
    return [asset_route(), *(Route(one.path, partial(answerer.answer, one), methods=[one.method]) for one in endpoints)]


def _most_specific_first(endpoint: Endpoint) -> tuple[bool, int, int]:
    return ":path}" in endpoint.path, endpoint.path.count("{"), -endpoint.path.count("/")
