"""The OpenAPI document, arranged to be read."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlencode

from misstep.fronts.rest.openapi import Schema, openapi_document

_LIMITS = {"minimum": "from {}", "exclusiveMinimum": "over {}", "maximum": "up to {}", "maxItems": "up to {} items"}
_LARGEST_TELLING = 10**6  # a higher bound is there for the database's sake, and says nothing to a reader
_EXAMPLES = {"integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


@dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    type: str
    shape: str | None  # the named shape that it is, or holds
    required: bool
    description: str
    notes: list[str]  # its choices, limits and default


@dataclass(frozen=True, kw_only=True)
class Route:
    id: str
    method: str
    path: str
    summary: str
    description: str
    roles: list[str]
    effect: str
    inputs: dict[str, list[Field]]  # by where they go
    returns: list[Field] | None  # None where the answer is not JSON with named fields
    query: str  # of an example
    body: str | None

    def command(self, origin: str) -> str:
        method = "" if self.method == "GET" else f"-X {self.method} "
        path = re.sub(r"{(\w+)}", lambda name: name[1].upper(), self.path)  # curl reads braces as a list of choices
        lines = [
            f"curl {method}{shlex.quote(origin + path + self.query)}",
            '-H "Authorization: Bearer $MISSTEP_API_KEY"',
        ]
        if path.endswith(".pdf"):
            lines.append(f"-o {path.rpartition('/')[2]}")
        if self.body:
            lines.append(f"-H 'Content-Type: application/json' -d {shlex.quote(self.body)}")
        return " \\\n  ".join(lines)


@dataclass(frozen=True, kw_only=True)
class Reference:
    version: str
    groups: dict[str, list[Route]]
    shapes: dict[str, list[Field]]


@cache
def api_reference() -> Reference:
    document = openapi_document()
    reader = _Reader(document["components"]["schemas"])
    groups: dict[str, list[Route]] = {tag["name"]: [] for tag in document["tags"]}
    for path, methods in document["paths"].items():
        for method, described in methods.items():
            groups[described["tags"][0]].append(reader.route(method.upper(), path, described))
    return Reference(version=document["info"]["version"], groups=groups, shapes=reader.shapes_met())


class _Reader:
    def __init__(self, schemas: Mapping[str, Schema]) -> None:
        self._schemas = schemas
        self._met: dict[str, Schema] = {}

    def route(self, method: str, path: str, described: Schema) -> Route:
        given = {place: _parameters(described, place) for place in ("path", "query")}
        given["body"] = _json_of(described.get("requestBody", {}))
        needed = {place: self._example(schema) for place, schema in given.items()}
        return Route(
            id=described["operationId"],
            method=method,
            path=path,
            summary=described["summary"],
            description=described["description"],
            roles=described["x-roles"],
            effect=described["x-effect"],
            inputs={place: fields for place, schema in given.items() if (fields := self._fields(schema))},
            returns=self._fields(self._resolved(_json_of(described["responses"]["200"]))) or None,
            query=f"?{urlencode(needed['query'])}" if needed["query"] else "",
            body=json.dumps(needed["body"]) if given["body"] else None,
        )

    def shapes_met(self) -> dict[str, list[Field]]:
        """Those that a field named, and those that they name in turn."""
        shapes: dict[str, list[Field]] = {}
        while waiting := [name for name in self._met if name not in shapes]:
            shapes |= {name: self._fields(self._met[name]) for name in waiting}
        return dict(sorted(shapes.items()))

    def _fields(self, schema: Schema) -> list[Field]:
        required = schema.get("required", [])
        fields = [self._field(name, one, name in required) for name, one in schema.get("properties", {}).items()]
        return sorted(fields, key=lambda field: not field.required)

    def _field(self, name: str, schema: Schema, required: bool) -> Field:
        options = self._options(schema)
        inner = [one.get("items") or one.get("additionalProperties") for one in options]
        parts = options + [part for one in inner if isinstance(one, dict) for part in self._options(one)]
        named = next((one for one in parts if "properties" in one), None)
        if named:
            self._met.setdefault(named["title"], named)
        return Field(
            name=name,
            type=self._type(schema),
            shape=named["title"] if named else None,
            required=required,
            description=schema.get("description", ""),
            notes=_notes(schema, parts),
        )

    def _type(self, schema: Schema) -> str:
        return " or ".join(dict.fromkeys(map(self._one_type, self._options(schema))))

    def _one_type(self, schema: Schema) -> str:
        if "properties" in schema:
            return str(schema["title"])
        for key, container in (("items", "list"), ("additionalProperties", "map")):
            if schema.get(key) and isinstance(schema[key], dict):
                return f"{container} of {self._type(schema[key])}"
        return str(schema.get("format") or schema.get("type", "any")).replace("array", "list")

    def _example(self, schema: Schema) -> dict[str, Any]:
        needed = {name: self._options(schema["properties"][name])[0] for name in schema.get("required", [])}
        return {
            name: one["enum"][0] if "enum" in one else _EXAMPLES.get(one.get("type", ""), name.upper())
            for name, one in needed.items()
        }

    def _options(self, schema: Schema) -> list[Schema]:
        return [self._resolved(one) for one in schema.get("anyOf", [schema])]

    def _resolved(self, schema: Schema) -> Schema:
        return self._schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _parameters(described: Schema, place: str) -> Schema:
    here = [one for one in described.get("parameters", []) if one["in"] == place]
    return {
        "properties": {one["name"]: one["schema"] for one in here},
        "required": [one["name"] for one in here if one["required"]],
    }


def _json_of(message: Schema) -> Schema:
    schema: Schema = message.get("content", {}).get("application/json", {}).get("schema", {})
    return schema


def _notes(schema: Schema, parts: list[Schema]) -> list[str]:
    choices = [choice for one in parts for choice in one.get("enum", [one["const"]] if "const" in one else [])]
    limits = [
        text.format(f"{one[key]:,g}")
        for one in parts
        for key, text in _LIMITS.items()
        if one.get(key) and one[key] < _LARGEST_TELLING
    ]
    notes = [f"One of {', '.join(f'`{choice}`' for choice in choices)}."] if choices else []
    notes += [f"{' '.join(limits).capitalize()}."] if limits else []
    return notes + (
        [f"Default: `{json.dumps(schema['default'])}`."] if schema.get("default") not in (None, [], {}) else []
    )
