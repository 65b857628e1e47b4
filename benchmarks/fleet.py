"""Real servers and workers on one database, for the benchmarks of several machines. Each has its own data folder."""

import os
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx2
import sqlalchemy as sa

from misstep.infra.store.engines import postgres_url
from tests.support.databases import postgres_database
from tests.support.server import MISSTEP, wait_for


class Fleet:
    def __init__(self, url, folder):
        self._url, self._folder, self.started = url, folder, []
        self._engine = sa.create_engine(postgres_url(url), poolclass=sa.NullPool) if url else None
        self.client = httpx2.Client(trust_env=False, timeout=60)

    def start(self, *arguments):
        home = self._folder / str(len(self.started))
        outside = {name: value for name, value in os.environ.items() if not name.startswith("MISSTEP_")}
        environment = outside | {"MISSTEP_HOME": str(home), "MISSTEP_DATABASE_URL": self._url or ""}
        with home.with_suffix(".log").open("w") as log:
            self.started.append(subprocess.Popen([*MISSTEP, *arguments], env=environment, stderr=log))
        return self.started[-1]

    def serve(self, *arguments):
        """The process and its address. It may not answer yet."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        return self.start("serve", "--port", str(port), *arguments), f"http://127.0.0.1:{port}"

    def await_server(self, process):
        log = self._folder / f"{self.started.index(process)}.log"
        wait_for(lambda: "Misstep is at" in log.read_text() or process.poll() is not None, 120)
        assert process.poll() is None, log.read_text()

    def ask(self, method, address, path, **body):
        response = self.client.request(method, f"{address}/api/v1{path}", json=body or None)
        return response.raise_for_status().json()

    def column(self, query):
        with self._engine.connect() as connection:
            return list(connection.scalars(sa.text(query)))

    def count(self, rows):
        return self.column(f"SELECT count(*) FROM {rows}")[0]

    def complaints(self):
        lines = (line for log in sorted(self._folder.glob("*.log")) for line in log.read_text().splitlines())
        return [line for line in lines if " info " not in line]

    def close(self):
        self.client.close()
        for process in self.started:
            process.terminate()
        for process in self.started:
            process.wait(60)


@contextmanager
def fleet_on(postgres):
    """In a new database on that PostgreSQL server, which is dropped afterwards. With None, on SQLite."""
    with ExitStack() as stack:
        url = postgres and stack.enter_context(postgres_database(postgres))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="misstep-fleet-")))
        yield stack.enter_context(closing(Fleet(url, folder)))
