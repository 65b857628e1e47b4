"""Reading the files, folders and standard input that a person names."""

import math
import re
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path

from misstep.runs.files.formats import Item, read_stream
from misstep.runs.files.items import Problem, Skipped, Why
from misstep.runs.files.logs.shelf import Log, Shelf
from misstep.runs.files.records import cannot_open
from misstep.runs.files.since import from_moment
from misstep.runs.model import Origin
from misstep.wire.text import clean_text

STANDARD_INPUT = "-"

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_RANDOM_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\.jsonl")


class _Progress:
    """Makes the counts add up to each file's size, even when reading it stops early."""

    def __init__(self, on_bytes: Callable[[int], None] | None) -> None:
        self._on_bytes = on_bytes
        self._counted = 0

    def add(self, size: int) -> None:
        self._counted += size
        if self._on_bytes:
            self._on_bytes(size)

    def finish(self, file: Path) -> None:
        if (rest := (_size(file) or 0) - self._counted) > 0:
            self.add(rest)
        self._counted = 0


def read_files(
    paths: Sequence[str], *, on_bytes: Callable[[int], None] | None = None, since: datetime | None = None
) -> Iterator[Item]:
    """Runs in order, with a `Problem` in place of whatever cannot be read. Bad input never raises.

    `on_bytes` is given the size of each read; the sizes add up to `total_bytes(paths)`.
    """
    return FileReader(on_bytes=on_bytes, since=since).read(paths)


def total_bytes(paths: Sequence[str]) -> int | None:
    """The size on disk of what `read_files` would read, or None if a pipe is among it."""
    total = 0
    for path in paths:
        if _is_folder(path):
            total += sum(_size(file) or 0 for file in files_under(path))
        elif path == STANDARD_INPUT or (size := _size(Path(path))) is None:
            return None
        else:
            total += size
    return total


def files_under(path: str) -> Iterator[Path]:
    """The files that may hold runs, in the order in which they are read."""
    return (entry for entry in _walk(Path(path)) if isinstance(entry, Path) and _may_hold_runs(entry))


class FileReader:
    """Remembers the logs that it has read, so that a run which two of them hold is given once."""

    def __init__(self, *, on_bytes: Callable[[int], None] | None = None, since: datetime | None = None) -> None:
        self.shelf = Shelf()
        self._on_bytes, self._since = on_bytes, since
        self._progress = _Progress(on_bytes)
        self._waiting: list[Log] = []  # sub-agents' logs and the like, which the log that they belong to will read
        self._logs_met = 0

    def read(self, paths: Sequence[str]) -> Iterator[Item]:
        return self._finished(item for path in paths for item in self._read_path(path))

    def read_found(self, files: Sequence[Path]) -> Iterator[Item]:
        """Files that were found in a folder, and so may be of any kind."""
        return self._finished(item for file in files for item in self._read_entry(file))

    def _finished(self, items: Iterator[Item]) -> Iterator[Item]:
        items = chain(items, self._read_strays())
        return from_moment(items, self._since) if self._since else items

    def _read_path(self, path: str) -> Iterator[Item]:
        if path == STANDARD_INPUT:
            return read_stream(sys.stdin.buffer, "stdin", on_bytes=self._on_bytes)
        return self._read_folder(Path(path)) if _is_folder(path) else self._read_file(Path(path), name=path)

    def _read_strays(self) -> Iterator[Item]:
        """Parts that no log has claimed are read by themselves, if their session's log is not there."""
        waiting, self._waiting = self._waiting, []
        for log in waiting:
            if log.path and log.path.absolute() in self.shelf.wholes:
                continue
            if log.whole_session in self.shelf.sessions:  # its call may be named only when it has finished
                yield Skipped(origin=Origin(file=log.name), why=Why.UNCLAIMED_PART)
            else:
                yield from _read_log(Log(name=log.name, path=log.path, shelf=self.shelf), None)

    def _read_file(self, file: Path, *, name: str) -> Iterator[Item]:
        log = Log(name=clean_text(name), path=file, shelf=self.shelf, may_wait=_size(file) is not None)
        if self._since and _size(file) and _written_at(file) < self._since.timestamp():
            yield Skipped(origin=Origin(file=log.name), why=Why.OLD_FILE)
        elif file.absolute() not in self.shelf.wholes:
            yield from _read_log(log, self._progress.add)
        self._logs_met += log.is_known
        if log.waits:
            self._waiting.append(log)
        self._progress.finish(file)

    def _read_folder(self, folder: Path) -> Iterator[Item]:
        found, logs_before = False, self._logs_met
        for entry in _walk(folder):
            for item in [entry] if isinstance(entry, Problem) else self._read_entry(entry):
                found = found or not isinstance(item, Skipped) or item.why is not Why.NO_RUNS
                yield item
        if not found and self._logs_met == logs_before:
            message = "no file in this folder holds runs; name one of its files to see why"
            yield Problem(origin=Origin(file=clean_text(str(folder))), message=message)

    def _read_entry(self, file: Path) -> Iterator[Item]:
        """Nobody named this file, so its problems count only once it shows that it was meant to hold runs."""
        named_as_json = file.name.lower().removesuffix(".gz").endswith(_JSON_SUFFIXES)
        may_hold_runs = _may_hold_runs(file)
        items = self._read_file(file, name=str(file))
        held = []
        for item in items if may_hold_runs else ():
            held.append(item)
            if not isinstance(item, Problem) or (named_as_json and not item.other_data):
                yield from held
                yield from items
                return
        if held or not may_hold_runs:
            yield Skipped(origin=Origin(file=clean_text(str(file))))


def _read_log(log: Log, on_bytes: Callable[[int], None] | None) -> Iterator[Item]:
    origin = Origin(file=log.name)
    try:
        stream = (log.path or Path()).open("rb")
    except (FileNotFoundError, NotADirectoryError, ValueError):
        yield Problem(origin=origin, message="no such file or folder; check the path")
    except OSError as error:
        yield cannot_open(origin, error)
    else:
        with stream:
            yield from read_stream(stream, log.name, on_bytes=on_bytes, log=log)


def _walk(folder: Path) -> Iterator[Path | Problem]:
    """Every entry in order. Hidden and linked folders are given as they are, and not entered."""
    pending = [folder]
    while pending:
        entry = pending.pop()
        try:
            if entry is folder or (entry.is_dir() and not entry.is_symlink() and not entry.name.startswith(".")):
                pending += sorted(entry.iterdir(), key=_order, reverse=True)
                continue
        except OSError as error:
            message = f"cannot be opened ({error.strerror}); check its permissions"
            yield Problem(origin=Origin(file=clean_text(str(entry))), message=message)
        else:
            yield entry


def _order(entry: Path) -> tuple[float, Path]:
    """By name. Logs with random names come last, and oldest first, so that an original precedes its resumed copy."""
    return _written_at(entry) if _RANDOM_NAME.fullmatch(entry.name) else -math.inf, entry


def _written_at(file: Path) -> float:
    try:
        return file.stat().st_mtime
    except OSError:
        return math.inf


def _may_hold_runs(entry: Path) -> bool:
    """Opening a pipe would wait for ever. Hidden files, and results that an agent put aside, are other programs'."""
    is_put_aside = entry.parent.name == "tool-results" and _RANDOM_NAME.fullmatch(f"{entry.parent.parent.name}.jsonl")
    return not entry.name.startswith(".") and not is_put_aside and bool(_size(entry))


def _is_folder(path: str) -> bool:
    try:
        return path not in ("", STANDARD_INPUT) and Path(path).is_dir()
    except OSError:
        return False


def _size(file: Path) -> int | None:
    """None for a pipe or a device; 0 for a folder, or what is not there."""
    try:
        status = file.stat()
    except (OSError, ValueError):
        return 0
    if stat.S_ISDIR(status.st_mode):
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else None
