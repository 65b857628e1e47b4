"""What may be said about an error in a log.

A message that was put together while the program ran may quote anything: a run, a row, a password. No pattern finds
all of those, so the rule is the other way round: text is let through only if it stands in the source code.
"""

import os
import re
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FrameType

from misstep.wire.errors import MisstepError, Unavailable

_PACKAGE = Path(__file__).parents[1]
# A child's traceback arrives as text, messages and all. These are its lines that name a place in Misstep.
_OWN_FRAME = re.compile(rf'^  File "{re.escape(str(_PACKAGE))}[\w/\\]+\.py", line \d+, in [\w<>]+$', re.MULTILINE)


def is_in_source(text: object, frames: Iterable[tuple[FrameType, int]]) -> bool:
    return isinstance(text, str) and any(text in frame.f_code.co_consts for frame, _ in frames)


def in_full(error: BaseException) -> str:
    """Its message and its notes, which are for whoever runs Misstep and not for its clients."""
    return " ".join([str(error), *getattr(error, "__notes__", ())])


def error_line(error: BaseException) -> str:
    """Its class, and as much of its cause as cannot hold anyone's text."""
    detail = _detail(error)
    return type(error).__name__ + (f": {detail}" if detail else "")


def error_trace(error: BaseException) -> str:
    """A traceback of code alone, causes first."""
    return "\nwhich led to\n".join(map(_trace, reversed(list(_with_causes(error, set())))))


def _with_causes(error: BaseException, seen: set[int]) -> Iterator[BaseException]:
    if id(error) not in seen:
        seen.add(id(error))
        yield error
        cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        for earlier in [*(error.exceptions if isinstance(error, BaseExceptionGroup) else ()), *filter(None, [cause])]:
            yield from _with_causes(earlier, seen)


def _trace(error: BaseException) -> str:
    if type(error).__name__ == "_RemoteTraceback":
        return "\n".join(["Traceback in a child process:", *_OWN_FRAME.findall(str(error))])
    return f"Traceback (most recent call last):\n{''.join(traceback.format_tb(error.__traceback__))}{error_line(error)}"


def _detail(error: BaseException) -> str | None:
    frames = list(traceback.walk_tb(error.__traceback__))
    is_fault = isinstance(error, Unavailable) or (isinstance(error, MisstepError) and hasattr(error, "__notes__"))
    if is_fault and frames and _raised_by_the_store(frames[-1][0]):
        return in_full(error)
    if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        return os.strerror(error.errno)
    if code := getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None):
        return str(code)
    if isinstance(error, AttributeError | NameError | ImportError) and _is_named_in_source(error.name, frames):
        return error.name
    return error.args[0] if error.args and is_in_source(error.args[0], frames) else None


def _is_named_in_source(name: str | None, frames: Iterable[tuple[FrameType, int]]) -> bool:
    return any(name in frame.f_code.co_names for frame, _ in frames)


def _raised_by_the_store(frame: FrameType) -> bool:
    """Those speak of locks, disks, connections and permissions, and never of rows."""
    return Path(frame.f_code.co_filename).is_relative_to(_PACKAGE / "infra/store")
