"""Any Python value as JSON data of bounded size, copied at once, so that later changes do not reach the record."""

import dataclasses
import math
import numbers
import re
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping, Set, ValuesView
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import ModuleType
from typing import Any, NamedTuple
from uuid import UUID

from misstep.wire.text import clean_text, to_text

Json = dict[str, Any]

LONGEST_TEXT = 1_000_000  # characters; about what the largest prompts hold
VALUE_BUDGET = 2_000_000  # characters in one value, with all its parts
MAX_DEPTH = 40  # real data nests about ten levels, and the server refuses a hundred
_ITEM_COST = 16  # what each part takes from the budget beside its text; this bounds the time
_SHORT_TEXT = 200  # never cut, as the mark of the cut would be nearly as long
_LONGEST_INTEGER_BITS = 2_000  # Python can be set to refuse to print more than 640 digits
_DATA_URL = re.compile(r"data:([\w.+/-]{0,100});base64,")


class Snapshot(NamedTuple):
    data: Any
    whole: bool  # false if something that the agent could read was left out


def snapshot(value: object, budget: int = VALUE_BUDGET) -> Snapshot:
    """Never raises, and never consumes an iterator."""
    copier = _Copier(budget)
    return Snapshot(copier.copy(value), copier.whole)


def snapshot_text(value: object) -> str | None:
    """For a field that holds text: anything else becomes its JSON."""
    return None if value is None else to_text(snapshot(value).data)


def listed(names: object) -> object:
    """Where a list of names is wanted, one name is a list of one, and not of its letters."""
    return [names] if isinstance(names, str) else names


def error_text(error: BaseException) -> str:
    try:
        message = str(error)
    except Exception:
        message = ""
    return to_text(snapshot(f"{type(error).__name__}: {message}" if message else type(error).__name__).data)


class _Copier:
    def __init__(self, budget: int) -> None:
        self.whole = True
        self._left = budget
        self._ancestors: set[int] = set()

    def copy(self, value: object) -> Any:
        self._left -= _ITEM_COST
        try:
            return self._scalar(value)
        except Exception:  # a value's own methods can raise anything
            return self._omitted(f"unreadable {type(value).__name__}")

    def _scalar(self, value: object) -> Any:
        if value is None or value is True or value is False:
            return value
        if isinstance(value, Enum):
            return self.copy(value.value)
        if isinstance(value, str):
            return self._text(str.__str__(value))
        if isinstance(value, int | numbers.Integral):
            return self._integer(int(value))
        if isinstance(value, float | numbers.Real):
            return number if math.isfinite(number := float(value)) else str(number)
        if isinstance(value, bytes | bytearray | memoryview):
            return self._bytes(bytes(value))
        if isinstance(value, date | time):
            return self._text(value.isoformat())
        if isinstance(value, Decimal | UUID | PurePath):
            return self._text(str(value))
        return self._nested(value)

    def _nested(self, value: object) -> Any:
        if id(value) in self._ancestors:
            return "[circular reference]"
        if len(self._ancestors) >= MAX_DEPTH:
            return self._omitted("nested too deeply")
        self._ancestors.add(id(value))
        try:
            return self._container(value)
        finally:
            self._ancestors.remove(id(value))

    def _container(self, value: object) -> Any:
        if isinstance(value, dict | Mapping):
            return self._mapping(value)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return self._mapping(dict(zip(value._fields, value, strict=True)))
        if isinstance(value, list | tuple | deque | Set | ValuesView):
            return self._list(value)
        if isinstance(value, Iterator | AsyncIterator | Awaitable):
            return self._omitted(f"unread {type(value).__name__}")
        fields = _fields(value)
        return self._text(repr(value)) if fields is None else self.copy(fields)

    def _mapping(self, mapping: Mapping[Any, Any]) -> dict[str, Any]:
        copied: dict[str, Any] = {}
        for position, (key, item) in enumerate(mapping.items()):
            if self._left <= 0:
                copied["…"] = self._omitted(f"{len(mapping) - position} more keys")
                break
            name = to_text(self.copy(key))
            copied[f"{name} ({position})" if name in copied else name] = self.copy(item)
        return copied

    def _list(self, items: Any) -> list[Any]:
        copied: list[Any] = []
        for item in items:
            if self._left <= 0:
                copied.append(self._omitted(f"{len(items) - len(copied)} more items"))
                break
            copied.append(self.copy(item))
        return copied

    def _text(self, text: str) -> str:
        room = max(_SHORT_TEXT, min(LONGEST_TEXT, self._left))
        if len(text) > room:
            if blob := _DATA_URL.match(text):
                return f"[file omitted: {blob[1]}]"
            half = room // 2  # programs report failure first or last, so both ends stay
            text = f"{text[:half]}{self._omitted(f'{len(text) - 2 * half} characters')}{text[-half:]}"
        self._left -= len(text)
        return clean_text(text)

    def _integer(self, number: int) -> int | str:
        bits = number.bit_length()
        if bits > _LONGEST_INTEGER_BITS:
            return self._omitted(f"an integer of {bits} bits")
        self._left -= bits // 3
        return number

    def _bytes(self, data: bytes) -> str:
        try:
            return self._text(data.decode())
        except UnicodeDecodeError:
            return f"[file omitted: {len(data)} B]"

    def _omitted(self, what: str) -> str:
        self.whole = False
        return f"[omitted: {what}]"


def _fields(value: Any) -> object | None:
    """The data of an object; None where its `repr` says more. What a dataclass hides there is often a secret."""
    kind: Any = type(value)
    if isinstance(value, type | ModuleType):
        return None
    if hasattr(kind, "model_dump"):
        try:
            dumped: object = value.model_dump(warnings=False)
        except Exception:  # a cycle, or a serializer that raises
            return None
        return dumped
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind) if field.repr}
    if kind.__repr__ is object.__repr__:
        public = {name: item for name, item in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
        return public or f"<{kind.__name__}>"  # with no address, equal calls look equal
    return None
