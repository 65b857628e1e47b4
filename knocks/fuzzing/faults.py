"""Trying one input, and keeping the smallest that shows each fault."""

import linecache
import re
import sys
import time
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import misstep
from knocks.fuzzing.bundles import unbundle
from knocks.fuzzing.readers import READERS, grade, store

SLOW_SECONDS = 3  # of processor time; an input usually takes a few thousandths
GRADED_ONE_IN = 8
WATCHED_ONE_IN = 4

_PRODUCT = str(Path(misstep.__file__).parent)
_SLIPS = (TypeError, AttributeError, KeyError, IndexError, NameError, UnicodeEncodeError, ZeroDivisionError)


class Trial:
    def __init__(self, reader: str, faults: Path, scratch: Path) -> None:
        self._read, self._faults, self._scratch = READERS[reader], faults, scratch

    def __call__(self, data: bytes, *, in_full: bool = False) -> None:
        share, started = 0 if in_full else zlib.crc32(data), time.process_time()
        try:
            with self._watching(data, wanted=share % WATCHED_ONE_IN == 0):
                runs = list(self._read(unbundle(data), self._scratch))
            for run in runs:
                store(run)
            if share % GRADED_ONE_IN == 0:
                grade(runs)
        except Exception as error:
            self._keep(_name_of(error), data, "".join(traceback.format_exception(error, limit=-25)))
        if (seconds := time.process_time() - started) > SLOW_SECONDS:
            self._keep("slow", data, f"{seconds:.1f} s of processor time")

    @contextmanager
    def _watching(self, data: bytes, *, wanted: bool) -> Iterator[None]:
        """Finds the product's own slips even where a handler turns them into "unreadable"."""

        def on_call(frame: FrameType, _event: str, _argument: Any) -> Any:
            frame.f_trace_lines = False
            return on_event if frame.f_code.co_filename.startswith(_PRODUCT) else None

        def on_event(frame: FrameType, event: str, argument: Any) -> Any:
            if event == "exception" and isinstance(error := argument[1], _SLIPS) and argument[2].tb_next is None:
                line = linecache.getline(frame.f_code.co_filename, frame.f_lineno or 0).strip()
                if not line.startswith("raise "):
                    name = f"slip-{type(error).__name__}-{Path(frame.f_code.co_filename).stem}-{frame.f_code.co_name}"
                    self._keep(name, data, f"{frame.f_code.co_filename}:{frame.f_lineno}\n{line}\n{error!r}")
            return on_event

        before = sys.gettrace()
        sys.settrace(on_call if wanted else before)
        try:
            yield
        finally:
            sys.settrace(before)

    def _keep(self, name: str, data: bytes, account: str) -> None:
        file = self._faults / re.sub(r"[^\w-]", "", name)
        if not file.exists() or len(data) < file.stat().st_size:
            file.write_bytes(data)
            file.with_suffix(".txt").write_text(account, encoding="utf-8", errors="replace")


def _name_of(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in reversed(frames) if frame.filename.startswith(_PRODUCT)), frames[-1])
    return f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.name}-{frame.lineno}"


def confine_reading(*folders: Path) -> None:
    """A changed suite or log may name any path. Nothing outside these folders, and the code's own, is opened."""
    allowed = (*map(str, folders), _PRODUCT, sys.prefix, sys.base_prefix)

    def refuse(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(path := arguments[0], str | Path) and "\0" not in str(path):
            is_inside = str(path).startswith(allowed) and ".." not in Path(path).parts
            if not is_inside and arguments[1] is not None and Path(path).suffix not in (".py", ".pyc"):
                raise PermissionError(13, "outside the fuzzer's folder")

    sys.addaudithook(refuse)
