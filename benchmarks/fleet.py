"""Real servers and workers on one database, for benchmarks and knocks.

On PostgreSQL each has its own data folder. On SQLite they share one.
"""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx2
import sqlalchemy as sa

from misstep.infra.store.engines import DATABASE_FILE, postgres_url
from tests.support.databases import postgres_database
from tests.support.server import MISSTEP, wait_for


class Fleet:
    def __init__(self, url, folder, home=None):
        self._url, self._folder, self.started = url, folder, []
        self.home = home or folder / "data"
        self.environment = {}  # more variables, for the processes that are started from now on
        database = postgres_url(url) if url else f"sqlite:///{self.home / DATABASE_FILE}"
        self._engine = sa.create_engine(database, poolclass=sa.NullPool)
        self.client = httpx2.Client(trust_env=False, timeout=60)

    def start(self, *arguments):
        own = self._folder / str(len(self.started))
        outside = {name: value for name, value in os.environ.items() if not name.startswith("MISSTEP_")}
        place = {"MISSTEP_HOME": str(own if self._url else self.home), "MISSTEP_DATABASE_URL": self._url or ""}
        with own.with_suffix(".log").open("w") as log:
            process = subprocess.Popen([*MISSTEP, *arguments], env=outside | place | self.environment, stderr=log)
        self.started.append(process)
        return process

    def serve(self, *arguments, port=None):
        """The process and its address. It may not answer yet."""
        port = port or free_port()
        return self.start("serve", "--port", str(port), *arguments), f"http://127.0.0.1:{port}"

    def log_of(self, process):
        return (self._folder / f"{self.started.index(process)}.log").read_text()

    def await_server(self, process):
        wait_for(lambda: "Misstep is at" in self.log_of(process) or process.poll() is not None, 120)
        assert process.poll() is None, self.log_of(process)

    def ask(self, method, address, path, **body):
        response = self.client.request(method, f"{address}/api/v1{path}", json=body or None)
        return response.raise_for_status().json()

    def column(self, query):
        with self._engine.connect() as connection:
            return list(connection.scalars(sa.text(query)))

    def count(self, rows):
        return self.column(f"SELECT count(*) FROM {rows}")[0]

    def complaints(self):
        lines = (line for process in self.started for line in self.log_of(process).splitlines())
        return [line for line in lines if " info " not in line]

    def close(self):
        self.client.close()
        for process in self.started:
            process.terminate()
        for process in self.started:
            try:
                process.wait(60)
            finally:
                process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def fleet_on(postgres, home=None):
    """In a new database on that PostgreSQL server, which is dropped afterwards. With None, on SQLite, in `home`."""
    with ExitStack() as stack:
        url = postgres and stack.enter_context(postgres_database(postgres))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="misstep-fleet-")))
        yield stack.enter_context(closing(Fleet(url, folder, home)))
