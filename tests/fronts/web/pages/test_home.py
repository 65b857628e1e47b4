import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from misstep.operations.keys import create_key
from tests.support.html import fetch, parse
from tests.support.lines import refund_line

pytestmark = pytest.mark.sqlite_only

TRACED_AGENT = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
provider.get_tracer("agent").start_span("chat", attributes={"gen_ai.operation.name": "chat"}).end()
"""
GOOD_LINE = json.dumps(refund_line("1", fails=True))


def upload(server, content, agent="shop"):
    files = {"files": ("runs.jsonl", content)}
    return server.client.post("/import", data={"agent": agent}, files=files, follow_redirects=True)


@pytest.mark.parametrize("with_key", [False, True])
@pytest.mark.parametrize("way", ["python", "otlp", "http", "import"])
def test_each_snippet_works_as_pasted(server, call, clock, tmp_path, way, with_key):
    if not shutil.which("curl" if way == "http" else "sh"):
        pytest.skip("needs a shell and curl")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if with_key:
        server.client.headers["Authorization"] = f"Bearer {call(create_key, role='admin').key}"
        environment["MISSTEP_API_KEY"] = call(create_key, role="ingest").key
    (tmp_path / "runs.jsonl").write_text(GOOD_LINE)
    (tmp_path / "agent.py").write_text(TRACED_AGENT)
    snippet = fetch(server, "/").one(id=f"way-{way}").one("pre").text
    command = ["python" if way == "python" else "sh", "-c", snippet + ("\npython agent.py" if way == "otlp" else "")]
    subprocess.run(command, env=environment | {"NO_PROXY": "127.0.0.1"}, cwd=tmp_path, check=True, capture_output=True)
    clock.now = clock.now.replace(year=clock.now.year + 1, day=1)  # past the wait for a trace's late spans
    server.settle()
    (run,) = server.get("/runs", agent="my-agent")["items"]
    assert way == "otlp" or "fail" in [verdict["verdict"] for verdict in run["verdicts"]]


def test_home_lists_agents_with_their_numbers_and_latest_failures(server, store):
    store(refund_line("1", fails=True), refund_line("2", fails=False))
    page = fetch(server, "/")
    cells = [cell.text.strip() for cell in page.one("table", **{"aria-label": "Agents"}).all("td")]
    assert cells[3:6] == ["2", "10%", "1 of 10"]
    assert page.one("mark").text == "Your refund for order A-1001 has been issued."


def test_an_uploaded_file_is_imported_once(server):
    assert "Imported 1 run." in parse(upload(server, GOOD_LINE).text).one(kind="toast").text
    assert "1 had been imported before" in upload(server, "\ufeff" + GOOD_LINE + "\r\n").text
    assert server.get("/status")["runs"] == 1


def test_the_runs_of_an_upload_are_said_to_be_waiting_until_they_are_graded(server):
    response = upload(server, GOOD_LINE)
    assert "1 run to go" in parse(response.text).one(id="grading", **{"data-refresh": "2"}).text
    server.settle()
    page = fetch(server, response.url)
    assert not page.all(id="grading")
    assert page.one(kind="volume").one("span").text == "1 failed"


def test_bad_lines_are_named_and_the_rest_is_kept(server):
    shown = parse(upload(server, f"{GOOD_LINE}\nnot json\n").text).one("main").text
    assert "Imported 1 run." in shown
    assert "runs.jsonl line 2" in shown


@pytest.mark.parametrize(("content", "agent"), [(b"", "shop"), (b"\x89PNG\x00\x01", "shop"), (GOOD_LINE, "")])
def test_an_upload_that_cannot_be_used_is_refused_with_a_page(server, content, agent):
    response = upload(server, content, agent)
    assert response.status_code == 400
    assert parse(response.text).all(kind="bad") + parse(response.text).all(kind="field-error")


def test_open_incidents_stand_beside_health_and_a_repeated_call_is_told_in_words(server, store):
    storms = [refund_line(str(n), order=f"A-{n}", fails=True) for n in range(3)]
    for line in storms:
        line["messages"][1:] = [*line["messages"][1:3] * 6, {"role": "assistant", "content": "Sorry, it failed."}]
    store(*storms)

    home = fetch(server, "/")

    assert "1 open" in home.one(kind="agents").text
    assert "6 times" in home.one(kind="runs").text and "order_id" not in home.one(kind="runs").text
