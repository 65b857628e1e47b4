"""Cases from CSV, as spreadsheets save it, and from JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import Any

from misstep.repair.testing.case_fields import INPUT, case_from, field_named, fields_named
from misstep.repair.testing.cases import Case, require_distinct
from misstep.wire.errors import InvalidInput, TooLarge
from misstep.wire.text import clean_text, parse_json, shorten

LARGEST_FILE = 50_000_000  # bytes; a case saved from a long run takes a few hundred thousand
MOST_CASES = 10_000
MOST_COLUMNS = 500  # or keys of one line
ROWS_ABOVE_THE_HEADER = 20  # for a title and notes

_DELIMITERS = ",;\t|"
_OPENING = {INPUT, "turns", "turn 001", "goal", "messages"}  # a header has at least one
_ONE_A_LINE = {"turns", "says", "never_says"}
_NAMES = {"tags", "calls", "never_calls"}
_DATA = {"messages", "earlier_turns", "tools", "tool_results", "memory", "attributes", "source"}
_TRUTHS = {"x": "true", "wahr": "true", "falsch": "false", "vrai": "true", "faux": "false"}
_BETWEEN_PHRASES = re.compile(r"[;|]|,(?!\d{3})")
_BREAK = re.compile(r"\r\n?")
_CODE_FENCE = re.compile(r"\A```\w{0,10}(?=\n)|(?<=\n)```\n{0,3}\Z")  # as when it is copied from a chat

Placed = tuple[str, Case]


@dataclass(kw_only=True)
class CaseFile:
    placed: list[Placed] = field(default_factory=list)  # each case, with its file and line
    ignored: dict[str, None] = field(default_factory=dict)  # the columns or keys that are no field, in order
    listing: str | None = None  # the first forbidden phrase in a cell that may be meant as several

    @property
    def cases(self) -> list[Case]:
        return [case for _, case in self.placed]

    @property
    def notice(self) -> str | None:
        """What to tell the person of the parts that were not read, or perhaps not as they were meant."""
        names = ", ".join(f'"{shorten(name, 40)}"' for name in islice(self.ignored, 10))
        ignored = names and f"Ignored {names}, which a case has no field for."
        joined = self.listing and f'Read "{shorten(self.listing, 60)}" as one phrase. Put several on a line each.'
        return " ".join(filter(None, (ignored, joined))) or None


def read_cases(content: bytes | str, name: str) -> CaseFile:
    """The content decides the format, and `name` is for messages. Raises `InvalidInput` that names the line."""
    text = _CODE_FENCE.sub("", _BREAK.sub("\n", decoded(content, name)))
    found = CaseFile()
    is_json = text.lstrip().startswith(("{", "[", "//"))
    for place, fields in (_json_rows if is_json else _csv_rows)(text, name, found):
        if len(found.placed) == MOST_CASES:
            raise TooLarge(f"{name} holds over {MOST_CASES:,} cases. Split it into several suites.")
        found.placed.append((place, case_from(fields, place)))
    if not found.placed:
        raise InvalidInput(f"{name} holds no cases.")
    require_distinct(found.placed)
    return found


def decoded(content: bytes | str, name: str) -> str:
    if len(content) > LARGEST_FILE:
        raise TooLarge(f"{name} is over {LARGEST_FILE:,} bytes. Split it.")
    if isinstance(content, str):
        return clean_text(content.removeprefix("\ufeff"))
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        text, line = "\0", content.count(b"\n", 0, error.start) + 1
        name = f"{name} line {line}"
    if "\0" in text:
        raise InvalidInput(f'{name} is not UTF-8 text. Save the file as UTF-8; in Excel, choose "CSV UTF-8".')
    return text


def _json_rows(text: str, name: str, found: CaseFile) -> Iterator[tuple[str, dict[str, Any]]]:
    for line, value in _json_values(text, name):
        listed = value.get("cases", value) if isinstance(value, dict) else value
        for number, item in enumerate(listed if isinstance(listed, list) else [listed], 1):
            place = f"{name} line {line}" + (f", case {number}" if isinstance(listed, list) else "")
            if not isinstance(item, dict):
                raise InvalidInput(f'{place}: expected a case such as {{"turns": ["Hello"], "says": ["Hi"]}}.')
            yield place, _named(item, place, found)


def _json_values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """One value after another, whether each has a line or is spread over several."""
    between = re.compile(r"(?:[\s,\ufeff]+|(?:#|//)[^\n]*)*+")
    decoder, position, line = json.JSONDecoder(), 0, 1
    while (gap := between.match(text, position)) and gap.end() < len(text):
        line += gap[0].count("\n")
        try:
            position = decoder.raw_decode(text, gap.end())[1]
            yield line, parse_json(text[gap.end() : position])
        except json.JSONDecodeError as error:
            where = f"column {error.colno}" if error.lineno == line else f"line {error.lineno}"
            raise InvalidInput(f"{name} line {line} is not valid JSON: {error.msg} at {where}.") from None
        except (RecursionError, ValueError):
            raise TooLarge(f"{name} line {line} nests too deeply, or holds too long a number.") from None
        line += text.count("\n", gap.end(), position)


def _named(item: dict[str, Any], place: str, found: CaseFile) -> dict[str, Any]:
    fields = _header(list(item), place, found)
    named = {field: value for field, value in zip(fields, item.values(), strict=True) if field and value != ""}
    if "messages" in named and "outcome" in named:  # a recorded run's is what the agent reported, and no expectation
        found.ignored["outcome"] = None
        del named["outcome"]
    return named


def _header(names: list[str], place: str, found: CaseFile) -> list[str | None]:
    if sum(map(bool, names)) > MOST_COLUMNS:
        raise TooLarge(f"{place} has over {MOST_COLUMNS} fields.")
    fields = fields_named(names, place)
    found.ignored |= dict.fromkeys(name for name, field in zip(names, fields, strict=True) if name and not field)
    return fields


def _csv_rows(text: str, name: str, found: CaseFile) -> Iterator[tuple[str, dict[str, Any]]]:
    if not text.strip():
        return
    delimiter, header_line = _layout(text, name)
    header: list[str] = []
    fields: list[str | None] = []
    for line, cells in _rows(text, delimiter, name):
        place = f"{name} line {line}"
        if line == header_line:
            header, fields = cells, _header(cells, place, found)
        elif header and any(cells) and cells != header:
            if _has_stray_cell(cells, header):
                advice = f"Put quotes around text that holds {delimiter!r}."
                raise InvalidInput(f"{place} has a cell under no heading. {advice}")
            filled = ((field, cell) for field, cell in zip(fields, cells, strict=False) if field and cell)
            row = {field: _cell(field, cell, place) for field, cell in filled}
            found.listing = found.listing or next(filter(_may_be_a_list, row.get("never_says", ())), None)
            yield place, row


def _may_be_a_list(phrase: object) -> bool:
    """No agent says "refund, voucher", so a ban on it would always pass."""
    return isinstance(phrase, str) and not phrase.startswith("/") and bool(_BETWEEN_PHRASES.search(phrase))


def _has_stray_cell(cells: list[str], header: list[str]) -> bool:
    """The first column may have no heading: data frames write their row numbers there."""
    return any(cell and not heading for cell, heading in zip_longest(cells[1:], header[1:]))


def _layout(text: str, name: str) -> tuple[str, int]:
    """The delimiter and the line of the header: those with which the most fields are named."""
    candidates = []
    for line, row in enumerate(islice(io.StringIO(text), ROWS_ABOVE_THE_HEADER), 1):
        for delimiter in _DELIMITERS:
            fields = {field_named(cell) for cell in row.split(delimiter, MOST_COLUMNS)} - {None}
            if fields & _OPENING:
                candidates.append((len(fields), -line, delimiter in row, -_DELIMITERS.index(delimiter)))
    if not candidates:
        raise InvalidInput(
            f'{name} has no header with "input", "turns" or "goal". Start it with a row such as: name,input,says'
        )
    _, line, _, delimiter_place = max(candidates)
    return _DELIMITERS[-delimiter_place], -line


def _rows(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), LARGEST_FILE))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error:
        problem = 'a quoted cell does not end where it should. Write a quotation mark inside one as ""'
        raise InvalidInput(f"{name} line {line}: {problem}.") from None


def _cell(field: str, text: str, place: str) -> Any:
    may_be_data = field in _NAMES | _DATA or (field in _ONE_A_LINE and text.startswith('["'))
    if may_be_data and text.startswith(("[", "{")):
        try:
            return parse_json(text)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f'{place}: the cell under "{field}" is not valid JSON ({error}).') from None
    if field in _ONE_A_LINE:
        return [line for line in text.split("\n") if line.strip()]
    if field in _NAMES or field == "tools":
        return [name.strip() for name in re.split(r"[\n,;|]", text) if name.strip()]
    return _TRUTHS.get(text.lower(), text) if field == "in_order" else text
