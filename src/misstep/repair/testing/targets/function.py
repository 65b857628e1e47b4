"""A Python function as the agent. Each conversation has a process of its own, so nothing that it does can spread."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from misstep.repair.testing.cases import Case
from misstep.repair.testing.targets.deliveries import LARGEST_REPLY, delivery_of, new_case_id, runs_in
from misstep.repair.testing.targets.target import AgentFailure, Answer, Turn
from misstep.runs.model import Run
from misstep.sdk.settings import OFFLINE_VARIABLE
from misstep.wire.errors import InvalidInput
from misstep.wire.text import parse_json, shorten, to_text

LOADING_SECONDS = 90  # an agent framework and its models can take most of a minute to import on a cold CI machine
LEAVING_SECONDS = 2  # for its exit handlers, such as the one that saves test coverage
KEPT_OUTPUT = 300  # bytes from the end of what it printed, which tend to say why it died

_REFERENCE = re.compile(r".+:[^\W\d][\w.]*")
_CHILD = f"{__package__}.child"


@dataclass(frozen=True, kw_only=True)
class FunctionTarget:
    function: str  # `package.module:name` or `path/file.py:name`
    folder: Path = field(default_factory=Path)  # where it runs, and is imported from
    python: str = sys.executable
    call_tools: bool = False  # really call a decorated tool for which the case has no result at all

    def __post_init__(self) -> None:
        if not _REFERENCE.fullmatch(self.function):
            raise InvalidInput(f'"{self.function}" does not name a function. Write it as agent:answer.')

    @asynccontextmanager
    async def converse(self, case: Case) -> AsyncIterator[Answer]:
        case_id, results = new_case_id(), [result.recorded() for result in case.tool_results]

        async def answer(turn: Turn) -> list[Run]:
            return runs_in(await child.ask(delivery_of(case, turn, case_id=case_id, results=results)), turn)

        child = await self._start()
        try:
            await child.loaded()
            yield answer
            await child.let_go()
        finally:
            await child.kill()

    async def _start(self) -> "_Child":
        command = [self.python, "-P", "-u", "-m", _CHILD, self.function, "call" if self.call_tools else "refuse"]
        try:
            _, child = await asyncio.get_running_loop().subprocess_exec(
                _Child, *command, cwd=self.folder, env=os.environ | {OFFLINE_VARIABLE: "1"}, start_new_session=True
            )
        except OSError as error:
            raise AgentFailure(f"The agent could not be started: {error}.") from None
        return child


class _Child(asyncio.SubprocessProtocol):
    """A protocol and not streams, which would wait for pipes that the agent's own children may hold open."""

    def __init__(self) -> None:
        self._transport: Any = None
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()  # None: no more will come
        self._line, self._printed = bytearray(), b""
        self._exited = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd != 1:
            self._printed = (self._printed + data)[-KEPT_OUTPUT:]
            return
        if len(self._line) <= LARGEST_REPLY:
            self._line += data
        if data.endswith(b"\n"):  # it writes one line and then waits
            self._lines.put_nowait(bytes(self._line))
            self._line.clear()

    def process_exited(self) -> None:
        self._exited.set()
        self._kill_group()

    def connection_lost(self, exc: Exception | None) -> None:
        self._lines.put_nowait(None)

    async def loaded(self) -> None:
        try:
            greeting = await asyncio.wait_for(self._reply(), LOADING_SECONDS)
        except TimeoutError:
            raise AgentFailure(f"Importing the agent had not ended after {LOADING_SECONDS} s.") from None
        if greeting:
            raise AgentFailure(shorten(greeting["detail"], 2 * KEPT_OUTPUT))

    async def ask(self, delivery: object) -> Any:
        self._transport.get_pipe_transport(0).write(to_text(delivery).encode() + b"\n")
        return await self._reply()

    async def let_go(self) -> None:
        self._transport.get_pipe_transport(0).close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._exited.wait(), LEAVING_SECONDS)

    async def kill(self) -> None:
        """Waits for the end however often it is cancelled, or the loop could close before it hears of it."""
        cancelled = None
        if not self._exited.is_set():
            self._kill_group()
        while not self._exited.is_set():
            try:
                await self._exited.wait()
            except asyncio.CancelledError as error:
                cancelled = error
        self._transport.close()
        if cancelled:
            raise cancelled

    def _kill_group(self) -> None:
        """Whatever the agent started goes with it."""
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._transport.kill()
            else:
                os.killpg(self._transport.get_pid(), signal.SIGKILL)

    async def _reply(self) -> Any:
        if (line := await self._lines.get()) is None:
            raise AgentFailure(self._death())
        if len(line) > LARGEST_REPLY:
            raise AgentFailure(f"The agent's answer and runs are over {LARGEST_REPLY:,} bytes.")
        try:
            return parse_json(line.decode(errors="replace"))
        except ValueError:
            raise AgentFailure("Python printed something as it started, which hid the agent's answer.") from None

    def _death(self) -> str:
        code = self._transport.get_returncode()
        how = f"was killed ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
        printed = shorten(self._printed.decode(errors="replace"), KEPT_OUTPUT)
        return f"The agent's process {how}." + (f" It last printed: {printed}" if printed else "")
