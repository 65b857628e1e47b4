"""Logging is set up for a whole process, so these run in one of their own."""

import json
import os
import subprocess
import sys

import pytest
import sqlalchemy as sa

from misstep.infra.settings import LogSettings
from misstep.operations.keys import create_key
from misstep.wire.errors import InvalidInput
from tests.support.fixtures import POSTGRES_URL
from tests.support.lines import refund_line
from tests.support.server import ProcessServer, wait_for

MARKER = "zq7marker"
MISHAPS = """
import logging, sys, threading, warnings
from concurrent.futures import ProcessPoolExecutor
import pydantic
from misstep.infra.logs import start_logging
from misstep.infra.settings import LogSettings
from misstep.wire.links import run

start_logging(LogSettings.from_environment())
text, own, library = sys.argv[1], logging.getLogger("misstep.part"), logging.getLogger("library")

def grouped():
    raise ExceptionGroup(text, [KeyError(text)]) from OSError(28, text, text)

def literal():
    raise RuntimeError("said in the source")

def in_a_child():
    with ProcessPoolExecutor(1) as pool:
        pool.submit(run, [text]).result()

def invalid():
    pydantic.TypeAdapter(dict[int, int]).validate_python({text: text})

for mishap in (invalid, grouped, literal, in_a_child):
    try:
        mishap()
    except Exception as error:
        own.exception("It failed: %s", error)
own.warning(f"put together {text}")
own.warning("too few places", text)
own.warning("Task %s", "a\\x1b[2J\\nforged")
library.error("Got %s with status %d", text, 502)
library.error(f"Got {text}")
library.error("Got %(what)s", {"what": text})
warnings.warn(f"odd value {text}")
thread = threading.Thread(target=int, args=[text])
thread.start()
thread.join()
int(text)
"""


def log_of_mishaps(**environment):
    command = [sys.executable, "-c", MISHAPS, MARKER]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True).stderr


def test_only_text_that_stands_in_the_source_is_logged():
    log = log_of_mishaps()
    assert MARKER not in log and "\x1b" not in log and "\nforged" not in log
    for said in (
        *("It failed: ValidationError", "KeyError", "No space left on device", "RuntimeError: said in the source"),
        *(
            "links.py",
            "library: Got [withheld] with status 502",
            "UserWarning",
            "A thread failed",
            "The process failed",
        ),
    ):
        assert said in log


def test_the_rest_can_be_asked_for():
    assert f"Got {MARKER} with status 502" in log_of_mishaps(MISSTEP_LOG_UNSAFE="1")


def test_an_unknown_format_is_refused(monkeypatch):
    monkeypatch.setenv("MISSTEP_LOG_FORMAT", "xml")
    with pytest.raises(InvalidInput, match="Set it to json or text"):
        LogSettings.from_environment()


def refuse_inserts(tx, table):
    """With an error that quotes a value, as a violated constraint does."""
    if tx.on_postgres:
        tx.execute(sa.text(f"ALTER TABLE {table} ADD CHECK (false) NOT VALID"))
    else:
        body = f"BEGIN SELECT RAISE(ABORT, 'refused {MARKER}'); END"
        tx.execute(sa.text(f"CREATE TRIGGER refuse_{table} BEFORE INSERT ON {table} {body}"))


def test_a_server_in_trouble_logs_json_with_no_run_text_and_no_secret(settings, call):
    if POSTGRES_URL and not settings.database_url:
        pytest.skip("one server is enough, and PostgreSQL's errors quote more")
    key = call(create_key, role="admin").key
    body = {"agent": "support", "runs": [refund_line("1", fails=True, order=MARKER, error=f"Error: {MARKER}")]}
    with call.write() as tx:
        refuse_inserts(tx, "verdicts")
    with ProcessServer(settings, MISSTEP_LOG_FORMAT="JSON", MISSTEP_LOG_LEVEL="debug") as server:
        client = server.client
        assert client.get("/api/v1/status", headers={"Authorization": f"Bearer {MARKER}"}).status_code == 401
        client.headers["Authorization"] = f"Bearer {key}"
        assert client.post("/api/v1/runs", json=body).status_code == 200
        wait_for(lambda: "failed on task" in server.log)
        with call.write() as tx:
            refuse_inserts(tx, "runs")
        body["runs"][0]["id"] = MARKER
        answers = [
            client.post("/api/v1/runs", json=body),
            client.get(f"/api/v1/runs?text={MARKER}&limit={MARKER}"),
            client.get(f"/public/{MARKER}"),
            client.post("/v1/traces", json={"resourceSpans": MARKER}),
            client.post("/sign-in", content=MARKER, headers={"Content-Type": "multipart/form-data; boundary=x"}),
            client.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": MARKER, "params": {"name": MARKER}}),
        ]
        server.process.kill()
    assert [answer.status_code for answer in answers[:5]] == [500, 400, 404, 400, 400]
    assert MARKER not in server.log and key not in server.log
    entries = [json.loads(line) for line in server.log.splitlines()]
    assert {"/public/{token}", "/api/v1/runs"} <= {entry.get("route") for entry in entries}
    (failure,) = (entry for entry in entries if entry["message"] == "A request failed")
    assert failure["error"] == "IntegrityError" and "storage.py" in failure["traceback"]
    assert ("23514" if settings.database_url else "SQLITE_CONSTRAINT") in failure["traceback"]
