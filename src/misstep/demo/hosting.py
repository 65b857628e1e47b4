"""The installation in which the story plays."""

import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path

import uvicorn
from starlette.routing import Route, Router

from misstep.app.opening import open_installation
from misstep.app.serving import Server
from misstep.demo.clock import StoryClock
from misstep.demo.stage import AGENT, FLUSH_SECONDS, Stage
from misstep.demo.story import first_midnight
from misstep.infra.installation import Installation
from misstep.infra.settings import Settings
from misstep.operations.fixes import set_repair_policy
from misstep.operations.test_runs import save_test_target
from misstep.sdk.client import Misstep

HOST = "127.0.0.1"


@contextmanager
def open_stage(home: Path, *, until: datetime) -> Iterator[Stage]:
    """A new installation in `home`, with no model, at the start of a story that ends at `until`."""
    clock = StoryClock(first_midnight(until))
    with (
        closing(open_installation(Settings(home=home), clock=clock)) as installation,
        _serving_the_agent(installation) as url,
        Misstep(AGENT, url=url, clock=clock, memory_timeout=FLUSH_SECONDS) as client,
    ):
        stage = Stage(installation, clock, client)
        with _receiving_replays(stage):
            yield stage


@contextmanager
def _serving_the_agent(installation: Installation) -> Iterator[str]:
    """The agent has a port of its own, since the visitors' holds programs back until the story is told."""
    server = Server(installation, host=HOST, port=0)
    thread = threading.Thread(target=server.run, name="misstep-demo-server", daemon=True)
    thread.start()
    try:
        yield server.url
    finally:
        server.stop()
        thread.join()


@contextmanager
def _receiving_replays(stage: Stage) -> Iterator[None]:
    """The agent's replay webhook, and a target for each version. They stay up for a visitor's tests."""
    with socket.create_server((HOST, 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = Router(list(_receivers(stage, f"http://{HOST}:{listener.getsockname()[1]}")))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]], name="misstep-demo-replays", daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()


def _receivers(stage: Stage, site: str) -> Iterator[Route]:
    secret = stage.call(set_repair_policy, agent=AGENT, replay_webhook=f"{site}/replay").webhook_secret
    yield Route("/replay", stage.client.replay_app(stage.replay, secret=secret or ""))
    for version in stage.agents:
        place = {"name": f"Version {version}", "url": f"{site}/{version}"}
        secret = stage.call(save_test_target, agent=AGENT, kind="webhook", **place).webhook_secret
        yield Route(f"/{version}", stage.client.replay_app(partial(stage.replay, version=version), secret=secret or ""))
