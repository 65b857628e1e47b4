"""Showing the story to visitors: once it is told, or sooner on a machine that is slow to play it."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

import anyio
from starlette.types import ASGIApp, Receive, Scope, Send

from misstep.app.serving import Server
from misstep.app.stopping import on_signal
from misstep.demo.hosting import HOST
from misstep.demo.stage import Stage
from misstep.demo.story import DAYS, play
from misstep.wire.errors import InvalidInput

PATIENCE_SECONDS = 10  # from the command's start. With the time to draw it, the first page is up within 15
POLL_SECONDS = 0.05

_FOR_PROGRAMS = ("/api/", "/mcp", "/healthz", "/metrics")


class Curtain:
    """Until the story is told, pages say so. Programs wait for all of it, and so does whatever could change it."""

    def __init__(self) -> None:
        self.days_played = 0
        self.is_up = False

    def around(self, app: ASGIApp) -> ASGIApp:
        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            is_page = scope.get("method") == "GET" and not scope["path"].startswith(_FOR_PROGRAMS)
            if is_page and not self.is_up:
                scope["state"] = {**scope.get("state", {}), "unfinished": self._notice()}
            while scope["type"] == "http" and not (is_page or self.is_up):
                await anyio.sleep(POLL_SECONDS)
            await app(scope, receive, send)

        return answer

    def _notice(self) -> str:
        return (
            f"The demo's agent is still at work, on day {min(self.days_played + 1, DAYS)} of {DAYS}. "
            "These are the figures so far, and the page reloads when it is done."
        )


class Showing:
    """The visitors' server. It binds at once, so that a taken port is reported before the story is played."""

    def __init__(self, stage: Stage, port: int | None, *, usual_port: int, on_open: Callable[[str], None]) -> None:
        self._stage, self._curtain, self._on_open = stage, Curtain(), on_open
        self._server = self._listen(port, usual_port)
        self._thread = threading.Thread(target=self._server.run, name="misstep-demo-visitors", daemon=True)
        self._opening = threading.Lock()
        self._stopped = False

    def play(self, *, until: datetime, began: float) -> Generator[int]:
        """Yield each day as it ends. `began` is the command's start, by `time.monotonic`."""
        on_signal(self._stop)  # between days, since one that is cut off may leave the database locked
        days = play(self._stage, until=until)
        yield self._note(next(days))  # before that, there is no agent to show
        with _after(began + PATIENCE_SECONDS - time.monotonic(), self._open):
            yield from map(self._note, days)

    def serve(self) -> None:
        """Answer everyone, until Ctrl-C."""
        self._curtain.is_up = True
        self._open()
        while self._thread.is_alive():
            self._thread.join(1)  # on Windows, Ctrl-C does not interrupt an endless wait

    def close(self) -> None:
        self._stop()
        if self._thread.is_alive():
            self._thread.join()

    def _stop(self) -> None:
        self._stopped = self._curtain.is_up = True
        self._server.stop()

    def _note(self, day: int) -> int:
        if self._stopped:
            raise KeyboardInterrupt
        self._curtain.days_played = day
        return day

    def _open(self) -> None:
        if not self._stopped and self._opening.acquire(blocking=False):
            self._thread.start()
            self._on_open(self._server.url)

    def _listen(self, port: int | None, usual_port: int) -> Server:
        installation = self._stage.call.installation
        if port is None:
            with suppress(InvalidInput):
                return Server(installation, host=HOST, port=usual_port, wrap=self._curtain.around)
        return Server(installation, host=HOST, port=port or 0, wrap=self._curtain.around)


@contextmanager
def _after(seconds: float, act: Callable[[], None]) -> Iterator[None]:
    """Call `act` if the block lasts that long."""
    timer = threading.Timer(seconds, act)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
