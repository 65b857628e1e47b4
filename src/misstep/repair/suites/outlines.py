"""What is kept beside a case or a test run, so that a list need not load their contents."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Self

from pydantic import Field

from misstep.repair.replay.starting import REQUEST_CHARACTERS
from misstep.repair.testing.cases import Case
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten


class CaseKind(StrEnum):
    SCRIPTED = "scripted"
    PERSONA = "persona"
    RECORDED = "recorded"  # a finished conversation, which is put to no agent


class CaseOutline(Shape):
    key: str = Field(description="It stays the same through edits, and ties the case's results together.")
    name: str
    kind: CaseKind
    request: str = Field(description="The start of its first turn, or of its persona's goal.")
    tags: list[str]
    rule: str | None = Field(description="The rule that it pushes against.")
    expects: list[str] = Field(description="Its expectations, in words.")

    @classmethod
    def of(cls, case: Case) -> Self:
        recorded = case.recorded_run()
        first = recorded.request if recorded else [*case.turns, case.goal][0]
        return cls(
            key=case.identity,
            name=case.name,
            kind=CaseKind.RECORDED if recorded else CaseKind.PERSONA if case.goal else CaseKind.SCRIPTED,
            request=shorten(first or "", REQUEST_CHARACTERS),
            tags=case.tags,
            rule=case.rule,
            expects=[shorten(words, REQUEST_CHARACTERS) for words in _expectations(case)],
        )


class CaseLabel(Shape):
    """Which case an attempt was at."""

    key: str
    name: str
    fingerprint: str
    tags: list[str]
    rule: str | None


class Progress(StrEnum):
    """A test run's status. One that has ended has the status of its result."""

    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    UNCHECKED = "unchecked"
    CANCELLED = "cancelled"


class PinnedJudge(Shape):
    id: int
    name: str
    version: int
    every_case: bool = Field(description="Otherwise it grades only the cases whose recorded run it failed.")


class Reach(Shape):
    """How many cases a rule was followed in, broken in, or left undecided in."""

    followed: int = 0
    broken: int = 0
    undecided: int = 0


def _expectations(case: Case) -> Iterator[str]:
    yield from filter(None, [case.expected])
    yield from (f'says "{phrase}"' for phrase in case.says)
    yield from (f'never says "{phrase}"' for phrase in case.never_says)
    yield from (f"calls {call}" for call in case.calls)
    yield from (f"never calls {call}" for call in case.never_calls)
    if case.outcome:
        yield f"reports {case.outcome}"
