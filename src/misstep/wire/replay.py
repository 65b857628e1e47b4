"""What the server and a replay receiver share: the tags of a replayed run, and how a call finds its recording.

The SDK loads this, so it needs no Pydantic.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

from misstep.wire.text import shorten, to_text

CASE_ATTRIBUTE = "misstep.case_id"
CASE_ATTRIBUTES = (CASE_ATTRIBUTE, "case_id", "replay_case_id")  # any of them ties a run to its case
PROMPT_ATTRIBUTE = "misstep.prompt_read"  # whether the agent's code took the changed system prompt
REPORT_PATH = "/eval/replay-reports"
ANY_ARGUMENTS = "(any)"  # in place of the arguments of a made-up result, which then answers any call of its tool

FREE_TEXT_WORDS = 3  # a shorter value is a name or an id, which must be the same
SHARED_WORDS = 0.5  # of the shorter of two free texts; a model never words a query or a note the same way twice
SHOWN_ARGUMENTS = 160  # characters

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,30})(?:\.\d{1,30})?")
_WORD = re.compile(r"[^\W_]+")


class Expectation(StrEnum):
    REPAIR = "repair"  # the run failed, and should now pass
    KEEP = "keep"  # it passed, and should not be disturbed


class Arm(StrEnum):
    BASELINE = "baseline"  # the agent as it is
    CHANGED = "changed"


class Ending(StrEnum):
    """How the playing of a case ended."""

    FINISHED = "finished"
    CRASHED = "crashed"
    TIMED_OUT = "timed_out"
    NO_RUN = "no_run"
    UNRECORDED_CALL = "unrecorded_call"
    NOT_PLAYED = "not_played"  # the webhook or the model could not be used


@dataclass(frozen=True, kw_only=True)
class RecordedCall:
    name: str
    arguments: Any = None
    output: Any = None
    error: str | None = None


class Recordings:
    """A case's recorded calls. The same call gets its results in their order, and then the last one again."""

    def __init__(self, calls: Iterable[RecordedCall]) -> None:
        self._calls: dict[str, list[tuple[RecordedCall, dict[str, Any]]]] = {}
        self._used: set[tuple[str, int]] = set()
        for call in calls:
            self._calls.setdefault(_folded(call.name), []).append((call, _named(call.arguments)))

    def knows(self, name: str) -> bool:
        return _folded(name) in self._calls

    def take(self, name: str, arguments: Any) -> RecordedCall | None:
        """Spelling, optional arguments and the wording of free text may differ. An id or an amount may not."""
        tool, given = _folded(name), _named(arguments)
        calls = self._calls.get(tool, [])
        places = [place for place, (_, recorded) in enumerate(calls) if recorded == given]
        places = places or [place for place, (_, recorded) in enumerate(calls) if _alike(recorded, given)]
        places = places or [place for place, (call, _) in enumerate(calls) if call.arguments == ANY_ARGUMENTS]
        if not places:
            return None
        place = next((place for place in places if (tool, place) not in self._used), places[-1])
        self._used.add((tool, place))
        return calls[place][0]


def unrecorded(name: str, arguments: Any) -> str:
    call = f"{shorten(name, SHOWN_ARGUMENTS)}({shorten(to_text(arguments or ''), SHOWN_ARGUMENTS)})"
    return f"The agent called {call}, which has no recorded result. The call was not made."


def has_arguments(given: Any, wanted: dict[str, Any]) -> bool:
    """Whether a call has at least the wanted arguments, spelt as loosely as when it looks for its recording."""
    return _holds(_named(given), {_folded(name): _plain(value) for name, value in wanted.items()})


def _holds(given: Any, wanted: Any) -> bool:
    if isinstance(given, dict) and isinstance(wanted, dict):
        return all(
            _holds(given[name], value) if name in given else value in ("null", "", [], {})
            for name, value in wanted.items()
        )
    return bool(given == wanted)


def _folded(name: str) -> str:
    return "".join(_WORD.findall(name.casefold())) or name


def _named(arguments: Any) -> dict[str, Any]:
    named = arguments if isinstance(arguments, dict) else {"": arguments}
    return {_folded(str(name)): _plain(value) for name, value in named.items() if value not in (None, "", [], {})}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return _named(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    text = " ".join(to_text(value).casefold().split()).removeprefix("#")
    return Decimal(text) if _NUMBER.fullmatch(text) else text


def _alike(recorded: dict[str, Any], given: dict[str, Any]) -> bool:
    if shared := recorded.keys() & given.keys():
        # Each side having a name that the other lacks is no optional argument, but another request.
        nested = len(shared) == min(len(recorded), len(given))
        return nested and all(_same_value(recorded[name], given[name]) for name in shared)
    return len(recorded) == len(given) == 1 and _same_value(*recorded.values(), *given.values())


def _same_value(recorded: Any, given: Any) -> bool:
    if isinstance(recorded, dict) and isinstance(given, dict):
        return recorded == given or _alike(recorded, given)
    if recorded == given or not (isinstance(recorded, str) and isinstance(given, str)):
        return bool(recorded == given)
    if min(len(recorded.split()), len(given.split())) < FREE_TEXT_WORDS:
        return False
    old, new = set(_WORD.findall(recorded)), set(_WORD.findall(given))
    same_figures = all(word.isalpha() for word in old ^ new)
    return same_figures and len(old & new) >= max(1, SHARED_WORDS * min(len(old), len(new)))
