import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest
import sqlalchemy as sa
from google.rpc.status_pb2 import Status

from misstep.fronts import bodies
from misstep.infra.store.engines import DATABASE_FILE
from tests.support import otlp
from tests.support.server import ProcessServer

PROTOBUF, JSON = "application/x-protobuf", "application/json"
BODY = otlp.traces_request(otlp.false_refund())


def export(server, content, content_type=PROTOBUF, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return server.client.post("/v1/traces", content=content, headers={"content-type": content_type, **headers})


def sealed(server, clock, trace=otlp.TRACE):
    clock.advance(timedelta(seconds=30))
    server.settle()
    return server.get(f"/runs/{trace}")


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("content", "content_type", "headers"),
    [
        pytest.param(BODY, PROTOBUF, {}, id="protobuf"),
        pytest.param(otlp.as_json(BODY), "Application/JSON; charset=utf-8", {}, id="json"),
        pytest.param(gzip.compress(BODY), PROTOBUF, {"content_encoding": "gzip"}, id="gzip"),
        pytest.param(gzip.compress(otlp.as_json(BODY)), JSON, {"content_encoding": "GZIP"}, id="gzip json"),
        pytest.param([BODY[:100], BODY[100:]], PROTOBUF, {}, id="chunked"),
    ],
)
def test_every_encoding_gives_the_same_run_and_is_answered_in_kind(server, clock, content, content_type, headers):
    response = export(server, content, content_type, **headers)
    assert (response.status_code, response.headers["content-type"]) == (200, content_type.lower().partition(";")[0])
    run = sealed(server, clock)
    tool = next(step for step in run["steps"] if step["kind"] == "tool")
    assert (run["agent"], run["input_tokens"], tool["input"]) == ("support", 100, {"order_id": "A-1001"})
    assert "timeout" in tool["error"]


@pytest.mark.sqlite_only
def test_a_bad_body_gets_its_status_and_cause_in_the_requests_encoding(server):
    cut = export(server, gzip.compress(BODY)[:-30], content_encoding="gzip")
    assert (cut.status_code, cut.headers["content-type"]) == (400, PROTOBUF)
    assert "not whole gzip" in Status.FromString(cut.content).message
    assert export(server, BODY[:-5]).status_code == 400
    broken = export(server, b'{"resourceSpans": [', JSON)
    assert (broken.status_code, bool(broken.json()["message"])) == (400, True)
    assert export(server, BODY, "text/plain").status_code == 415
    assert export(server, BODY, content_encoding="br").status_code == 415
    assert server.get("/status")["spans"] == 0


@pytest.mark.sqlite_only
def test_a_body_over_the_limit_is_refused_also_after_inflating(server):
    huge = bytes(bodies.LARGEST_BODY + 1)
    for response in (
        export(server, huge),
        export(server, [huge]),
        export(server, gzip.compress(huge, 1), content_encoding="gzip"),
    ):
        assert response.status_code == 413
        assert "64 MB" in Status.FromString(response.content).message


def test_broken_text_and_a_bad_span_sink_nothing(server, clock):
    healthy = "ab" * 16
    request = json.loads(otlp.as_json(otlp.traces_request(otlp.false_refund() + otlp.false_refund(healthy))))
    spans = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
    spans[1]["status"]["message"] = "cut \ud83e a\x00b"
    spans[1]["traceId"] = otlp.TRACE.upper()
    spans.append({"traceId": "zz", "spanId": "1"})
    response = export(server, json.dumps(request), JSON)
    assert (response.status_code, int(response.json()["partialSuccess"]["rejectedSpans"])) == (200, 1)
    assert "cut \ufffd a\ufffdb" in [step["error"] for step in sealed(server, clock)["steps"]]
    assert [len(run["verdicts"]) for run in server.get("/runs")["items"]] == [5, 5]


@pytest.mark.sqlite_only
def test_a_page_image_is_replaced_and_its_question_kept(server, clock):
    question = otlp.user("What is on this page? data:image/png;base64," + "QUJD" * 2_600_000)
    spans = [otlp.llm_span(1, None, [question], otlp.assistant("A chart."))]
    assert export(server, otlp.traces_request(spans)).status_code == 200
    request = sealed(server, clock)["task_input"]
    assert request.startswith("What is on this page?") and len(request) < 200


@pytest.mark.sqlite_only
def test_too_many_requests_at_once_are_told_to_come_back(server, monkeypatch):
    monkeypatch.setattr(bodies, "MOST_BYTES", len(BODY) - 1)
    response = export(server, BODY)
    assert (response.status_code, response.headers["retry-after"]) == (429, "2")
    assert export(server, otlp.traces_request(otlp.false_refund()[:1])).status_code == 200


@pytest.mark.sqlite_only
def test_a_busy_database_is_a_503_that_can_be_retried(server, installation, settings):
    with installation.write() as tx:
        tx.execute(sa.text("PRAGMA busy_timeout=10"))
    with closing(sqlite3.connect(settings.home / DATABASE_FILE)) as other:
        other.execute("BEGIN IMMEDIATE")
        response = export(server, BODY)
    assert (response.status_code, response.headers["retry-after"]) == (503, "2")
    assert export(server, BODY).status_code == 200


@pytest.mark.sqlite_only
def test_a_full_disk_is_a_503_and_stores_no_half(server, installation):
    with installation.write() as tx:
        tx.execute(sa.text("PRAGMA max_page_count=1"))
    many = [span for number in range(1, 100) for span in otlp.false_refund(f"{number:032x}")]
    response = export(server, otlp.traces_request(many))
    assert (response.status_code, response.headers["retry-after"]) == (503, "2")
    assert "full" in Status.FromString(response.content).message
    assert server.get("/status")["spans"] == 0


@pytest.mark.sqlite_only
def test_every_captured_setup_is_recovered_by_a_real_server(settings, shared):
    with ProcessServer(settings) as server:
        port = server.url.rpartition(":")[2]
        checked = subprocess.run([sys.executable, shared / "tools/otlp_check.py", port], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("path", "advice"),
    [("/v1/metrics", "OTEL_METRICS_EXPORTER=none"), ("/v1/traces/v1/traces", "with no path"), ("/", "to /v1/traces")],
)
def test_an_exporter_that_sends_to_the_wrong_path_is_told_what_to_change(server, path, advice):
    response = server.client.post(path, content=BODY, headers={"content-type": PROTOBUF})
    assert response.status_code == 404
    assert advice in Status.FromString(response.content).message
