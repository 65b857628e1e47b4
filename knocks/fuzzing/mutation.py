"""Changing one file of an input in a way that its parser will mostly accept."""

import csv
import gzip
import io
import json
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tomli_w
from google.protobuf.message import DecodeError, EncodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from knocks.fuzzing.bundles import bundle, unbundle
from knocks.fuzzing.values import ValueMutator
from misstep.runs.otlp.decoding import decode_json
from misstep.runs.otlp.export_file import signal_of
from misstep.wire.text import clean_value
from tests.support.otlp import as_json

RAW_SHARE = 0.1  # of changes, which are made to bytes with no regard for the format

_UNFIT = (ValueError, TypeError, RecursionError, csv.Error, DecodeError, EncodeError)  # for the format
_MOMENTS = (0, 1, 2**63, 2**64 - 1)


class Mutator:
    """libFuzzer's custom mutator. `raw` is its own, which works on bytes."""

    def __init__(self, words: list[str], raw: Callable[[bytes, int], bytes]) -> None:
        self._values = ValueMutator(words)
        self._random = self._values.random
        self._raw = raw
        self._scopes = [word for word in words if word.startswith(("openinference.", "pydantic", "gcp.", "strands"))]

    def learn(self, data: bytes) -> None:
        for name, content in unbundle(data).items():
            with suppress(*_UNFIT):
                self._values.learn(_data_of(name, content))

    def __call__(self, data: bytes, max_size: int, seed: int) -> bytes:
        self._random.seed(seed)
        if not (files := unbundle(data)):
            return data
        name = self._random.choice(list(files))
        files[name] = self._changed(name, files[name], max_size)
        changed = bundle(files)
        return changed if len(changed) <= max_size else data

    def _changed(self, name: str, content: bytes, max_size: int) -> bytes:
        if self._random.random() > RAW_SHARE:
            with suppress(*_UNFIT):
                return self._structured(name, content)
        if self._random.random() < 0.05:
            return gzip.compress(content, mtime=0)
        return self._raw(content, max_size) if content else b"{}"

    def _structured(self, name: str, content: bytes) -> bytes:
        if name.endswith(".pb"):
            message = _message_of(name, content)
            self._change_request(message)
            return message.SerializeToString()
        data = _data_of(name, content)
        if name == "export.jsonl" and data and self._random.random() < 0.5:
            place = self._random.randrange(len(data))
            if signal := signal_of(data[place]):
                message, _ = decode_json(clean_value(data[place]), signal)
                self._change_request(message)
                data[place] = json.loads(as_json(message.SerializeToString(), signal))
        else:
            data = self._values.mutate(data)
        return self._written(name, data).encode()

    def _written(self, name: str, data: Any) -> str:
        if name.endswith(".toml"):
            return tomli_w.dumps(dict(data))
        if name.endswith(".csv"):
            rows = [[cell if isinstance(cell, str) else json.dumps(cell) for cell in row] for row in data]
            csv.writer(text := io.StringIO()).writerows(rows)
            return text.getvalue()
        if name.endswith(".json"):
            return json.dumps(data, indent=self._random.choice([None, 0]))
        return "".join(f"{json.dumps(line)}\n" for line in data)

    def _change_request(self, message: Any) -> None:
        if not (groups := list(_groups(message))):
            raise ValueError("no records")
        resource, scope, records = self._random.choice(groups)
        record, other = self._random.choice(records), self._random.choice(records)
        match self._random.randrange(20):
            case 0:
                self._change_attributes(resource.attributes)
            case 1:
                scope.name = self._random.choice([*self._scopes, "langchain", ""])
            case 2:
                records.remove(record)
            case 3:
                records.append(record)
                records[-1].span_id = self._random.choice([record.span_id, self._random.randbytes(8)])
            case 4 | 5 | 6 | 7:
                (self._change_span if isinstance(message, TracesData) else self._change_log)(record, other)
            case 8 | 9 | 10 | 11 if isinstance(message, LogsData):
                record.body.CopyFrom(_any_value(self._values.mutate(_plain(record.body))))
            case 8 | 9 if record.events:
                self._change_attributes(self._random.choice(record.events).attributes)
            case _:
                self._change_attributes(record.attributes)

    def _change_span(self, span: Any, other: Any) -> None:
        match self._random.randrange(7):
            case 0 | 1:
                span.parent_span_id = self._random.choice([other.span_id, other.parent_span_id, b"", b"?"])
            case 2:
                moment = self._random.choice([*_MOMENTS, other.start_time_unix_nano, other.end_time_unix_nano])
                setattr(span, self._random.choice(["start_time_unix_nano", "end_time_unix_nano"]), moment)
            case 3:
                span.name = self._random.choice([other.name, self._values.text(span.name)])
            case 4:
                span.status.code, span.status.message = self._random.randrange(4), self._values.text("")
            case 5:
                span.dropped_attributes_count = self._random.choice([0, 1, 2**32 - 1])
            case _:
                span.events.add(name=self._values.text(""), attributes=other.attributes[:3])

    def _change_log(self, record: Any, other: Any) -> None:
        record.span_id = self._random.choice([record.span_id, other.span_id, b""])
        record.event_name = self._random.choice([other.event_name, self._values.text(record.event_name)])
        record.time_unix_nano = self._random.choice([*_MOMENTS, record.time_unix_nano])

    def _change_attributes(self, attributes: Any) -> None:
        changed = _key_values(dict(self._values.mutate(_fields(attributes))))
        del attributes[:]
        attributes.extend(changed)


def _data_of(name: str, content: bytes) -> Any:
    if name.endswith(".pb"):
        records = (record for _, _, group in _groups(_message_of(name, content)) for record in group)
        return [_fields(record.attributes) for record in records]
    text = content.decode()
    if name.endswith(".toml"):
        return tomllib.loads(text)
    if name.endswith(".csv"):
        return list(csv.reader(io.StringIO(text)))
    return json.loads(text) if name.endswith(".json") else [json.loads(line) for line in text.split("\n") if line]


def _message_of(name: str, content: bytes) -> Any:
    return (LogsData if "logs" in name else TracesData).FromString(content)


def _groups(message: Any) -> Any:
    """Each resource and scope that has records, with those."""
    are_spans = isinstance(message, TracesData)
    for group in message.resource_spans if are_spans else message.resource_logs:
        for scoped in group.scope_spans if are_spans else group.scope_logs:
            if records := scoped.spans if are_spans else scoped.log_records:
                yield group.resource, scoped.scope, records


def _fields(attributes: Any) -> dict[str, Any]:
    return {attribute.key: _plain(attribute.value) for attribute in attributes}


def _plain(value: AnyValue) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [_plain(item) for item in value.array_value.values]
    return _fields(value.kvlist_value.values) if kind == "kvlist_value" else kind and getattr(value, kind)


def _key_values(fields: dict[str, Any]) -> list[KeyValue]:
    return [KeyValue(key=key, value=_any_value(value)) for key, value in fields.items()]


def _any_value(value: Any) -> AnyValue:
    if isinstance(value, dict):
        return AnyValue(kvlist_value={"values": _key_values(value)})
    if isinstance(value, list):
        return AnyValue(array_value={"values": [_any_value(item) for item in value]})
    fields = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value", bytes: "bytes_value"}
    return AnyValue() if value is None else AnyValue(**{fields[type(value)]: value})
