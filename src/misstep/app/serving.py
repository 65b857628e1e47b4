"""Serving an installation, with its worker."""

import gc
import os
import socket
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

# DBOS loads this in the worker's thread. While it is half loaded, building a query in another thread can fail.
import sqlalchemy.orm  # noqa: F401
import uvicorn
from starlette.types import ASGIApp

from misstep import pipeline
from misstep.accounts.access import has_accounts
from misstep.app.heap import keep_heap_small
from misstep.app.http import build_application
from misstep.app.stopping import on_signal
from misstep.infra.installation import Installation
from misstep.infra.jobs.pausing import release_abandoned
from misstep.infra.jobs.worker import Worker
from misstep.infra.llm.interrupting import interrupting
from misstep.infra.loopback import is_loopback
from misstep.wire.errors import InvalidInput, Unavailable

MOST_CHILDREN = 4  # beyond that, storing what they produce is the limit
STOP_SECONDS = 10  # for requests in hand
KEEP_ALIVE_SECONDS = 75  # longer than exporters wait between batches, so they never write to a closing connection


class Server:
    """Binds at once, so that the address is known and a taken port is reported before anything starts."""

    def __init__(
        self, installation: Installation, *, host: str, port: int, wrap: Callable[[ASGIApp], ASGIApp] = lambda app: app
    ) -> None:
        _refuse_to_stand_open(installation, host)
        self._socket = _listen(host, port)
        self.port: int = self._socket.getsockname()[1]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
        config = uvicorn.Config(
            wrap(build_application(installation)),
            log_config=None,
            access_log=False,
            server_header=False,
            forwarded_allow_ips=list(installation.settings.trusted_proxies),
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        self._server = _Uvicorn(config)

    def run(self) -> None:
        """Until `stop`, or in the main thread until Ctrl-C or SIGTERM."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None]:
        """Uvicorn's own handler ignores a second SIGTERM."""
        if threading.current_thread() is threading.main_thread():
            on_signal(lambda: setattr(self, "should_exit", True))
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        with interrupting():
            await super().shutdown(sockets)


@contextmanager
def working(installation: Installation) -> Iterator[None]:
    worker = Worker(installation, pipeline.JOBS)
    worker.start()
    try:
        yield
    finally:
        if worker.stop():
            with suppress(Unavailable), installation.write() as tx:  # else the next worker to start takes them over
                release_abandoned(tx)


def tune_interpreter() -> None:
    """For a process that does nothing but serve or work."""
    # The database driver gives up the interpreter for every row. Each time it would wait 5 ms for a busy thread.
    sys.setswitchinterval(0.0005)
    gc.freeze()
    gc.set_threshold(20_000)
    keep_heap_small()


def child_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MOST_CHILDREN)


def _refuse_to_stand_open(installation: Installation, host: str) -> None:
    with installation.read() as tx:
        if has_accounts(tx):
            return
    public_host = urlsplit(installation.settings.public_url or "").hostname
    for name, way_out in ((host, "serve on 127.0.0.1"), (public_host, "unset MISSTEP_PUBLIC_URL")):
        if name is not None and not is_loopback(name):
            raise InvalidInput(
                f"Other machines could reach {name}, and there are no accounts yet. "
                f"Run `misstep keys create --role admin` first, or {way_out}."
            )


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InvalidInput(f"Cannot listen on {host} port {port}: {cause}. Choose another --host or --port.") from error
    # Connections inherit this. Without it, an answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
