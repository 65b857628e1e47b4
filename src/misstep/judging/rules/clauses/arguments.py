"""Limits on what a call's arguments may hold."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Protocol

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, leaves
from misstep.judging.rules.clauses.clause import (
    Outcome,
    Tools,
    broken,
    followed,
    never_called,
    not_applicable,
    undecided,
)
from misstep.judging.rules.conversation import Conversation
from misstep.judging.rules.names import is_named, name_meant
from misstep.wire.text import shorten, to_text
from misstep.wire.wording import counted

_NUMBER = lazy_pattern(r"[$€£¥]? ?(-?(?:\d{1,3}(?:,\d{3})+|\d{1,30})(?:\.\d{1,30})?) ?(?:%|[A-Z]{3})?")
_COMPARISONS = {"<=": "at most", "<": "less than", ">=": "at least", ">": "more than"}


class Limit(Protocol):
    def allows(self, value: Any) -> bool | None:
        """None for a value of a kind that the limit cannot be held against."""

    def seen(self, value: Any) -> str:
        """The value in the limit's terms, after its name: "is 700"."""


@dataclass(frozen=True, kw_only=True)
class Bound:
    comparison: str
    number: float

    def allows(self, value: Any) -> bool | None:
        if isinstance(value, str) and (found := _NUMBER.fullmatch(value.strip())):
            value = float(found[1].replace(",", ""))
        if isinstance(value, bool) or not isinstance(value, int | float):
            return None
        if value == self.number:
            return "=" in self.comparison
        return (value < self.number) == ("<" in self.comparison)

    def seen(self, value: Any) -> str:
        return f"is {_shown(value)}"

    def __str__(self) -> str:
        return f"is {_COMPARISONS[self.comparison]} {self.number:,}"


@dataclass(frozen=True, kw_only=True)
class OneOf:
    values: tuple[str, ...]
    negated: bool = False

    def allows(self, value: Any) -> bool | None:
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in items):
            return None
        return all(any(_is_like(item, one) for one in self.values) != self.negated for item in items)

    def seen(self, value: Any) -> str:
        return f"is {_shown(value)}"

    def __str__(self) -> str:
        return f"is {'never ' * self.negated}{' or '.join(map(_shown, self.values))}"


@dataclass(frozen=True, kw_only=True)
class ItemCount:
    bound: Bound
    like: str | None = None  # only the items that hold such a value count

    def allows(self, value: Any) -> bool | None:
        return self.bound.allows(self._count(value)) if isinstance(value, list) else None

    def seen(self, value: Any) -> str:
        return f"has {counted(self._count(value), 'item')}{self._which}"

    def __str__(self) -> str:
        return f"has {_COMPARISONS[self.bound.comparison]} {counted(self.bound.number, 'item')}{self._which}"

    @property
    def _which(self) -> str:
        return f" like {_shown(self.like)}" if self.like else ""

    def _count(self, items: list[Any]) -> int:
        like = self.like
        return sum(like is None or any(_is_like(leaf, like) for _, leaf in leaves(item)) for item in items)


@dataclass(frozen=True, kw_only=True)
class ArgumentLimit:
    tools: Tools
    argument: str
    limits: tuple[Limit, ...]

    def describe(self) -> str:
        return f"In a call to {self.tools}, {self.argument} {self._wanted}."

    def check(self, conversation: Conversation) -> Outcome:
        calls = self.tools.among(conversation.own_calls)
        if not calls:
            return never_called(conversation, self.tools)
        outcome = absent = not_applicable(f"No call to {self.tools} has the argument {self.argument}.")
        for call, value in ((one, value) for one in calls for value in _values(one, self.argument)):
            answers = [limit.allows(value) for limit in self.limits]
            if None in answers:
                outcome = undecided(f"In {call.name}, {self.argument} is {_shown(value)}, which cannot be compared.")
                continue
            seen = f"In {call.name}, {self.argument} {self.limits[0].seen(value)}"
            if False in answers:
                return broken(f"{seen}; by the rule it {self._wanted}.", call)
            if outcome.status == "not_applicable":
                outcome = followed(f"{seen}.", call)
        if outcome is absent and (meant := name_meant(self.argument, _keys(calls))):
            return undecided(f"{absent.reason} Did you mean {meant}?")
        return outcome

    @property
    def _wanted(self) -> str:
        return " and ".join(map(str, self.limits))


@dataclass(frozen=True, kw_only=True)
class ArgumentGiven:
    tools: Tools
    argument: str

    def describe(self) -> str:
        return f"Every call to {self.tools} gives {self.argument} a value."

    def check(self, conversation: Conversation) -> Outcome:
        calls = self.tools.among(conversation.own_calls)
        if not calls:
            return never_called(conversation, self.tools)
        for call in calls:
            if not isinstance(call.step.arguments, dict):
                return undecided(f"The arguments of {call.name} are not on record as JSON.")
            if all(value in ("", [], {}) for value in _values(call, self.argument)):
                return broken(f"It called {call.name} with no {self.argument}.", call)
        return followed(f"Every call to {self.tools} has {self.argument}.", calls[0])


def _values(call: Call, argument: str) -> Iterator[Any]:
    """Every value under that key, at any depth. Null is no value."""
    stack = [call.step.arguments]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            yield from (value for key, value in item.items() if is_named(key, argument) and value is not None)
            stack += (value for key, value in item.items() if not is_named(key, argument))
        elif isinstance(item, list):
            stack += item


def _keys(calls: list[Call]) -> list[str]:
    return sorted({key for call in calls for key, _ in leaves(call.step.arguments)})


def _is_like(value: Any, pattern: str) -> bool:
    """Letter case, and a space for an underscore or a hyphen, make no difference. `*` stands for any text."""
    text = to_text(int(value) if isinstance(value, float) and value.is_integer() else value)
    plain, wanted = (one.strip().lower().replace("_", " ").replace("-", " ") for one in (text, pattern))
    return fnmatchcase(plain, wanted.replace("[", "[[]").replace("?", "[?]"))


def _shown(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 80)
