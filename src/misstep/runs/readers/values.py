"""Taking typed, storable values out of a stranger's JSON. Every string that a reader keeps passes through here."""

import json
import math
import re
from collections.abc import Mapping
from enum import Enum
from typing import Any

from misstep.runs.readers.blobs import decoded_size, placeholder, without_data_urls
from misstep.wire.errors import InvalidInput, TooLarge
from misstep.wire.text import clean_text, shorten

Json = dict[str, Any]

MAX_DEPTH = 100  # real arguments and schemas nest about ten levels; pydantic cannot encode past 255
TOO_DEEP = f"data is nested more than {MAX_DEPTH} levels deep; flatten it, or store it as text"
TOO_MANY_DIGITS = "a number has thousands of digits; write it as a string"
_MOST_BITS = 14_000  # Python will not write a whole number of over 4,300 digits
_LARGEST_COUNT = 2**31 - 1  # what a database integer holds

_BLOB_KEYS = frozenset({"data", "base64", "b64_json", "blob", "bytes", "file_data", "image_base64", "screenshot"})
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{1000,}+={0,2}")  # shorter ones may be tokens or hashes, which an agent quotes
_EXIT_CODE = re.compile(r"-?[0-9]{1,10}")
_TYPE_NAMES = {str: "a string", bool: "true or false", int: "a number", float: "a number", dict: "an object"}


class NotARun(InvalidInput):
    """The value is some other data, as opposed to a run with a mistake in it."""


def describe(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return "a list"
    return "null" if value is None else _TYPE_NAMES.get(type(value), f"a Python {type(value).__name__}")


def mismatch(name: str, value: object, expected: str) -> InvalidInput:
    return InvalidInput(f'"{name}" is {describe(value)}; expected {expected}')


def unknown_word(name: str, value: object, expected: str) -> InvalidInput:
    if not isinstance(value, str):
        return mismatch(name, value, expected)
    return InvalidInput(f'"{name}" is {_ENCODER.encode(shorten(clean_text(value), 40))}; expected {expected}')


def located(error: InvalidInput, place: str) -> InvalidInput:
    """The same error, saying where in the run it is."""
    return (TooLarge if isinstance(error, TooLarge) else InvalidInput)(f"{place}: {error}")


def as_object(value: object) -> Json | None:
    """A mapping, or the fields of an SDK's object, which people append to their messages as it is."""
    if isinstance(value, dict):
        return value
    if value is None:
        return None
    if isinstance(value, Mapping):
        return dict(value)
    dump = getattr(value, "model_dump", None)
    return dump(exclude_none=True) if callable(dump) and not isinstance(value, type) else None


def object_at(holder: Json, key: str) -> Json:
    """The object under a key that is optional detail, so that anything else there counts as empty."""
    value = holder.get(key)
    return {} if value is None else as_object(value) or {}


def objects(value: object, name: str) -> list[Json]:
    """A list of objects. Null is an empty list, and a lone object a list of one."""
    if value is None:
        return []
    if not isinstance(value, (list, tuple)):
        if (only := as_object(value)) is None:
            raise mismatch(name, value, "a list")
        return [only]
    found = []
    for position, item in enumerate(value):
        if (fields := as_object(item)) is None:
            raise mismatch(f"{name}[{position}]", item, "an object")
        found.append(fields)
    return found


def first(holder: Json, *keys: str) -> Any:
    """The value of the first of these keys that is not null."""
    for key in keys:
        if (value := holder.get(key)) is not None:
            return value
    return None


def word(value: object) -> str:
    """A role, type or status in lower case; empty if it is no string."""
    return value.strip().lower() if isinstance(value, str) else ""


def label(value: object) -> str | None:
    """An id or a name, which people also write as a number."""
    if isinstance(value, str):
        return clean_text(value) or None
    if value is None or isinstance(value, (bool, dict, list, tuple)):
        return None
    return text(int(value) if isinstance(value, float) and value.is_integer() else plain(value))


def flag(value: object) -> bool:
    return value is True or value == 1 or word(value) == "true"


def count(value: object) -> int | None:
    """A number of tokens. Exporters write -1 and the like for unknown."""
    if value is None:
        return None
    if isinstance(value, str) and value.isdecimal() and len(value) <= len(str(_LARGEST_COUNT)):
        value = int(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= _LARGEST_COUNT:
        return int(value)
    return None


def exit_code(value: object) -> int | None:
    """Windows gives 32 bits, with or without a sign."""
    if isinstance(value, str) and _EXIT_CODE.fullmatch(value):
        return int(value)
    return value if type(value) is int and abs(value) < 10**10 else None


def text(value: object) -> str | None:
    """A string as it is and other data as JSON, both storable and without base64."""
    if isinstance(value, str):
        return without_data_urls(clean_text(value))
    if value is None:
        return None
    data = plain(value)
    return data if data is None or isinstance(data, str) else _ENCODER.encode(data)


def plain(value: object, depth: int = 0) -> Any:
    """Any Python value as storable JSON data. Raises `TooLarge` past `MAX_DEPTH`, which also stops a cycle."""
    if isinstance(value, str):
        return without_data_urls(clean_text(value))
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise TooLarge(TOO_MANY_DIGITS)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if depth >= MAX_DEPTH:
        raise TooLarge(TOO_DEEP)
    if isinstance(value, (list, tuple)):
        return [plain(item, depth + 1) for item in value]
    if (fields := as_object(value)) is not None:
        return {_plain_key(key, depth + 1): _plain_field(key, item, depth + 1) for key, item in fields.items()}
    if isinstance(value, bytes | bytearray):
        return placeholder("file", size=len(value))
    return plain(value.value if isinstance(value, Enum) else str(value), depth + 1)


def _plain_key(key: object, depth: int) -> str:
    return clean_text(key) if isinstance(key, str) else str(plain(key, depth))


def _plain_field(key: object, value: object, depth: int) -> Any:
    if key in _BLOB_KEYS and isinstance(value, str) and _BASE64.fullmatch(value):
        return placeholder("file", size=decoded_size(value))
    return plain(value, depth)


_ENCODER = json.JSONEncoder(ensure_ascii=False)
