"""Where a call's arguments plainly break its tool's schema.

A general validator does not fit: recorded schemas are often not valid JSON Schema ("dict", "float"), and theirs are
strangers' patterns and remote references. What is not understood here is allowed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from misstep.infra.lazy import lazy_pattern
from misstep.wire.text import shorten, to_text

_DEEPEST = 6  # levels of nesting that are checked
_SHOWN = 60  # characters of a value, or of a list of choices

_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("string", "str"), (str,)),
    **dict.fromkeys(("integer", "int"), (int,)),
    **dict.fromkeys(("number", "float"), (int, float)),
    **dict.fromkeys(("boolean", "bool"), (bool,)),
    **dict.fromkeys(("array", "list", "tuple"), (list,)),
    **dict.fromkeys(("object", "dict"), (dict,)),
}
_FORMATS = {
    "date": re.compile(r"\d{4}-\d\d-\d\d$"),
    "date-time": re.compile(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d"),
    "email": re.compile(r"[^@\s]+@[^@\s]+$|\[\w+:\w+\]$"),  # or the mark that redaction leaves
}
_COERCED = lazy_pattern(r"-?\d+(?:\.\d+)?|true|false", re.I)


@dataclass(frozen=True, kw_only=True)
class Violation:
    kind: str  # a sentence under `[violations]` in `wording/report.toml`
    argument: str = ""
    value: str = ""
    expected: str = ""


def violations(arguments: Any, schema: dict[str, Any], *, accepted: bool) -> Iterator[Violation]:
    """A tool that `accepted` the call has shown that it converts "2" to 2, and puts up with extra fields."""
    if isinstance(arguments, dict):
        yield from _of_object(arguments, schema, "", accepted)
    elif schema.get("required") and not accepted:
        yield Violation(kind="malformed")


def properties_of(schema: dict[str, Any] | None) -> dict[str, Any]:
    properties = schema.get("properties") if schema else None
    return properties if isinstance(properties, dict) else {}


def required_of(schema: dict[str, Any] | None) -> list[str]:
    required = schema.get("required") if schema else None
    return [name for name in required if isinstance(name, str)] if isinstance(required, list) else []


def _of_object(given: dict[str, Any], schema: dict[str, Any], path: str, accepted: bool) -> Iterator[Violation]:
    properties, required = properties_of(schema), required_of(schema)
    for name in required:
        if name not in given:
            yield Violation(kind="missing", argument=path + name)
    extras = schema.get("additionalProperties")
    is_closed = extras is False or (extras is None and bool(properties) and not accepted)
    for name, value in given.items():
        if name in properties:
            yield from _of_value(value, properties[name], path + name, accepted)
        elif is_closed and schema.keys().isdisjoint(("allOf", "anyOf", "oneOf", "patternProperties")):
            yield Violation(kind="unknown", argument=path + name)


def _of_value(value: Any, schema: Any, path: str, accepted: bool) -> Iterator[Violation]:
    if value is None or not isinstance(schema, dict) or path.count(".") + path.count("[") > _DEEPEST:
        return
    if broken := _broken_by(value, schema, accepted):
        kind, expected = broken
        yield Violation(kind=kind, argument=path, value=shorten(to_text(value), _SHOWN), expected=expected)
    elif isinstance(value, dict):
        yield from _of_object(value, schema, path + ".", accepted)
    elif isinstance(value, list):
        for number, item in enumerate(value):
            yield from _of_value(item, schema.get("items"), f"{path}[{number}]", accepted)


def _broken_by(value: Any, schema: dict[str, Any], accepted: bool) -> tuple[str, str] | None:
    named = schema.get("type")
    if isinstance(named, str) and not _is_of_type(value, _TYPES.get(named), accepted):
        return "type", named
    choices = schema.get("enum")
    if isinstance(choices, list) and not isinstance(value, list) and value not in choices:
        if value != schema.get("default") and not (accepted and str(value).lower() in map(_folded, choices)):
            return "choice", shorten(", ".join(map(to_text, choices)), _SHOWN)
    elif isinstance(value, str):
        form = schema.get("format")
        if isinstance(form, str) and form in _FORMATS and not _FORMATS[form].match(value):
            return "format", form
    elif isinstance(value, int | float):
        least, most = schema.get("minimum"), schema.get("maximum")
        if isinstance(least, int | float) and value < least:
            return "minimum", str(least)
        if isinstance(most, int | float) and value > most:
            return "maximum", str(most)
    return None


def _is_of_type(value: Any, types: tuple[type, ...] | None, accepted: bool) -> bool:
    if types is None or type(value) in types:
        return True
    if isinstance(value, float) and int in types and value.is_integer():
        return True
    return accepted and not isinstance(value, list | dict) and _COERCED.fullmatch(str(value)) is not None


def _folded(choice: Any) -> str:
    return str(choice).lower()
