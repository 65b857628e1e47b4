"""A case as people write it in a file: with other names for its fields, and with errors that say where."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from misstep.repair.testing.cases import Case
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import InvalidFields
from misstep.wire.text import shorten

INPUT = "input"  # one message, however many lines it has
NEAR = 0.8  # a name this like a known one is a slip of the pen, and ignoring it could hide an expectation

_SYNONYMS = {
    "name": "title, case, case name, test, test name, test case",
    "key": "id, case id, test id",
    INPUT: "question, prompt, user, message, user message, user input, task input, request, query, turn",
    "expected": "expected outcome, expected output, expected answer, expected result, expected response, "
    "expected behavior, expected behaviour, expectation, ideal",
    "says": "say, contains, must say, must contain, should say",
    "never_says": "does not say, must not say, should not say, never say, not contains, must not contain",
    "calls": "call, must call, should call, expected tools, expected tool",
    "never_calls": "does not call, must not call, should not call, never call",
    "most_turns": "max turns",
    "tags": "tag, labels",
    "note": "notes, comment, comments, description",
}
_NUMBERED_TURN = re.compile(r"(?:turn|message|user|input)(\d{1,3})")


def _folded(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_FIELDS = {_folded(name): name for name in (*Case.model_fields, INPUT)}
_FIELDS |= {_folded(other): name for name, others in _SYNONYMS.items() for other in others.split(",")}


def field_named(name: str) -> str | None:
    """A field of a case, `input`, or `turn 007` for a numbered turn."""
    numbered = _NUMBERED_TURN.fullmatch(_folded(name))
    return f"turn {int(numbered[1]):03}" if numbered else _FIELDS.get(_folded(name))


def fields_named(names: list[str], place: str) -> list[str | None]:
    """None for a name that is plainly no field's. Raises `InvalidInput` for a misspelt or a repeated one."""
    fields = [field_named(name) for name in names]
    seen: dict[str, str] = {}
    for name, field in zip(names, fields, strict=True):
        if field is None and (near := get_close_matches(_folded(name)[:40], _FIELDS, n=1, cutoff=NEAR)):
            raise InvalidInput(f'{place}: there is no field "{shorten(name, 40)}"; did you mean "{_FIELDS[near[0]]}"?')
        if field in seen:
            raise InvalidInput(f'{place}: "{seen[field]}" and "{name}" both stand for "{field}". Keep one of them.')
        seen |= {field: name} if field else {}
    return fields


def case_from(fields: Mapping[str, Any], place: str) -> Case:
    """`fields` is keyed as `field_named` names them."""
    given = {name: value for name, value in fields.items() if value is not None}
    opening = given.pop(INPUT, None)
    match opening:
        case [*_, {"role": "user"} as last]:
            given |= _from_chat(list(opening))
            opening = last.get("content")
    numbered = [given.pop(name) for name in sorted(given) if name.startswith("turn ")]
    if turns := [*_listed(opening), *numbered, *_listed(given.get("turns"))]:
        given["turns"] = turns
    try:
        return Case.model_validate(given)
    except ValidationError as error:
        raise InvalidInput(f"{place}: {str(InvalidFields(error)).rstrip('.')}.") from None
    except RecursionError:
        raise InvalidInput(f"{place}: its values nest too deeply.") from None


def _is_prompt(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") in ("system", "developer")


def _listed(value: object) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _from_chat(messages: list[Any]) -> dict[str, Any]:
    """Sets of examples often give the input as a chat that ends with the person's words."""
    prompts = [one for one in messages if _is_prompt(one)]
    earlier = [one for one in messages[:-1] if not _is_prompt(one)]
    return {"earlier_turns": earlier} | ({"system_prompt": prompts[0].get("content")} if prompts else {})
