"""Cutting a result down to size. Each cut leaves a mark, which says how to read on from there."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from misstep.wire.errors import InvalidInput

LARGEST_RESULT = 24_000  # characters, or about 7,000 tokens: clients warn of larger results, or cut them blindly
PART = 12_000  # characters of a long text that one `more` gives

# The longest text and the longest list, each pair tried until the result fits. Short results stay whole.
_LIMITS = ((8_000, 100), (2_000, 60), (600, 40), (300, 20), (200, 10), (200, 5))
_USELESS_IF_CUT = ("next_cursor", "url")


@dataclass(frozen=True, kw_only=True)
class _Cutter:
    longest_text: int
    longest_list: int
    repeatable: bool

    def cut(self, value: Any, path: str, start: int = 0) -> Any:
        if isinstance(value, dict):
            whole = _USELESS_IF_CUT if not path else ()
            return {key: item if key in whole else self.cut(item, _below(path, key)) for key, item in value.items()}
        if isinstance(value, str):
            end = start + self.longest_text
            return value[start:end] + (
                self._mark(len(value) - end, "characters", path, end) if len(value) > end else ""
            )
        if not isinstance(value, list):
            return value
        end = len(value) if path == "items" else start + self.longest_list  # a page's cursor counts on all of it
        kept = [self.cut(item, _below(path, name)) for name, item in list(_named(value).items())[start:end]]
        return kept + ([self._mark(len(value) - end, "items", path, end)] if len(value) > end else [])

    def _mark(self, count: int, what: str, path: str, end: int) -> str:
        way = f'; call again with more="{path}@{end}"' if self.repeatable else ""
        return f"…[cut: {count:,} more {what}{way}]"


def fit(result: dict[str, Any], *, repeatable: bool) -> dict[str, Any]:
    """`repeatable`: the call changes nothing, so it can be made again for the rest."""
    fitted: dict[str, Any] = _fitted(result, "", 0, repeatable=repeatable)
    return fitted


def mark_in(more: object) -> str | None:
    """Weak models fill every optional argument, with "true" or "none". That asks for no further part."""
    return more if isinstance(more, str) and "@" in more else None


def read_on(result: dict[str, Any], more: str) -> dict[str, Any]:
    """The next part of the text or list that a mark names."""
    path, _, position = more.strip().rpartition("@")
    value: Any = result
    for name in path.split("/"):
        holder = _named(value) if isinstance(value, list) else value
        value = holder.get(unquote(name)) if isinstance(holder, dict) else None
    if not (isinstance(value, str | list) and position.isdecimal() and len(position) < 10):
        raise InvalidInput('"more" names nothing in this result. Copy it from the mark, and keep the other arguments.')
    if isinstance(value, str):
        return {"more": _Cutter(longest_text=PART, longest_list=0, repeatable=True).cut(value, path, int(position))}
    return {"more": _fitted(value, path, int(position), repeatable=True)}


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _fitted(value: Any, path: str, start: int, *, repeatable: bool) -> Any:
    for text, items in _LIMITS:
        shorter = _Cutter(longest_text=text, longest_list=items, repeatable=repeatable).cut(value, path, start)
        if len(as_json(shorter)) <= LARGEST_RESULT:
            break
    return shorter


def _named(items: list[Any]) -> dict[str, Any]:
    """By id where each has its own, since a list may have moved by the time of the next call."""
    ids = Counter(str(item["id"]) for item in items if isinstance(item, dict) and "id" in item)
    return dict(zip(ids if len(ids) == len(items) else map(str, range(len(items))), items, strict=True))


def _below(path: str, name: str) -> str:
    return f"{path}/{quote(name, safe='')}" if path else quote(name, safe="")
