"""Every route and tool, tried with each role, with a key for another agent, and with no key.

What there is to try comes from the registries. Who may do it is stated here, and not taken from them.
Pages and forms take longer, and are in knocks/page_access.py.
"""

import re
from datetime import timedelta

import pytest

from misstep.app.http import build_application
from misstep.fronts.mcp.tools import TOOLS
from misstep.fronts.registry import OPERATIONS
from tests.support import databases, otlp
from tests.support.access import ADMINS, ANY_KEY, ANYONE, EDITORS, ENDPOINTS, READERS, SENDERS, roles_for, world_in
from tests.support.mcp import by_http
from tests.support.populated import AGENT, MARK, example_of

# The first that matches decides. Otherwise a GET is for readers, and anything else for editors.
API = [
    (READERS, r"GET /settings/(reports|incidents|fixes|assistant|retention)"),
    (ADMINS, r"\w+ /(settings|keys|users|destinations|deliveries).*|DELETE /agents|POST /workload/retry"),
    (ANY_KEY, r"GET /(me|status|memory/(paths|profile|rooms|entries(/{id}(/history)?)?))"),
    (ANY_KEY, r"POST /memory/(recall|read|briefing)|\w+ /clients/.*/identity"),
    (SENDERS, r"POST (/runs|.*/outcome|/clients/.*/run|/memory/entries|/eval/replay-reports)|PUT /memory/profile"),
    (EDITORS, r"POST /assistant/.*/approve"),
    (READERS, r"\w+ /assistant/.*|PUT /me/password|POST /eval/(investigate|bindings/.*|public-reports/open)"),
    (READERS, r"POST /eval/(judges/(preview|projection)|automations/preview)"),
]
OTHER_ROUTES = {
    "GET /healthz": ANYONE,
    "GET /openapi.json": ANYONE,
    "GET /metrics": READERS,
    "POST /v1/traces": SENDERS,
    "POST /v1/logs": SENDERS,
    "POST /mcp": ANY_KEY,
    "POST /mcp/": ANY_KEY,
    "POST /": ANYONE,  # it only says where to send, as do the next two
    "POST /v1/{rest:path}": ANYONE,
    "GET /api/{rest:path}": ANYONE,
}
# A caller's own clients, and a link that anyone may open.
OF_NO_AGENT = {"get_identity", "open_run", "open_public_report"}
NAMING = {"id", "run_id", "suite_id", "room", "case_id"}


@pytest.fixture(scope="module")
def world(sqlite_template, tmp_path_factory):
    """The tests share it, and none changes what another reads."""
    home = tmp_path_factory.mktemp("populated")
    databases.copy_sqlite(sqlite_template, home)
    with world_in(home) as made:
        yield made


def call_route(world, who, operation, fields):
    in_path = {name: fields[name] for name in re.findall(r"{(\w+)}", operation.path)}
    rest = {name: value for name, value in fields.items() if name not in in_path}
    place = "params" if operation.method in ("GET", "DELETE") else "json"
    return world.ask(who, operation.method, "/api/v1" + operation.path.format(**in_path), **{place: rest})


def test_each_route_of_the_api_admits_its_roles_and_no_other(world):
    for operation in OPERATIONS:
        allowed = roles_for(f"{operation.method} {operation.path}", API)
        # The stray field stops the call once it has been let in, so that nothing is changed.
        path = "/api/v1" + re.sub(r"{\w+}", "1", operation.path) + "?stray=1"
        expected = {who: 400 if who in allowed else 403 if who else 401 for who in ANYONE}
        assert {who: world.ask(who, operation.method, path).status_code for who in ANYONE} == expected, operation.name


def test_so_does_each_route_that_is_neither_an_operation_nor_a_page(world):
    paths = {
        route.path
        for route in build_application(world.server.installation).routes
        if not route.path.startswith("/api/v1/")
    }
    rest = {path for path in paths - {one.path for one in ENDPOINTS} if not path.startswith("/static")}
    assert rest <= {route.split()[1] for route in OTHER_ROUTES}
    for route, allowed in OTHER_ROUTES.items():
        statuses = {who: world.ask(who, *route.split(), json={}).status_code for who in ANYONE}
        assert {who for who in ANYONE if statuses[who] not in (401, 403)} == allowed, route


def test_a_key_for_one_agent_is_refused_whatever_names_another(world):
    before = world.contents()
    for operation in OPERATIONS:
        fields = example_of(operation, world.ids)
        if fields.keys() & {"agent", *NAMING} and operation.name not in OF_NO_AGENT:
            assert call_route(world, "mine", operation, fields).status_code in (403, 404), operation.name
        # Under its own name, it asks for the other's things. A session's id is only a name, which any agent may use.
        if "agent" in fields and fields.keys() & NAMING and operation.name != "confirm_session_outcome":
            response = call_route(world, "mine", operation, fields | {"agent": "mine"})
            assert response.status_code in (400, 403, 404), operation.name
    assert world.contents() == before


def test_no_list_or_filter_shows_it_anything_of_another_agent(world):
    filters = {
        "behavior": world.ids["behaviors"],
        "run_id": world.ids["runs"],
        "session_id": world.ids["sessions"],
        "room": MARK,
    }
    filters |= {"suite_id": world.ids["suites"], "text": world.ids["runs"], "limit": 20}
    telling = 0
    for operation in (one for one in OPERATIONS if one.effect == "read" and "{" not in one.path):
        fields, known = example_of(operation, world.ids), operation.input.model_fields
        needed = {name: "mine" if name == "agent" else fields[name] for name in fields if known[name].is_required()}
        if operation.name in OF_NO_AGENT or operation.path.endswith(".pdf"):
            continue
        telling += MARK in call_route(world, "viewer", operation, needed).text
        for more in ({}, *({name: filters[name]} for name in filters.keys() & known.keys())):
            response = call_route(world, "mine", operation, needed | more)
            assert not (response.is_success and MARK in response.text), (operation.name, more)
    assert telling > 20


def test_nor_can_it_add_to_or_take_over_the_trace_of_another_agent(world):
    def export(who, spans, agent):
        body = otlp.traces_request(spans, {"service.name": agent})
        return world.ask(who, "POST", "/v1/traces", content=body, headers={"content-type": "application/x-protobuf"})

    *steps, root = otlp.false_refund()
    assert export("mine", steps, AGENT).status_code == 403
    assert export("ingest", steps, AGENT).status_code == 200
    world.server.installation.clock.advance(timedelta(minutes=1))
    world.server.settle()
    assert export("mine", [root], "mine").status_code == 403


def test_no_action_of_any_tool_reaches_another_agent(world):
    with by_http(world.server.url, key=world.keys["mine"]) as client:
        for name, tool in TOOLS.items():
            for action, operation in tool.actions.items():
                given = example_of(operation, world.ids) | dict.fromkeys(tool.required, world.ids["runs"])
                given = {field: given[field] for field in given if field in tool.fields_of(operation)}
                arguments = dict(zip(tool.arguments(given), given.values(), strict=True))
                result = client.raw(name.removeprefix("misstep_"), action=action, **arguments)
                if given.keys() & {"agent", *NAMING}:
                    assert re.match("Not allowed|Not found", result.content[0].text), (name, action)
                assert result.is_error or MARK not in result.content[0].text, (name, action)
