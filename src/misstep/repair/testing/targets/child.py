"""The process in which a Python agent plays one conversation: a delivery in, and a reply out, each on a line."""

import asyncio
import contextvars
import importlib
import inspect
import json
import os
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, BinaryIO

from misstep.sdk.definitions import signature_of
from misstep.sdk.parcels import encode
from misstep.sdk.playing import call_answer, finished, reply_of
from misstep.sdk.replaying import Replay
from misstep.sdk.snapshots import Json, error_text
from misstep.wire.replay import Ending

ORPHAN_SECONDS = 3  # that it may take to leave by itself once nobody is listening


def main(reference: str, tools: str) -> None:
    deliveries, replies = _take_the_pipes()
    try:
        answer = _load(reference)
    except BaseException as error:  # also sys.exit, which a script may call as it is imported
        _send(replies, {"detail": f"{reference} could not be loaded: {_explained(error)}"})
        return
    _send(replies, {})
    replay = None
    with asyncio.Runner() as runner:
        while delivery := deliveries.get():
            replay = _next_turn(replay, delivery, call_tools=tools == "call")
            _send(replies, _play(answer, replay, runner))


def _take_the_pipes() -> tuple["queue.Queue[Json | None]", BinaryIO]:
    """What the agent prints goes to stderr, and what it reads from stdin is empty."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    deliveries: queue.Queue[Json | None] = queue.Queue()
    threading.Thread(target=_listen, args=(incoming, deliveries), daemon=True).start()
    return deliveries, outgoing


def _listen(incoming: BinaryIO, deliveries: "queue.Queue[Json | None]") -> None:
    """The pipe also closes when the parent is killed, and then nobody else will end a hung agent."""
    for line in incoming:
        deliveries.put(json.loads(line))
    deliveries.put(None)
    time.sleep(ORPHAN_SECONDS)
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def _load(reference: str) -> Callable[..., Any]:
    module, _, name = reference.rpartition(":")
    sys.argv[1:] = []
    sys.path[:0] = [str(folder) for folder in (Path.cwd(), Path.cwd() / "src") if folder.is_dir()]
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    found: Any = reduce(getattr, name.split("."), importlib.import_module(module))
    if not callable(found):
        raise TypeError(f"{name} is not a function")
    answer: Callable[..., Any] = found
    return answer


def _next_turn(replay: Replay | None, delivery: Json, *, call_tools: bool) -> Replay:
    """One replay lasts the conversation, so that a repeated call gets its results in their order."""
    if replay is None:
        replay = Replay(delivery, call_tools=call_tools)
        replay.begin()
    else:
        replay.next_turn(delivery["task_input"], None)
        replay.case.earlier_turns = delivery["earlier_turns"]
        replay.sent.clear()
    return replay


def _play(answer: Callable[..., Any], replay: Replay, runner: asyncio.Runner) -> Json:
    try:
        returned = call_answer(_given_messages(answer, replay), replay.case)
        if inspect.isgenerator(returned):
            returned = "".join(part for part in returned if isinstance(part, str))
        elif inspect.isawaitable(returned) or inspect.isasyncgen(returned):
            returned = runner.run(finished(returned), context=contextvars.copy_context())
    except BaseException as error:
        return reply_of(replay, Ending.CRASHED, f"The agent crashed with {_explained(error)}", None)
    return reply_of(replay, Ending.FINISHED, None, returned)


def _given_messages(answer: Callable[..., Any], replay: Replay) -> Callable[..., Any]:
    """A function whose first parameter is `messages` gets the conversation, and not only its last words."""
    signature = signature_of(answer)
    names = list(signature.parameters) if signature else []
    if names[:1] != ["messages"]:
        return answer
    more = {"case": replay.case} if "case" in names else {}
    return lambda said: answer([*replay.case.earlier_turns, {"role": "user", "content": said}], **more)


def _explained(error: BaseException) -> str:
    """With the last line of the user's own code that it passed through."""
    here = Path.cwd()
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.is_relative_to(here) and not {"site-packages", "misstep"} & set(path.relative_to(here).parts):
            return f"{error_text(error)} ({path.relative_to(here)}, line {frame.lineno})"
    return error_text(error)


def _send(replies: BinaryIO, reply: Json) -> None:
    replies.write(encode(reply) + b"\n")
    replies.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
