"""Running one script within its limits, and answering what it asks for."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal, cast

from pydantic import BaseModel

from misstep.assistant.code_mode.shelves import Shelf
from misstep.wire.errors import MisstepError
from misstep.wire.text import parse_json, shorten


@dataclass(frozen=True, kw_only=True)
class ScriptLimits:
    seconds: float = 5  # of the script's own work; waiting for tools does not count
    memory: int = 64 * 2**20  # bytes
    output: int = 20_000  # characters
    calls: int = 100  # of tools
    requests: int = 1_000  # of any kind but `text`


@dataclass(kw_only=True)
class ScriptResult:
    output: list[str] = field(default_factory=list)
    error: str | None = None


class _Request(BaseModel, defer_build=True):
    id: int
    kind: Literal["text", "store", "load", "tool"]
    name: str
    value: Any = None


class _Ending(BaseModel, defer_build=True):
    error: str | None = None


class _Line(BaseModel, defer_build=True):
    requests: list[_Request]
    ending: _Ending | None


class _Stopped(Exception):
    """The script passed a limit."""


def run_script(code: str, tool: Callable[[str, Any], Any], shelf: Shelf, limits: ScriptLimits) -> ScriptResult:
    """`tool` raises `MisstepError` for a call that it refuses, which the script may catch."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("engine.py"))]
    pipe = subprocess.PIPE
    with (
        suppress(BrokenPipeError),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child,
    ):
        host = _Host(child, tool, shelf, limits)
        try:
            host.serve(code)
        except _Stopped as stopped:
            host.result.error = str(stopped)
        finally:
            child.kill()
    return host.result


class _Host:
    def __init__(
        self, child: "subprocess.Popen[bytes]", tool: Callable[[str, Any], Any], shelf: Shelf, limits: ScriptLimits
    ) -> None:
        self._child, self._tool, self._shelf, self._limits = child, tool, shelf, limits
        self._input, self._output = cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
        self._seconds = self._calls = self._requests = self._characters = 0.0
        self.result = ScriptResult()

    def serve(self, code: str) -> None:
        line = self._trade({"code": code, "memory": self._limits.memory, "seconds": self._limits.seconds * 2})
        while True:
            replies = [reply for request in line.requests if (reply := self._answer(request))]
            if line.ending:
                self.result.error = line.ending.error and shorten(line.ending.error, 500)
                return
            if not replies:
                raise _Stopped("The script waits for a promise that nothing will settle.")
            line = self._trade(replies)

    def _trade(self, message: object) -> _Line:
        """The engine's own timer misses some work, such as a regular expression's, so the process is killed."""
        timer, began = threading.Timer(self._limits.seconds - self._seconds, self._child.kill), time.monotonic()
        timer.start()
        try:
            with suppress(BrokenPipeError):
                self._input.write(json.dumps(message).encode() + b"\n")
                self._input.flush()
            return _Line.model_validate(parse_json(self._output.readline().decode(errors="replace")))
        except (ValueError, RecursionError):
            if self._seconds + time.monotonic() - began >= self._limits.seconds:
                raise _Stopped(f"The script was stopped after {self._limits.seconds:g} seconds.") from None
            raise _Stopped("The script broke the engine, as running out of memory or stack can.") from None
        finally:
            timer.cancel()
            self._seconds += time.monotonic() - began

    def _answer(self, request: _Request) -> dict[str, Any] | None:
        if request.kind == "text":
            self._write(str(request.value))
            return None
        self._requests += 1
        self._calls += request.kind == "tool"
        if self._calls > self._limits.calls or self._requests > self._limits.requests:
            raise _Stopped(f"The script was stopped for too many calls; it may call {self._limits.calls} tools.")
        try:
            return {"id": request.id, "value": self._do(request)}
        except MisstepError as problem:
            return {"id": request.id, "error": str(problem)}

    def _do(self, request: _Request) -> Any:
        if request.kind == "tool":
            return self._tool(request.name, request.value)
        if request.kind == "load":
            return self._shelf.load(request.name)
        self._shelf.store(request.name, request.value)
        return None

    def _write(self, text: str) -> None:
        room = int(self._limits.output - self._characters)
        self.result.output.append(text[: max(room, 0)])
        self._characters += len(text) + 1
        if len(text) > room:
            raise _Stopped(f"The script was stopped at {self._limits.output:,} characters of output. Give out less.")
