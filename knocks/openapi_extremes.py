"""A valid input with one value at a time swapped for an extreme one, which generators seldom or never reach."""

import base64
import json

DEPTHS = (90, 300)  # on either side of what Pydantic can write
MOST_LEVELS = 3  # of objects within an input

_TEXTS = ["\x00", "a\ud800", " ", "'\"%_\\*({{", "ẞ İ \U0001f600" * 28, "x" * 300_000]
_TIMES = ["0001-01-01T00:00:00+14:00", "1970-01-01T00:00:00+14:00", "9000-12-31T23:59:59Z", "9999-12-31T23:59:59-12:00"]
_DATES = ["0001-01-01", "1971-01-01", "8999-01-01", "9999-12-31"]
_POSITIONS = [[2**61], [-1], ["\x00", 1], ["\ud800"], [float("nan"), 1], [2**61, 2**61], ["9000-01-01", 2**61]]
_CURSORS = ["\x00", *(base64.urlsafe_b64encode(json.dumps(one).encode()).decode() for one in _POSITIONS)]
_LONGEST_ADDRESS = 10_000


def extremes_of(described, document, example):
    shapes = document["components"]["schemas"]
    for parameter in described["parameters"]:
        name = parameter["name"]
        for value in _CURSORS if name == "cursor" else _values(parameter["schema"], shapes, example.get(name), 0):
            if len(str(value)) < _LONGEST_ADDRESS:
                yield example | {name: value}
    body = described.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    yield from _objects(body, shapes, example, 0)


def _values(schema, shapes, valid, level):
    schema = shapes[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    kind = schema.get("type")
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [value for one in choices for value in _values(one, shapes, valid, level)]
    if "enum" in schema or "const" in schema or kind in ("null", "boolean"):
        return []
    if kind == "string":
        return {"date-time": _TIMES, "date": _DATES}.get(schema.get("format"), _TEXTS if level < 2 else _TEXTS[:2])
    if kind in ("integer", "number"):
        bounds = [schema.get("minimum", -(2**63)), schema.get("maximum", 2**63)]
        return [*bounds, 10**30] if kind == "integer" else [*bounds, 5e-324, 1e308, float("nan"), "inf"]
    if kind == "array":
        return [[value] for value in _values(schema.get("items", {}), shapes, valid and valid[0], level)]
    if "properties" in schema:
        return list(_objects(schema, shapes, valid or _least(schema, shapes), level + 1))
    if isinstance(schema.get("additionalProperties"), dict) and schema["additionalProperties"]:
        return [{"a\x00": value} for value in _values(schema["additionalProperties"], shapes, None, level + 1)]
    odd = {"\x00\ud800": ["\x00\ud800", 10**400, float("inf"), -0.0]}
    return [odd, *(json.loads('{"a":' * depth + "1" + "}" * depth) for depth in DEPTHS)]


def _objects(schema, shapes, valid, level):
    for name, field in schema.get("properties", {}).items() if level <= MOST_LEVELS else ():
        for value in _values(field, shapes, valid.get(name), level):
            yield valid | {name: value}


def _least(schema, shapes):
    """A value with only what is required."""
    schema = shapes[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if "properties" in schema:
        return {name: _least(schema["properties"][name], shapes) for name in schema.get("required", [])}
    return schema["enum"][0] if "enum" in schema else {"integer": 1, "array": []}.get(schema.get("type"), "a")
