"""Ending a process that runs long: in good order on the first signal, and at once on the second."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

from misstep.infra.discretion import in_full
from misstep.infra.settings import LogSettings
from misstep.wire.errors import MisstepError

log = logging.getLogger(__name__)

LAST_WAIT_SECONDS = 1  # for threads that are still busy when everything has been stored or handed back
EXIT_REFUSED = 2  # as any command that cannot do its job

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C and SIGTERM both unwind the block. Nothing that is left then, such as a model call, holds up the exit."""
    on_signal(_interrupt)
    with _refusing_in_the_log(), suppress(KeyboardInterrupt):
        yield
    log.info("Stopped")
    last_resort = threading.Timer(LAST_WAIT_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()


def on_signal(stop: Callable[[], None]) -> None:
    """Have the first signal call `stop`. Only the main thread can ask for that."""

    def first(_number: int, _frame: FrameType | None) -> None:
        for number in _SIGNALS:
            signal.signal(number, _end_at_once)
        log.info("Stopping when the work in hand is done. A second Ctrl-C or SIGTERM ends it at once")
        stop()

    for number in _SIGNALS:
        signal.signal(number, first)


@contextmanager
def _refusing_in_the_log() -> Iterator[None]:
    """A collector of JSON lines would drop the plain message, which is the one line that says why nothing started."""
    try:
        yield
    except (MisstepError, OSError) as error:
        if LogSettings.from_environment().format != "json":
            raise
        log.critical("%s", in_full(error), extra={"fields": {"error": type(error).__name__}})
        raise SystemExit(EXIT_REFUSED) from None


def _interrupt() -> NoReturn:
    raise KeyboardInterrupt


def _end_at_once(number: int, _frame: FrameType | None) -> NoReturn:
    """What was acknowledged is on disk, children leave with their parent, and another worker takes over the claims."""
    os._exit(128 + number)
