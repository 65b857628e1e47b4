"""The OpenAPI document, derived from the operations."""

import json
import re
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel, Field
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from misstep.fronts.registry import GROUPS, OPERATIONS, declared_in
from misstep.fronts.responses import PROBLEM_TYPE
from misstep.fronts.rest.shape_names import PublicSchema
from misstep.operations.operation import Download, Operation
from misstep.operations.spans import send_spans
from misstep.runs.otlp.protocol import Encoding, Signal

API_ROOT = "/api/v1"
QUERY_METHODS = ("GET", "DELETE")  # these take their input in the query; the others as a JSON body

Schema = dict[str, Any]

_SHAPES = "#/components/schemas/"


class Problem(BaseModel):
    """RFC 9457."""

    type: str
    title: str
    status: int
    detail: str = Field(description="What is wrong, where, and what to do.")
    fields: dict[str, str] = Field({}, description="Where input was refused, the cause for each field.")


def openapi_document() -> Schema:
    shapes: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Problem, "serialization")]
    shapes += [(one.input, "validation") for one in OPERATIONS]
    shapes += [(one.output, "serialization") for one in OPERATIONS if one.output is not Download]
    references, top = models_json_schema(
        list(dict.fromkeys(shapes)), ref_template=_SHAPES + "{model}", schema_generator=PublicSchema
    )
    paths: dict[str, Schema] = {f"/v1/{signal}": {"post": _otlp(signal)} for signal in Signal}
    for group, module in GROUPS.items():
        for one in declared_in(module):
            fields = top["$defs"][references[one.input, "validation"]["$ref"].removeprefix(_SHAPES)]
            responses = _responses(references.get((one.output, "serialization")), references[Problem, "serialization"])
            described = {**_heading(one), "tags": [group], **_input(one, fields), "responses": responses}
            paths.setdefault(API_ROOT + one.path, {})[one.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Misstep", "version": version("misstep")},
        "tags": [{"name": group} for group in GROUPS],
        "paths": paths,
        "security": [{"key": []}, {}],
        "components": {
            "schemas": _shapes_named_by(paths, top["$defs"]),
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _shapes_named_by(paths: Schema, shapes: dict[str, Schema]) -> dict[str, Schema]:
    """Without the operations' own inputs, whose fields the paths spell out."""
    found: dict[str, Schema] = {}
    unread = [paths]
    while unread:
        for name in set(re.findall(rf'"{_SHAPES}([^"]+)"', json.dumps(unread.pop()))) - found.keys():
            found[name] = shapes[name] | {"title": name}
            unread.append(found[name])
    return dict(sorted(found.items()))


def _heading(operation: Operation[Any, Any]) -> Schema:
    summary, _, more = operation.description.partition("\n\n")
    return {
        "operationId": operation.name,
        "summary": summary,
        "description": more,
        "x-effect": operation.effect,
        "x-roles": list(operation.roles),
    }


def _input(operation: Operation[Any, Any], fields: Schema) -> Schema:
    in_path, required = re.findall(r"{(\w+)}", operation.path), fields.get("required", [])
    properties: Schema = fields.get("properties", {})
    if operation.method == "PATCH":  # what is left out stays, so a client that sent the defaults would reset it
        properties = {name: _without(schema, "default") for name, schema in properties.items()}
    has_body = operation.method not in QUERY_METHODS
    in_body = {name: schema for name, schema in properties.items() if has_body and name not in in_path}
    parameters = [
        {"name": name, "in": "path" if name in in_path else "query", "required": name in required}
        | {"schema": _never_null(schema)}
        for name, schema in properties.items()
        if name not in in_body
    ]
    if not in_body:
        return {"parameters": parameters}
    body = {"type": "object", "properties": in_body, "required": [name for name in required if name in in_body]}
    return {
        "parameters": parameters,
        "requestBody": {"required": bool(body["required"]), "content": {"application/json": {"schema": body}}},
    }


def _never_null(schema: Schema) -> Schema:
    """An address has no way to say null."""
    if schema.get("default") is None:
        schema = _without(schema, "default")
    choices = [one for one in schema.get("anyOf", []) if one.get("type") != "null"]
    if not choices:
        return schema
    return _without(schema, "anyOf") | (choices[0] if len(choices) == 1 else {"anyOf": choices})


def _without(schema: Schema, keyword: str) -> Schema:
    return {name: value for name, value in schema.items() if name != keyword}


def _responses(output: Schema | None, problem: Schema) -> Schema:
    return {
        "200": {"description": "Done.", "content": {"application/json": {"schema": output}} if output else {"*/*": {}}},
        "default": {"description": "A problem.", "content": {PROBLEM_TYPE: {"schema": problem}}},
    }


def _otlp(signal: Signal) -> Schema:
    content = {Encoding.JSON.value: {"schema": {"type": "object"}}, Encoding.PROTOBUF.value: {}}
    return {
        **_heading(send_spans),
        "operationId": f"export_{signal}",
        "tags": [next(iter(GROUPS))],
        "requestBody": {"required": True, "content": content},
        "responses": {
            "200": {"description": "Committed, perhaps with a partial success.", "content": content},
            "default": {"description": "A `google.rpc.Status`. 429 and 503 may be retried.", "content": content},
        },
    }
