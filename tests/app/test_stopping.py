import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa

from misstep.infra.jobs.backlog import tasks
from misstep.infra.jobs.worker import live_workers
from misstep.infra.spend import reservations
from misstep.operations.runs import list_runs
from tests.support.lines import refund_line
from tests.support.model_server import Reply
from tests.support.server import MISSTEP, ProcessServer, wait_for

pytestmark = pytest.mark.sqlite_only


@contextmanager
def request_in_hand(server):
    """Yields a function that sends the body, and gives the answer's first line."""
    body = json.dumps({"agent": "late", "runs": [refund_line("late", fails=True)]}).encode()
    head = (
        f"POST /api/v1/runs HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as connection:
        connection.sendall(head.encode())
        assert b"100 Continue" in connection.recv(1024)
        yield lambda: connection.sendall(body) or connection.recv(1024).partition(b"\r\n")[0]


def children_of(process):
    return [
        child for task in Path(f"/proc/{process.pid}/task").glob("*/children") for child in task.read_text().split()
    ]


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


@pytest.mark.skipif(not Path("/proc/thread-self/children").exists(), reason="finds children as Linux lists them")
def test_sigterm_finishes_requests_and_leaves_neither_claims_nor_children_while_a_model_hangs(settings, call, model):
    model.script = [Reply(delay=600)]
    with ProcessServer(settings) as server:
        runs = [refund_line(str(number), fails=False) for number in range(20)]
        server.client.post("/api/v1/runs", json={"agent": "support", "runs": runs})
        wait_for(lambda: model.requests)
        children = children_of(server.process)
        with request_in_hand(server) as finish:
            server.process.terminate()
            wait_for(lambda: "Stopping" in server.log)
            assert finish() == b"HTTP/1.1 200 OK"
        assert server.process.wait(60) == 0
    assert children and wait_for(lambda: not any(map(is_running, children)))
    assert call(list_runs, agent="late").items
    assert server.log.splitlines()[-1].endswith("Stopped") and "Traceback" not in server.log
    with call.read() as tx:
        assert live_workers(tx) == tx.count(reservations) == 0
        assert set(tx.scalars(sa.select(tasks.c.claimed_by))) == {None}


def test_a_second_signal_ends_it_at_once(settings):
    with ProcessServer(settings, "--no-worker") as server, request_in_hand(server):
        server.process.send_signal(signal.SIGINT)
        wait_for(lambda: "Stopping" in server.log)
        server.process.terminate()
        assert server.process.wait(60) == 128 + signal.SIGTERM


def test_a_refused_start_is_a_line_of_the_json_log():
    environment = os.environ | {"MISSTEP_LOG_FORMAT": "json", "MISSTEP_MODEL": "no-provider"}
    ended = subprocess.run([*MISSTEP, "worker"], env=environment, capture_output=True, text=True, timeout=60)
    line = json.loads(ended.stderr)
    assert (ended.returncode, line["level"], line["error"]) == (2, "critical", "InvalidInput")
    assert "provider:model" in line["message"]
