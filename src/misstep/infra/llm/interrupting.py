"""Giving up on the model calls in hand when the process stops. A call may wait for minutes, and a stop must not."""

import asyncio
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from misstep.wire.errors import Unavailable

GRACE_SECONDS = 2  # for an answer that is about to come, and is paid for either way
LOOK_SECONDS = 0.25

_Result = TypeVar("_Result")
_deadlines: list[float] = []


class Interrupted(Unavailable):
    """No fault of the model's, so it is no `ModelFailure`: nothing is recorded, and the work is still owed."""

    def __init__(self) -> None:
        super().__init__("Misstep is stopping, and did not wait for the model. Try again.")


@contextmanager
def interrupting(after_seconds: float = GRACE_SECONDS) -> Iterator[None]:
    """From that time until the block ends, every model call of this process raises `Interrupted`."""
    deadline = time.monotonic() + after_seconds
    _deadlines.append(deadline)
    try:
        yield
    finally:
        _deadlines.remove(deadline)


async def unless_interrupted(call: Awaitable[_Result]) -> _Result:
    task = asyncio.ensure_future(call)
    try:
        while not any(deadline <= time.monotonic() for deadline in _deadlines):
            if (await asyncio.wait([task], timeout=LOOK_SECONDS))[0]:
                return task.result()
        raise Interrupted
    finally:
        if task.cancel():
            await asyncio.wait([task])
