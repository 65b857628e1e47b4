"""What a command printed, and what its lines say about a goal."""

import json
import re
from functools import cache
from typing import NamedTuple

from misstep.infra.lazy import lazy, lazy_pattern
from misstep.judging.evidence.calls import Call, leaves
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.shell.tables import Goal, any_of, pattern, table
from misstep.runs.model import Field
from misstep.wire.vocabulary import Ending

_HEAD, _TAIL = 4_000, 12_000  # characters that are read: a summary comes last, and a compiler's error often first
_SUMMARIES = 200  # of one output, as from a workspace with that many packages
_LINE = 300  # characters of a line that are read
_NOTICE = 600  # characters at the start in which the agent's own harness speaks

_COLOUR = lazy_pattern(r"\x1b\[[0-9;?]*[A-Za-z]")
# Task runners and Compose put a name before each line, as in "web:test: " and "api-1  | ".
_PREFIX = lazy_pattern(r"^(?:[@\w/-]+[: ](?:test|build|lint|typecheck): |[\w-]+[-_]\d +\| |#\d+ [\d.]+ )")
_HARNESS = lazy_pattern(
    r"(?:Chunk ID|Wall time|Original token count|Output):|(?:Process exited with|Exit) code|</?\w+>|$"
)


class Line(NamedTuple):
    call: Call
    number: int
    text: str  # without colours
    printed: str

    def quote(self) -> Quote:
        """As the step holds it, which may be inside a JSON string."""
        step = self.call.step
        spellings = [self.printed, *(json.dumps(self.printed, ensure_ascii=one)[1:-1] for one in (False, True))]
        fields: tuple[Field, ...] = ("output", "error")
        found = ((one, field) for field in fields for one in spellings if one in step.text(field))
        text, field = next(found, (self.text, fields[0]))
        return Quote(text=text, step_id=step.id, field=field, start=max(step.text(field).rfind(text), 0))


class Output:
    def __init__(self, call: Call) -> None:
        self.call = call

    @lazy
    def _printed(self) -> list[str]:
        step = self.call.step
        if isinstance(step.result, dict | list):
            texts = [item for _, item in leaves(step.result) if isinstance(item, str)]
        else:
            texts = [step.text("output")]
        text = "\n".join(texts if step.text("error") in (*texts[:1], "") else [*texts, step.text("error")])
        if len(text) > _HEAD + _TAIL:
            text = text[:_HEAD].rpartition("\n")[0] + "\n" + text[-_TAIL:].partition("\n")[2]
        return [line.strip()[:_LINE] for line in text.splitlines()]

    @lazy
    def text(self) -> str:
        return "\n".join(_PREFIX.sub("", _COLOUR.sub("", line).strip()).strip() for line in self._printed)

    @property
    def is_empty(self) -> bool:
        return all(map(_HARNESS.match, self.text.split("\n")))

    def red(self, goal: Goal) -> Line | None:
        return next(filter(None, (self._last(one) for one in _red_patterns(goal))), None)

    def green(self, goal: Goal) -> Line | None:
        return self._last(_at_line_start("green", goal))

    def line(self, kind: str) -> Line | None:
        """The last line of a kind that `summaries.toml` lists under `lines`."""
        return self._last(_at_line_start("lines", kind))

    def last_line(self) -> Line | None:
        lines = reversed(list(enumerate(self.text.split("\n"))))
        return next((self._line(number, text) for number, text in lines if not _HARNESS.match(text)), None)

    def failures(self, goal: Goal) -> str:
        """Every line that tells of a failure, in lower case."""
        patterns = (*_red_patterns(goal), _at_line_start("lines", "error"))
        return "\n".join(line for line in self.text.split("\n") if any(one.match(line) for one in patterns)).lower()

    @lazy
    def counts(self) -> list[tuple[Line, int]]:
        """Each summary of a test run, with how many tests passed."""
        for one in _count_patterns():
            if found := list(one.finditer(self.text)):
                return [
                    (self._line_at(match.start()), count) for match in found[-_SUMMARIES:] for count in _passed(match)
                ]
        return []

    def _last(self, one: re.Pattern[str]) -> Line | None:
        starts = [match.start() for match in one.finditer(self.text)]
        return self._line_at(starts[-1]) if starts else None

    def _line_at(self, offset: int) -> Line:
        return self._line(self.text.count("\n", 0, offset), self.text[offset : offset + _LINE].partition("\n")[0])

    def _line(self, number: int, text: str) -> Line:
        return Line(call=self.call, number=number, text=text, printed=self._printed[number])


def notice(call: Call, kind: str) -> re.Match[str] | None:
    """What the harness says in place of a result: see `notices` in `summaries.toml`."""
    opening = call.step.text("error")[:_NOTICE] + call.step.text("output")[:_NOTICE]
    return pattern("summaries", "notices", kind).search(opening)


def was_declined(call: Call) -> bool:
    """The person, or the harness, did not let the call run."""
    if call.step.ending is not None:
        return call.step.ending in (Ending.REJECTED, Ending.SKIPPED)
    is_short = len(call.step.text("output")) <= _NOTICE
    return (is_short or call.step.error is not None) and notice(call, "declined") is not None


def is_unfinished(call: Call) -> bool:
    """It was left running, or was stopped from outside."""
    if call.step.ending is not None:
        return call.step.ending in (Ending.RUNNING, Ending.INTERRUPTED)
    return any(notice(call, kind) for kind in ("running", "still_running"))


def _passed(match: re.Match[str]) -> list[int]:
    numbers = {name: int(digits[:9]) for name, digits in match.groupdict().items() if digits}
    passed = numbers.get("passed", numbers.get("total", 0) - numbers.get("skipped", 0))
    return [passed, numbers["more"]] if "more" in numbers else [passed]


@cache
def _at_line_start(section: str, key: str) -> re.Pattern[str]:
    found = table("summaries")[section][key]
    return _anchored(found if isinstance(found, str) else any_of(found))


@cache
def _red_patterns(goal: Goal) -> list[re.Pattern[str]]:
    return [_anchored(one) for one in table("summaries")["red"][goal]]


@cache
def _count_patterns() -> list[re.Pattern[str]]:
    return [_anchored(one) for one in table("summaries")["counts"]["patterns"]]


def _anchored(text: str) -> re.Pattern[str]:
    return re.compile(f"^(?:{text})", re.M)
