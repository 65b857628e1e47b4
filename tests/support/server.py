"""Real servers for tests: one in a thread, and one in a process of its own."""

import os
import re
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2

from misstep.app.opening import catch_up
from misstep.app.serving import Server

MISSTEP = [sys.executable, "-c", "from misstep.cli.main import main; main()"]

# For httpx2. With no context of ours, a client that ignores the environment loads the system's certificates.
DIRECT = {"trust_env": False, "verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}


def client_of(url):
    return httpx2.Client(base_url=url, timeout=60, **DIRECT)


def wait_for(condition, seconds=60):
    """Returns the condition's first true value. The limit only stops a hung test; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def settle(installation):
    """Do the background work that is due. Some of it starts an event loop, and a browser test's thread has one."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(catch_up, installation).result()


class ThreadServer:
    """Real HTTP with no worker: `settle` does the background work, so a test decides when that happens."""

    def __init__(self, installation):
        self.installation, self.port = installation, 0
        self._thread = None
        self.start()
        self.client = client_of(self.url)

    def start(self):
        self._server = Server(self.installation, host="127.0.0.1", port=self.port)
        self.port, self.url = self._server.port, self._server.url
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()

    def stop(self):
        if self._thread:
            self._server.stop()
            self._thread.join()
            self._thread = None

    def close(self):
        self.client.close()
        self.stop()

    def settle(self):
        settle(self.installation)

    def get(self, path, **params):
        """The JSON of a GET under /api/v1, which must succeed."""
        return self._json(self.client.get(f"/api/v1{path}", params=params))

    def post(self, path, **body):
        return self._json(self.client.post(f"/api/v1{path}", json=body))

    @staticmethod
    def _json(response):
        assert response.status_code == 200, response.text
        return response.json()


class ProcessServer:
    """`misstep serve` as people run it, with its worker. Use it as a context manager."""

    def __init__(self, settings, *arguments, **environment):
        self._command = [*MISSTEP, "serve", "--port", "0", *arguments]
        self._environment = {**os.environ, **environment_of(settings), **environment}
        self._log = settings.home / f"serve-{id(self)}.log"

    def __enter__(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, env=self._environment, stderr=log)
        wait_for(lambda: "http://" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = re.search(r'http://[^\s"]+', self.log)[0]
        self.client = client_of(self.url)
        return self

    def __exit__(self, *_exception):
        self.client.close()
        self.process.terminate()
        self.process.wait(60)

    @property
    def log(self):
        return self._log.read_text()

    def status(self):
        return self.client.get("/api/v1/status").json()

    def settle(self):
        wait_for(lambda: self.status().get("pending") == 0)


def environment_of(settings):
    return {"MISSTEP_HOME": str(settings.home), "MISSTEP_DATABASE_URL": settings.database_url or ""}
