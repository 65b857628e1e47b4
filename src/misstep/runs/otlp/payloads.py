"""Data out of attribute values, which libraries encode as JSON, flatten into dotted keys, or wrap."""

from typing import Any

from misstep.runs.embedded import data_in
from misstep.runs.otlp.spans import Values
from misstep.runs.readers.values import text
from misstep.wire.errors import InvalidInput


def decoded(value: Any) -> Any:
    """The data that a string holds as JSON. Any other value is returned as it is."""
    return data_in(value) if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')) else value


def as_dict(value: Any) -> Values:
    data = decoded(value)
    return data if isinstance(data, dict) else {}


def as_list(value: Any) -> list[Any]:
    data = decoded(value)
    return data if isinstance(data, list) else []


def as_text(value: Any) -> str | None:
    """A string as it is, and data as JSON. None for data that is nested too deeply to write."""
    try:
        return text(value)
    except InvalidInput:
        return None


def unquoted(value: Any) -> Any:
    """A JSON-encoded string decoded. Other JSON stays the text that the library wrote, since quotes point into it."""
    return decoded(value) if isinstance(value, str) and value.startswith('"') else value


def with_prefix(attributes: Values, prefix: str) -> Values:
    return {key[len(prefix) :]: value for key, value in attributes.items() if key.startswith(prefix)}


def listed(attributes: Values, prefix: str) -> list[Values]:
    """The members of a list that was flattened to `PREFIX0.key`, in order. Numbers may start anywhere and skip."""
    members: dict[str, Values] = {}
    length = len(prefix)
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, name = key[length:].partition(".")
            if number in members:
                members[number][name] = value
            else:
                members[number] = {name: value}
    if len(members) < 2:
        return list(members.values())
    return [members[number] for number in sorted(members, key=lambda number: (len(number), number))]
