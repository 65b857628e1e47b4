"""The JSON values of a file, each with its line: JSON Lines is streamed, and any other layout is read whole."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from misstep.runs.files.items import Problem, Record
from misstep.runs.files.streams import MAX_RUN_BYTES, MEGABYTE
from misstep.runs.model import Origin
from misstep.runs.readers.messages import is_message
from misstep.runs.readers.values import TOO_DEEP, TOO_MANY_DIGITS, NotARun
from misstep.wire.errors import InvalidInput, TooLarge

MAX_BLANK_LINES = 100_000  # in a row; more can only be an attempt to keep the reader busy

_Line = tuple[int, bytes]

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_HEAD_LINES = 3  # a cut first line may swallow the second as a value, but never the third too
_LIMIT = f"{MAX_RUN_BYTES // MEGABYTE} MB"
_NOT_UTF8 = "this is not UTF-8 text; save the file as UTF-8"
# Between values: commas, comments, a chat's code fences, and the byte-order marks left inside files that were joined.
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1e]+|(?:#|//)[^\n]*|```\w*)*+")
_OPENS_LIST_OF_RUNS = re.compile(r'\[|\{\s*"runs"\s*:\s*\[')
_LENIENT = json.JSONDecoder(strict=False)  # people's own loggers leave tabs and escape codes raw in strings


def read_records(stream: io.BufferedReader, name: str) -> Iterator[Record | Problem]:
    """Raises `InvalidInput` when the rest of the file cannot be read."""
    _refuse_binary(stream.peek(1))
    lines = _lines(stream)
    head = list(islice(lines, 1))
    if not head:
        raise NotARun("the file is empty; expected one run a line, as JSON")
    while head and not _opens_value(head[0][1]):  # a title or a code fence says nothing of the layout
        yield from _line_records(*head[0], name)
        head = list(islice(lines, 1))
    if head and not _stands_alone(head[0][1]):
        head += islice(lines, _HEAD_LINES - 1)
        if _is_document(head):
            yield from _document_records(head, stream, name)
            return
    for number, line in chain(head, lines):
        yield from _line_records(number, line, name)


def _refuse_binary(start: bytes) -> None:
    if b"\x00" in start[:4] or (b"\x00" in start and not _opens_value(start)):
        raise InvalidInput("this is a binary file, or text that is not UTF-8; save the runs as JSON Lines in UTF-8")


def _opens_value(line: bytes) -> bool:
    return line[:4096].removeprefix(_BYTE_ORDER_MARK).lstrip().startswith((b"{", b"["))


def _lines(stream: io.BufferedReader) -> Iterator[_Line]:
    """Lines that are not blank. One over the limit comes cut, and its rest is never held in memory."""
    number = blanks = 0
    while line := stream.readline(MAX_RUN_BYTES + 1):
        number += 1
        line = line.removeprefix(_BYTE_ORDER_MARK)
        blanks = blanks + 1 if len(line) <= MAX_RUN_BYTES and (not line or line.isspace()) else 0
        if blanks > MAX_BLANK_LINES:
            raise TooLarge(f"over {MAX_BLANK_LINES:,} lines in a row are blank; remove them")
        if not blanks:
            yield number, line
        while line and not line.endswith(b"\n") and len(line) >= MEGABYTE:
            line = stream.readline(MEGABYTE)


def _stands_alone(line: bytes) -> bool:
    return len(line) > MAX_RUN_BYTES or all(isinstance(item, Record) for item in _decoded_records(line, "", 1))


def _is_document(head: list[_Line]) -> bool:
    """Whether a first line that is not complete opens a longer value, as opposed to being a broken line."""
    if len(head) == 1:
        return False
    second = head[1][1]
    if second[:1].isspace() and not _stands_alone(second):
        return True
    text = b"".join(line for _, line in head).decode(errors="replace").strip()
    try:
        end = json.JSONDecoder().raw_decode(text)[1]
    except json.JSONDecodeError as error:
        return error.pos == len(text) and len(head) == _HEAD_LINES
    except (ValueError, RecursionError):
        return False
    return "\n" in text[:end]


def _line_records(number: int, line: bytes, name: str) -> Iterator[Record | Problem]:
    if len(line) > MAX_RUN_BYTES:
        message = f"the line is over {_LIMIT}; put one run on each line, and shorten any run that is larger"
        return iter([Problem(origin=Origin(file=name, line=number), message=message)])
    items = _decoded_records(line, name, number)
    if line.endswith(b"\n"):
        return items
    return (replace(item, unfinished=True) if isinstance(item, Problem) else item for item in items)


def _document_records(head: list[_Line], stream: io.BufferedReader, name: str) -> Iterator[Record | Problem]:
    data, expected = bytearray(), head[0][0]
    for number, line in head:
        data += b"\n" * (number - expected) + line
        expected = number + 1
    while len(data) <= MAX_RUN_BYTES and (more := stream.read(MEGABYTE)):
        data += more
    if len(data) > MAX_RUN_BYTES:
        raise TooLarge(f"the JSON document is over {_LIMIT}; save it as JSON Lines, one run a line, which has no limit")
    return _decoded_records(data, name, head[0][0])


def _decoded_records(data: bytes | bytearray, name: str, first_line: int) -> Iterator[Record | Problem]:
    try:
        return _Scanner(data.decode(), name, first_line).records()
    except UnicodeDecodeError as error:
        origin = Origin(file=name, line=first_line + data.count(b"\n", 0, error.start))
        return iter([Problem(origin=origin, message=_NOT_UTF8)])


class _Scanner:
    """Walks values that follow one another, and into arrays, so that all before a mistake is kept."""

    def __init__(self, text: str, name: str, first_line: int) -> None:
        self._text, self._name = text, name
        self._position = 0
        self._line, self._counted_to = first_line, 0

    def records(self) -> Iterator[Record | Problem]:
        try:
            while self._advance():
                yield from self._value()
        except json.JSONDecodeError as error:
            yield self._syntax_problem(error)
        except RecursionError:
            yield Problem(origin=self._origin(self._position), message=TOO_DEEP)
        except ValueError:
            yield Problem(origin=self._origin(self._position), message=TOO_MANY_DIGITS)

    def _value(self) -> Iterator[Record]:
        start = self._position
        if self._text[start] not in "{[":
            raise json.JSONDecodeError("Expecting { or [", self._text, start)
        opening = _OPENS_LIST_OF_RUNS.match(self._text, start)
        if opening and self._holds_runs(opening.end()):
            self._position = opening.end()
            yield from self._elements()
            if self._text[start] == "{":
                self._close_object()
            return
        self._position = start
        record = self._record()
        if isinstance(record.value, dict) and isinstance(runs := record.value.get("runs"), list) and runs:
            for element, run in enumerate(runs, 1):
                yield Record(value=run, origin=record.origin, size=record.size // len(runs), element=element)
        else:
            yield record

    def _holds_runs(self, position: int) -> bool:
        """Whether an array has a run in each element. One of messages is a single run."""
        self._position = position
        mark = self._advance()
        return mark == "[" or (mark == "{" and not is_message(_LENIENT.raw_decode(self._text, self._position)[0]))

    def _elements(self) -> Iterator[Record]:
        element = 0
        while self._advance() != "]":
            element += 1
            yield self._record(element)
        self._position += 1

    def _close_object(self) -> None:
        """Pass over the keys that follow "runs"."""
        while (mark := self._advance()) != "}":
            self._position = self._position + 1 if mark == ":" else _LENIENT.raw_decode(self._text, self._position)[1]
        self._position += 1

    def _record(self, element: int | None = None) -> Record:
        start = self._position
        value, self._position = _LENIENT.raw_decode(self._text, start)
        text = self._text[start : self._position] if self._text.find("\n", start, self._position) >= 0 else None
        return Record(value=value, origin=self._origin(start), size=self._position - start, element=element, text=text)

    def _advance(self) -> str:
        """Move to the next character that matters, and give it; empty at the end."""
        if between := _BETWEEN.match(self._text, self._position):
            self._position = between.end()
        return self._text[self._position : self._position + 1]

    def _origin(self, position: int) -> Origin:
        self._line += self._text.count("\n", self._counted_to, position)
        self._counted_to = position
        return Origin(file=self._name, line=self._line)

    def _syntax_problem(self, error: json.JSONDecodeError) -> Problem:
        end = len(self._text.rstrip())
        if error.pos >= end or error.msg.startswith("Unterminated string"):
            message = "the JSON stops before it is complete; check whether the file or line was cut short"
        elif self._text.startswith("'", error.pos):
            message = f"not JSON (single quotes at column {error.colno}); write it with json.dumps, not str or print"
        elif self._text[: error.pos + 1].rstrip("}]").rstrip().endswith(",") and self._text[error.pos] in "}],":
            message = f"not JSON (a spare comma near column {error.colno}); remove it"
        else:
            cause = error.msg[:1].lower() + error.msg[1:].removesuffix(" at")
            rest = "correct it, since nothing after it was read" if "\n" in self._text[error.pos : end] else ""
            message = f"not JSON ({cause} at column {error.colno}); {rest or 'expected one JSON object a line'}"
        return Problem(origin=self._origin(max(self._counted_to, min(error.pos, end))), message=message)
