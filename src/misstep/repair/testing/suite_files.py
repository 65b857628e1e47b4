"""The suite file of `misstep test`: TOML in the user's repository. `docs/testing-in-ci.md` explains it."""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field, ValidationError

from misstep.judging.judges.files import define_judge, load_judges, pick_judges
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.rules.files import define_rule, load_instructions, load_rules, rules_in_force
from misstep.judging.rules.rule import Rule
from misstep.repair.testing.case_fields import case_from, field_named, fields_named
from misstep.repair.testing.case_files import LARGEST_FILE, Placed, decoded, read_cases
from misstep.repair.testing.cases import Case, ToolResult, as_list, require_distinct
from misstep.repair.testing.playing import TURN_SECONDS
from misstep.repair.testing.running import AT_ONCE, MOST_AT_ONCE, MOST_REPEATS
from misstep.repair.testing.targets.settings import TargetSettings
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import InvalidFields, Name, Request
from misstep.wire.text import parse_json, shorten

LONGEST_TIMEOUT = 86_400
JSON_KEY = "json"  # of a table: more of its fields as JSON text, for values that TOML cannot hold, such as null

_Tables = Annotated[list[dict[str, Any]], BeforeValidator(as_list)]


@dataclass(kw_only=True)
class SuiteFile:
    name: str
    cases: list[Case]
    target: TargetSettings | None = None
    judges: list[Judge] = field(default_factory=lambda: list(STARTER_JUDGES))
    rules: list[Rule] | None = None  # None: split from `instructions`, or else from each run's system prompt
    own_rules: list[Rule] = field(default_factory=list)  # bindings and flags for those, and further rules
    instructions: str | None = None
    model: str | None = None
    repeats: int = 1
    timeout: float = TURN_SECONDS
    concurrency: int = AT_ONCE
    notices: list[str] = field(default_factory=list)  # of what was not read


class _Document(Request):
    name: Name | None = None
    target: TargetSettings | None = None
    model: str | None = None
    repeats: int = Field(default=1, ge=1, le=MOST_REPEATS)
    timeout: float = Field(default=TURN_SECONDS, gt=0, le=LONGEST_TIMEOUT)
    concurrency: int = Field(default=AT_ONCE, ge=1, le=MOST_AT_ONCE)
    instructions: str | None = None
    instructions_file: str | None = None
    rules_file: str | None = Field(default=None, validation_alias=AliasChoices("rules_file", "rules"))
    rule: _Tables = Field(default=[])
    only_listed_rules: bool = False
    judges: Annotated[list[str] | None, BeforeValidator(as_list)] = None
    judges_file: str | None = None
    judge: _Tables = Field(default=[])
    tool_results: Annotated[list[ToolResult], BeforeValidator(as_list)] = Field(default=[])
    cases: Annotated[list[str | dict[str, Any]], BeforeValidator(as_list)] = Field(default=[])
    case: _Tables = Field(default=[])


def load_suite(path: Path) -> SuiteFile:
    """A `.toml` suite, or a plain file of cases. Other files are found from its folder. Raises `InvalidInput`."""
    if path.suffix.lower() != ".toml":
        found = read_cases(read_text(path), str(path))
        return SuiteFile(name=path.stem, cases=found.cases, notices=[f"{path}: {found.notice}"] if found.notice else [])
    document = _document(path)
    suite = SuiteFile(
        name=document.name or path.stem,
        cases=[],
        target=document.target,
        judges=_judges(document, path),
        instructions=_instructions(document, path),
        **document.model_dump(include={"model", "repeats", "timeout", "concurrency"}),
    )
    if document.only_listed_rules:
        suite.rules = rules_in_force(None, _rules(document, path))
    else:
        suite.own_rules = _rules(document, path)
    placed = list(_cases(document, path, suite.notices))
    if not placed:
        raise InvalidInput(f'{path} holds no cases. Start each with a line [[case]], or add cases = "cases.csv".')
    require_distinct(placed)
    suite.cases = [_with_shared(case, document.tool_results) for _, case in placed]
    return suite


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decoded(file.read(LARGEST_FILE + 1), str(path))
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None


def _document(path: Path) -> _Document:
    text = read_text(path)
    try:
        written = json.dumps(tomllib.loads(text), default=str, allow_nan=False)  # a date becomes its text
        fields = {key.lower().replace("-", "_"): value for key, value in parse_json(written).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}.") from None
    except ValueError:
        raise InvalidInput(f"{path} holds nan or inf, or a number of thousands of digits. Put it in quotes.") from None
    if isinstance(target := fields.get("target"), dict):
        fields["target"] = _with_tools(_unpacked(target, f"{path}, target"), path)
    if isinstance(shared := fields.get("tool_results"), list):
        fields["tool_results"] = [
            _unpacked(one, f"{path}, tool_results") if isinstance(one, dict) else one for one in shared
        ]
    try:
        return _Document.model_validate(fields)
    except ValidationError as error:
        raise InvalidInput(f"{path}: {str(InvalidFields(error)).rstrip('.')}.") from None


def _with_tools(target: dict[str, Any], path: Path) -> dict[str, Any]:
    """`tools` may name a JSON file of their definitions."""
    name = target.get("tools")
    if not isinstance(name, str):
        return target
    return target | {"tools": _json(read_text(path.parent / name), str(path.parent / name))}


def _unpacked(table: dict[str, Any], place: str) -> dict[str, Any]:
    if JSON_KEY not in table:
        return table
    more = _json(str(table[JSON_KEY]), f'{place}: "{JSON_KEY}"')
    if not isinstance(more, dict):
        raise InvalidInput(f'{place}: "{JSON_KEY}" must hold a JSON object.')
    return {key: value for key, value in table.items() if key != JSON_KEY} | more


def _json(text: str, place: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{place} is not valid JSON ({error}).") from None


def _instructions(document: _Document, path: Path) -> str | None:
    if document.instructions and document.instructions_file:
        raise InvalidInput(f'{path} has both "instructions" and "instructions_file". Keep one of them.')
    written = document.instructions
    if written and len(written.split()) == 1 and Path(written).suffix:
        raise InvalidInput(f'{path}: "instructions" holds the text itself. For a file, use "instructions_file".')
    return load_instructions(path.parent / document.instructions_file) if document.instructions_file else written


def _judges(document: _Document, path: Path) -> list[Judge]:
    known = [*STARTER_JUDGES, *(load_judges(path.parent / document.judges_file) if document.judges_file else ())]
    known += [define_judge(table, f"{path}, judge {number}") for number, table in enumerate(document.judge, 1)]
    try:
        return [] if document.judges == [] else pick_judges(known, document.judges or ())
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


def _rules(document: _Document, path: Path) -> list[Rule]:
    filed = load_rules(path.parent / document.rules_file) if document.rules_file else []
    return [*filed, *(define_rule(table, f"{path}, rule {number}") for number, table in enumerate(document.rule, 1))]


def _cases(document: _Document, path: Path, notices: list[str]) -> Iterator[Placed]:
    tables = [one for one in (*document.cases, *document.case) if isinstance(one, dict)]
    for number, table in enumerate(tables, 1):
        place = f"{path}, case {number}" + (f' ("{shorten(str(table["name"]), 60)}")' if "name" in table else "")
        yield place, _inline_case(_unpacked(table, place), place)
    for file in (path.parent / one for one in document.cases if isinstance(one, str)):
        found = read_cases(read_text(file), str(file))
        notices += [f"{file}: {found.notice}"] if found.notice else []
        yield from found.placed


def _inline_case(table: dict[str, Any], place: str) -> Case:
    for key in table:
        if key in _Document.model_fields and field_named(key) is None:
            raise InvalidInput(f'{place}: "{key}" is a setting of the whole suite. Move it above the first [table].')
    fields = fields_named(list(table), place)
    return case_from({field or key: value for field, (key, value) in zip(fields, table.items(), strict=True)}, place)


def _with_shared(case: Case, shared: list[ToolResult]) -> Case:
    """The suite's results answer the tools of which the case says nothing."""
    own = {result.tool for result in case.tool_results}
    more = [result for result in shared if result.tool not in own]
    return case.model_copy(update={"tool_results": [*case.tool_results, *more]}) if more and case.has_target else case
