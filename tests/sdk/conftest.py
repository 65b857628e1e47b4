import gzip
import json
import os
import socket
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from misstep import Misstep
from misstep.runs.readers import read_run
from tests.support.server import DIRECT

AGENT = "prod/support"


@pytest.fixture
def connect():
    """Makes clients, and closes them afterwards so that none retries into a later test."""
    clients = []

    def make(url, agent=AGENT, **settings):
        clients.append(Misstep(agent, url=url, **settings))
        return clients[-1]

    yield make
    for client in clients:
        client.close(timeout=1)


@pytest.fixture
def dead_url():
    """A port that is ours and refuses every connection."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def client(connect, dead_url):
    return connect(dead_url)


@pytest.fixture
def spooled(home):
    """What the spool holds, oldest first."""

    def read():
        files = sorted(home.glob("spool/*/*.jsonl"))
        return [json.loads(line) for file in files for line in file.read_bytes().splitlines()[1:]]

    return read


@pytest.fixture
def recorded(client, spooled):
    """The last record of a run of `client`, as the server's reader understands it."""

    def read(run):
        client.flush()
        return read_run([record for record in spooled() if record.get("id") == run.id][-1])

    return read


@pytest.fixture
def logged(caplog):
    return lambda: [record.getMessage() for record in caplog.records if record.name == "misstep"]


@pytest.fixture
def stored(server):
    """The requests of an agent's runs on the server."""

    def read(agent=AGENT):
        server.settle()
        answer = server.client.get("/api/v1/runs", params={"agent": agent, "limit": 1000})
        return sorted(run["task_input"] for run in answer.json().get("items", []))

    return read


@pytest.fixture
def python(tmp_path):
    """Starts a program whose `client` sends to `url`."""
    started = []

    def start(url, source):
        script = tmp_path / f"agent{len(started)}.py"
        script.write_text(f"from misstep import Misstep\nclient = Misstep()\n{textwrap.dedent(source)}")
        environment = os.environ | {"MISSTEP_URL": url, "MISSTEP_AGENT_ID": AGENT}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen([sys.executable, script], env=environment, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


class Gateway(ThreadingHTTPServer):
    """Stands before the server as a reverse proxy does. `interfere(request)` may answer in its place."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.upstream = httpx2.Client(base_url=upstream, **DIRECT)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.interfere = lambda request: None
        self.requests = []
        self.passed = []  # each run's request and each outcome, in the order in which the server took them
        self.released = threading.Event()

    def hang(self):
        self.interfere = lambda request: self.released.wait(60) and None


class _Forwarder(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.plain = gzip.decompress(body) if self.headers["Content-Encoding"] else body
        self.server.requests.append(self)
        status, headers, content = self.server.interfere(self) or self._forward(body)
        try:
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)
        except ConnectionError:
            pass  # the client gave up waiting

    def _forward(self, body):
        if self.server.upstream.is_closed:
            return 502, {}, b""
        headers = {name: self.headers[name] for name in ("Content-Type", "Content-Encoding") if self.headers[name]}
        answer = self.server.upstream.post(self.path, content=body, headers=headers)
        if answer.is_success:
            sent = json.loads(self.plain)
            self.server.passed += [run["task_input"] for run in sent.get("runs", ())]
            self.server.passed += [sent["outcome"]] if "outcome" in sent else []
        return answer.status_code, {}, answer.content

    def log_message(self, *arguments):
        pass


@pytest.fixture
def gateway(server):
    with Gateway(server.url) as front:
        threading.Thread(target=front.serve_forever, args=(0.01,), daemon=True).start()
        yield front
        front.upstream.close()
        front.released.set()
        front.shutdown()
