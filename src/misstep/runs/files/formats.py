"""Reading one file, in the layout that its first value shows."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Protocol

from misstep.runs.files import collector_export, message_lines, run_lines
from misstep.runs.files.items import Problem, Record, Skipped
from misstep.runs.files.logs import atif, claude_code, codex
from misstep.runs.files.logs.shelf import Log
from misstep.runs.files.records import passed_over_if_unfinished, stream_records
from misstep.runs.model import Origin, Run
from misstep.wire.errors import InvalidInput
from misstep.wire.text import clean_text

MAX_BAD_LINES = 10_000  # in a row; by then it is some other kind of file, and more messages help nobody
_MOST_UNKNOWN_FIRST = 50  # records of types that a later client may put before the first one that is known
# Tells a log whose first line is still being written.
_LOG_NAME = re.compile(r"(?:[0-9a-f]{4}-[0-9a-f]{12}|agent-[\w-]{1,100}|rollout-[\w-]{1,100})\.jsonl$")

Item = Run | Problem | Skipped


class FileFormat(Protocol):
    """A module that makes runs of a file's values. One run may span many of them."""

    def matches(self, first: object, /) -> bool: ...

    def read(self, records: Iterator[Record]) -> Iterator[Item]: ...


class LogFormat(Protocol):
    """The same for a coding agent's log, which may still be growing, and may refer to the files beside it."""

    def matches(self, first: object, /) -> bool: ...

    def read(self, records: Iterator[Record], log: Log) -> Iterator[Item]: ...


# The first that matches the file's first value reads the file. Logs are tried first.
LOG_FORMATS: list[LogFormat] = [
    claude_code,
    codex,
    atif,
]
FORMATS: list[FileFormat] = [
    collector_export,
    message_lines,
    run_lines,
]


def read_stream(
    binary_file: IO[bytes], name: str, *, on_bytes: Callable[[int], None] | None = None, log: Log | None = None
) -> Iterator[Item]:
    """The runs of an open file, such as an upload. `name` is for origins only. Bad input never raises.

    `log` is given for a file on disk, and lets a coding agent's log find the files that belong to it.
    """
    origin = Origin(file=clean_text(name))
    log = log or Log(name=origin.file)
    bad_lines, found_any = 0, False
    for item in _items(stream_records(binary_file, origin, on_bytes), origin, log):
        yield item
        found_any = True
        bad_lines = bad_lines + 1 if isinstance(item, Problem) else 0
        if isinstance(item, Problem) and bad_lines >= MAX_BAD_LINES:
            message = f"stopped after {MAX_BAD_LINES:,} bad lines in a row; check that this is a file of runs"
            yield Problem(origin=origin, message=message, other_data=item.other_data)
            return
    if not found_any and not log.waits:
        no_runs = Problem(origin=origin, message="the file holds no runs; expected one run a line", other_data=True)
        yield Skipped(origin=origin) if log.is_known else no_runs


def _items(records: Iterator[Record | Problem], origin: Origin, log: Log) -> Iterator[Item]:
    """A format sees only good records. The bad lines among them are reported in their place."""
    for first in records:
        if isinstance(first, Record):
            break
        yield passed_over_if_unfinished(first) if first.unfinished and _LOG_NAME.search(origin.file) else first
    else:
        return
    problems: deque[Problem] = deque()
    rest = _good_records(records, problems)
    head = _head(first, rest)
    log_form = next((form for form in LOG_FORMATS if form.matches(head[-1].value)), None)
    log.is_known = log_form is not None
    read = partial(log_form.read, log=log) if log_form else next(f for f in FORMATS if f.matches(first.value)).read

    def remarks() -> Iterator[Problem | Skipped]:
        while problems:
            yield passed_over_if_unfinished(problems.popleft()) if log_form else problems.popleft()
        yield from log.remarks
        log.remarks.clear()

    try:
        for item in read(chain(head, rest)):
            yield from remarks()
            yield item
    except InvalidInput as error:
        problems.append(Problem(origin=origin, message=str(error)))
    if not log.waits:
        yield from remarks()


def _head(first: Record, rest: Iterator[Record]) -> list[Record]:
    """The records up to the first that shows the layout."""
    head = [first]
    while len(head) < _MOST_UNKNOWN_FIRST and _is_unknown_type(head[-1]) and (following := next(rest, None)):
        head.append(following)
    return head


def _is_unknown_type(record: Record) -> bool:
    value = record.value
    if not isinstance(value, dict) or "type" not in value or message_lines.matches(value):
        return False
    return not any(form.matches(value) for form in LOG_FORMATS) and isinstance(run_lines.run_of(record), Problem)


def _good_records(records: Iterator[Record | Problem], problems: deque[Problem]) -> Iterator[Record]:
    for record in records:
        if isinstance(record, Record):
            yield record
            continue
        problems.append(record)
        if len(problems) >= MAX_BAD_LINES:  # `read_stream` says so when it has passed them on
            return
