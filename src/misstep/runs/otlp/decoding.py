"""An export request's body as a protobuf message, from either encoding."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import DecodeError

from misstep.runs.otlp.protocol import LAYOUTS, SPAN_ID_BYTES, TRACE_ID_BYTES, Encoding, Signal
from misstep.wire.errors import InvalidInput
from misstep.wire.text import parse_json

_ID_BYTES = {"trace_id": TRACE_ID_BYTES, "span_id": SPAN_ID_BYTES, "parent_span_id": SPAN_ID_BYTES}
_MALFORMED = (ParseError, TypeError, ValueError, OverflowError, RecursionError)
_CUT_OFF = "It may be cut off, nested too deeply, or compressed without a Content-Encoding header."
# Protobuf reads back at most 100 levels, and a record's own place in the message takes a few of them.
_DEEPEST_MESSAGE = 90


def decode_body(body: bytes, signal: Signal, encoding: Encoding) -> tuple[Any, list[str]]:
    """The message, and the cause for each record that had to be left out of it."""
    if encoding is Encoding.PROTOBUF:
        return _decode_protobuf(body, signal), []
    try:
        value = parse_json(body.decode("utf-8-sig", errors="replace"))
    except ValueError as error:
        raise InvalidInput(f"The body is not JSON: {error}.") from None
    except RecursionError:
        raise InvalidInput("The body's JSON is nested too deeply.") from None
    return decode_json(value, signal)


def decode_json(value: object, signal: Signal) -> tuple[Any, list[str]]:
    """As `decode_body`, for OTLP/JSON that is already parsed."""
    layout = LAYOUTS[signal]
    # Unknown fields are ignored, as the specification asks. A body of nothing else went to the wrong route.
    if not isinstance(value, dict) or (
        value and value.keys().isdisjoint((layout.resources, json_name(layout.resources)))
    ):
        raise InvalidInput(f'The body must be a JSON object that holds "{json_name(layout.resources)}".')
    message, causes = layout.message(), []
    for resource_value in _objects(value, layout.resources):
        resource = getattr(message, layout.resources).add()
        _fill_heading(resource, resource_value, "resource")
        for scope_value in _objects(resource_value, layout.scopes):
            scope = getattr(resource, layout.scopes).add()
            _fill_heading(scope, scope_value, "scope")
            records = getattr(scope, layout.records)
            for record_value in _items(scope_value, layout.records):
                try:
                    _fill(records.add(), record_value)
                except _MALFORMED as error:
                    del records[-1]
                    causes.append(str(error))
    return message, causes


@cache
def json_name(field_name: str) -> str:
    first, *rest = field_name.split("_")
    return first + "".join(word.title() for word in rest)


def _items(value: dict[str, Any], name: str) -> list[Any]:
    return _listed(value.get(json_name(name), value.get(name)), name)


def _listed(items: object, name: str) -> list[Any]:
    if items is not None and not isinstance(items, list):
        raise InvalidInput(f'"{json_name(name)}" must be a list.')
    return items or []


def _objects(value: dict[str, Any], name: str) -> Iterator[dict[str, Any]]:
    for item in _items(value, name):
        if not isinstance(item, dict):
            raise InvalidInput(f'Each item of "{json_name(name)}" must be an object.')
        yield item


def _fill_heading(group: Any, value: dict[str, Any], name: str) -> None:
    try:
        _fill(getattr(group, name), value.get(name) or {})
    except _MALFORMED as error:
        raise InvalidInput(f'"{name}" is malformed: {error}') from None


def _fill(message: Any, value: object) -> None:
    """Protobuf's own parser would read hex ids as base64, and give up on a span for one bad attribute."""
    if not isinstance(value, dict):
        raise TypeError(f"expected an object, not {type(value).__name__}")
    rest, fields = dict(value), message.DESCRIPTOR.fields_by_name
    for name, size in _ID_BYTES.items():
        text = rest.pop(json_name(name), rest.pop(name, None))
        if text and name in fields:
            setattr(message, name, _decode_id(text, size))
    attributes = rest.pop("attributes", None)
    nested = {name: _listed(rest.pop(name, None) or None, name) for name in ("events", "links") if name in fields}
    ParseDict(rest, message, ignore_unknown_fields=True, max_recursion_depth=_DEEPEST_MESSAGE)
    for attribute in attributes if isinstance(attributes, list) else ():
        _add_attribute(message, attribute)
    for name, items in nested.items():
        for item in items:
            _fill(getattr(message, name).add(), item)


def _add_attribute(message: Any, attribute: Any) -> None:
    """Nearly all are strings or whole numbers, which are set directly because the general parser is slow."""
    added = message.attributes.add()
    try:
        match attribute:
            case {"key": str(key), "value": {"stringValue": str(text)}}:
                added.key, added.value.string_value = key, text
            case {"key": str(key), "value": {"intValue": int(number) | str(number)}}:
                added.key, added.value.int_value = key, int(number)
            case dict():
                ParseDict(attribute, added, ignore_unknown_fields=True, max_recursion_depth=_DEEPEST_MESSAGE)
            case _:
                raise TypeError("an attribute must be an object")
    except _MALFORMED:
        del message.attributes[-1]
        message.dropped_attributes_count = min(message.dropped_attributes_count + 1, 2**32 - 1)


def _decode_id(text: object, size: int) -> bytes:
    """Hex as the specification says, or the base64 that some exporters send. Anything else is one byte: invalid."""
    if isinstance(text, str):
        with suppress(ValueError):
            decoded = bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text, b"-_", validate=True)
            if len(decoded) == size:
                return decoded
    return b"?"


def _decode_protobuf(body: bytes, signal: Signal) -> Any:
    message = LAYOUTS[signal].message
    with suppress(DecodeError):
        return message.FromString(body)
    # Protobuf refuses a whole message for one string that is not UTF-8, as when an exporter cuts a character in two.
    try:
        lenient = _with_strings_as_bytes(message).FromString(body)
        _repair_strings(lenient, message.DESCRIPTOR)
        return message.FromString(lenient.SerializeToString())
    except DecodeError:
        advice = "It looks like JSON: send it as application/json." if body.lstrip()[:1] == b"{" else _CUT_OFF
        raise InvalidInput(f"The body is not a protobuf OTLP {signal} request. {advice}") from None


@cache
def _with_strings_as_bytes(message: Any) -> Any:
    pool = descriptor_pool.DescriptorPool()
    file = message.DESCRIPTOR.file
    for source in [*file.dependencies, file]:
        copy = descriptor_pb2.FileDescriptorProto.FromString(source.serialized_pb)
        for outer in copy.message_type:
            for field in (field for kind in (outer, *outer.nested_type) for field in kind.field):
                if field.type == field.TYPE_STRING:
                    field.type = field.TYPE_BYTES
        pool.Add(copy)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(message.DESCRIPTOR.full_name))


def _repair_strings(lenient: Any, descriptor: Any) -> None:
    for lenient_field, value in lenient.ListFields():
        field = descriptor.fields_by_name[lenient_field.name]
        if field.message_type:
            for item in value if field.is_repeated else [value]:
                _repair_strings(item, field.message_type)
        elif field.type == field.TYPE_STRING and not field.is_repeated:
            setattr(lenient, field.name, value.decode(errors="replace").encode())
