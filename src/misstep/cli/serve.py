"""`misstep serve` and `misstep worker`."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from misstep.infra.installation import Installation

log = logging.getLogger(__name__)

DEFAULT_PORT = 4318  # where OpenTelemetry exporters send by default


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any address but loopback needs accounts.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = DEFAULT_PORT,
    worker: Annotated[bool, typer.Option(help="Also grade. Turn it off if `misstep worker` does that.")] = True,
) -> None:
    """Take in runs, grade them, and serve the web app and the API."""
    from misstep.app.serving import Server, child_count, tune_interpreter, working

    with running_long(), _opened(children=child_count() if worker else 0) as installation:
        settings = installation.settings
        server = Server(installation, host=host, port=port)
        log.info("Misstep is at %s", server.url)
        if settings.public_url:
            log.info("Its public address is %s", settings.public_url)
        log.info("Data: %s", "PostgreSQL" if settings.database_url else settings.home)
        tune_interpreter()
        with working(installation) if worker else nullcontext():
            server.run()


def worker() -> None:
    """Grade and do the other background work, with no HTTP. Any number may share one PostgreSQL."""
    from misstep.app.serving import child_count, tune_interpreter, working

    with running_long(), _opened(children=child_count()) as installation:
        log.info("The worker is running")
        tune_interpreter()
        with working(installation):
            threading.Event().wait()


def _opened(*, children: int) -> "closing[Installation]":
    from misstep.app.opening import open_installation
    from misstep.infra.settings import Settings

    return closing(open_installation(Settings.from_environment(), children=children))


@contextmanager
def running_long() -> Iterator[None]:
    """Log to stderr, and stop as cleanly on SIGTERM as on Ctrl-C."""
    from misstep.app.stopping import until_stopped
    from misstep.infra.logs import start_logging
    from misstep.infra.settings import LogSettings

    start_logging(LogSettings.from_environment())
    with until_stopped():
        yield
