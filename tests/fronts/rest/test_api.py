import gzip
import json
import re
from urllib.parse import quote

import pytest

from misstep.app.serving import Server
from misstep.fronts.registry import OPERATIONS
from misstep.operations.keys import create_key, revoke_key
from misstep.wire.errors import InvalidInput
from tests.support import otlp
from tests.support.lines import refund_line

pytestmark = pytest.mark.sqlite_only

DEEP = b"[" * 300 + b"]" * 300


def bearer(key):
    return {"authorization": f"Bearer {key.key}"}


def test_a_posted_run_comes_back_in_the_contracts_shape(server):
    (run_id,) = server.post("/runs", agent="prod/support", runs=[refund_line("7", fails=True)])["ids"]
    assert server.get("/status")["pending"] > 0
    server.settle()
    run = server.get(f"/runs/{run_id}")
    assert (run["agent"], run["source_id"], run["session_id"], run["input_tokens"]) == ("prod/support", "7", None, None)
    (tool,) = [step for step in run["steps"] if step["kind"] == "tool"]
    assert (tool["input"], "timeout" in tool["error"]) == ({"order_id": "A-1001"}, True)
    listed = server.get("/runs", agent="prod/support", judge="tool_error_cascade", verdict="fail")
    assert ([run["id"] for run in listed["items"]], listed["next_cursor"]) == ([run_id], None)
    evidence = next(v for v in run["verdicts"] if v["judge"] == "tool_error_cascade")["evidence"][0]
    assert (evidence["message_index"], evidence["quote"]) == (3, "Your refund for order A-1001 has been issued.")
    assert server.get("/runs", agent="nobody")["items"] == []


def test_a_body_may_be_gzipped_and_start_with_a_byte_order_mark(server):
    body = gzip.compress(json.dumps({"agent": "a", "runs": [refund_line("1", fails=False)]}).encode("utf-8-sig"))
    assert server.client.post("/api/v1/runs", content=body, headers={"content-encoding": "gzip"}).json()["added"] == 1


def test_a_run_that_nests_too_deeply_does_not_hold_up_the_others(server):
    deep = {"steps": [{"id": "1", "kind": "tool", "name": "read", "output": json.loads(DEEP)}]}
    sent = server.post("/runs", agent="a", runs=[deep, refund_line("1", fails=False)])
    assert (sent["added"], [error["index"] for error in sent["errors"]]) == (1, [0])


def test_a_session_id_may_hold_slashes(server):
    server.post("/runs", agent="a", runs=[refund_line("1", fails=False, session_id="web/42")])
    assert server.post("/sessions/web%2F42/outcome", agent="a", outcome="failure")["session_id"] == "web/42"


def test_an_outcome_may_be_spelt_as_in_a_file(server):
    (run_id,) = server.post("/runs", agent="a", runs=[refund_line("1", fails=False)])["ids"]
    for said, meant in {"Failed": "failure", "OK": "success", "Minor failure": "minor_failure"}.items():
        assert server.post(f"/runs/{run_id}/outcome", outcome=said)["outcome"] == meant


def test_a_session_id_may_look_like_a_route_if_it_is_percent_encoded(server):
    ids = ["a/runs", "a/report.pdf", "50%2F50", "two\nlines", "zoë"]
    server.post("/runs", agent="a", runs=[refund_line(one, fails=False, session_id=one) for one in ids])
    for one in ids:
        assert server.get(f"/sessions/{quote(one, safe='')}")["id"] == one
        assert len(server.get(f"/sessions/{quote(one, safe='')}/runs")["items"]) == 1


def test_each_mistake_gets_a_problem_document_with_its_cause(server):
    for method, path, content, status, detail in [
        ("POST", "/runs", b'{"agent": ', 400, "not JSON: Expecting value, at line 1 column 11"),
        ("POST", "/runs", b"\xff\xfe", 400, "not UTF-8"),
        ("POST", "/runs", b"[]", 400, "must be a JSON object"),
        ("POST", "/runs", b"[" * 100_000, 400, "nests too deeply"),
        ("POST", "/runs", b'{"runs": []}', 400, '"agent": Field required'),
        ("GET", "/runs?verdict=bad", b"", 400, "'pass', 'fail'"),
        ("GET", "/runs?limit=0", b"", 400, '"limit"'),
        ("GET", "/runs?since=0001-01-01T00:00:00%2B10:00", b"", 400, '"since"'),
        ("GET", "/runs?since=1970-01-01T00:00:00%2B14:00", b"", 400, '"since"'),
        ("PUT", "/eval/test-targets", b'{"settings": %b}' % DEEP, 400, '"settings" is nested more than'),
        ("POST", "/clients/1/outcome", b'{"tool_calls": %b}' % DEEP, 400, '"tool_calls" is nested more than'),
        ("GET", "/runs/nope%00", b"", 404, "There is no run"),
        ("GET", f"/eval/judges/{10**30}", b"", 400, '"id"'),
        ("GET", "/eval/summary?agent=nobody", b"", 404, "no agent named"),
        ("POST", "/keys", b'{"role": "editor", "agent": "support"}', 400, '"agent": there is no such field'),
        ("POST", "/eval/backfills", b'{"agent": "support", "limit": 5}', 400, '"limit": there is no such field'),
        ("GET", "/nowhere", b"", 404, "/openapi.json"),
        ("PUT", "/runs", b"", 405, "POST"),
    ]:
        response = server.client.request(method, f"/api/v1{path}", content=content)
        assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), path
        assert detail in response.json()["detail"]


def test_openapi_describes_every_operation_with_whole_references(server):
    response = server.client.get("/openapi.json")
    document = response.json()
    described = {one["operationId"]: one for path in document["paths"].values() for one in path.values()}
    assert {operation.name for operation in OPERATIONS} <= set(described)
    assert len(described) == len(OPERATIONS) + 2 and all(one["summary"] for one in described.values())
    shapes = document["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', response.text)) == set(shapes)
    assert [name for name in shapes if not name.isalpha()] == [], "give each a name in shape_names.py"
    assert "default" not in json.dumps(described["edit_judge"]["requestBody"])
    assert '"null"' not in json.dumps([one.get("parameters") for one in described.values()])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "localhost:4318", "origin": "http://localhost:4318"}, 200),
        ({"host": "[::1]:4318"}, 200),
        ({"authorization": "Bearer left-over"}, 200),
        ({"host": "rebound.example"}, 403),
        ({"host": "127.0.0.1.rebound.example"}, 403),
        ({"origin": "https://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"x-forwarded-for": "127.0.0.1"}, 403),
    ],
)
def test_with_no_accounts_only_this_machine_is_answered(server, headers, status):
    assert server.client.get("/api/v1/status", headers=headers).status_code == status
    assert server.client.get("/healthz", headers=headers).status_code == status
    spans = server.client.post("/v1/traces", headers=headers | {"content-type": "application/x-protobuf"})
    assert spans.status_code == status


def test_another_bind_needs_accounts(installation):
    with pytest.raises(InvalidInput, match="misstep keys create"):
        Server(installation, host="0.0.0.0", port=0)


def test_a_taken_port_is_named(server, installation):
    with pytest.raises(InvalidInput, match=f"port {server.port}: Address already in use"):
        Server(installation, host="127.0.0.1", port=server.port)


def test_from_the_first_key_on_one_is_needed_even_if_it_is_revoked(server, call, settings):
    key = call(create_key, role="viewer")
    assert server.client.get("/api/v1/runs", headers=bearer(key)).status_code == 200
    assert not any(key.key.encode() in path.read_bytes() for path in settings.home.glob("misstep.db*"))
    call(revoke_key, id=key.id)
    for headers in ({}, bearer(key)):
        response = server.client.get("/api/v1/runs", headers=headers)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
        assert server.client.get("/healthz", headers=headers).status_code == 200


def test_a_limited_key_reaches_only_its_agents(server, call, send):
    (own,), (other,) = send(refund_line("1", fails=True)), send(refund_line("1", fails=True), agent="other")
    server.client.headers.update(bearer(call(create_key, role="editor", agents=["support"])))
    assert [run["id"] for run in server.get("/runs")["items"]] == [own]
    assert {verdict["run_id"] for verdict in server.get("/eval/verdicts")["items"]} == {own}
    assert [agent["name"] for agent in server.get("/agents")["items"]] == ["support"]
    for path in (f"/runs/{other}", "/runs?agent=other", "/eval/summary?agent=other", "/eval/judges/6"):
        assert server.client.get(f"/api/v1{path}").status_code == 403
    assert server.client.post("/api/v1/runs", json={"agent": "other", "runs": []}).status_code == 403
    spans = otlp.traces_request(otlp.false_refund(), {"service.name": "other"})
    headers = {"content-type": "application/x-protobuf"}
    assert server.client.post("/v1/traces", content=spans, headers=headers).status_code == 403
