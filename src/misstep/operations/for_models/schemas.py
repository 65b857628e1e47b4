"""Pydantic's JSON Schema, cut down to what every client can read and a model needs."""

from functools import cache
from typing import Any

from misstep.operations.operation import AnyOperation

Schema = dict[str, Any]

# The operation enforces lengths and patterns, and its message states them.
_KEPT = ("type", "enum", "format", "description", "default", "minimum", "maximum", "required")
_TECHNICAL_BOUND = 2**31 - 1


@cache
def properties_of(operation: AnyOperation) -> dict[str, Schema]:
    """Each field's schema, with no `$ref`, and with a field that may be left out no longer said to allow null."""
    whole = operation.input.model_json_schema()
    return {name: _plain(schema, whole.get("$defs", {})) for name, schema in whole["properties"].items()}


def _plain(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    if "$ref" in schema:
        named = definitions[schema["$ref"].rpartition("/")[2]]
        schema = {key: value for key, value in named.items() if key != "description"} | schema  # it is for programmers
    plain = {key: schema[key] for key in _KEPT if schema.get(key) not in (None, [], {})}
    if plain.get("maximum") == _TECHNICAL_BOUND:
        del plain["maximum"], plain["minimum"]
    if "const" in schema:
        plain["enum"] = [schema["const"]]
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        plain["properties"] = {name: _plain(one, definitions) for name, one in schema["properties"].items()}
    if choices := [one for one in schema.get("anyOf") or schema.get("oneOf") or [] if one.get("type") != "null"]:
        return either([_plain(one, definitions) for one in choices]) | plain
    return plain


def either(choices: list[Schema]) -> Schema:
    """One schema that allows what any of these does."""
    first = choices[0]
    if all(one == first for one in choices):
        return first
    if any(one.get(key) != first.get(key) for one in choices for key in ("type", "properties", "items")):
        return {"anyOf": [one for place, one in enumerate(choices) if one not in choices[:place]]}
    shared = {key: value for key, value in first.items() if all(one.get(key) == value for one in choices)}
    if all("enum" in one for one in choices):
        shared["enum"] = list(dict.fromkeys(value for one in choices for value in one["enum"]))
    return shared
