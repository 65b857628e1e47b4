"""What a check is: a pure function from a reading and its settings to a finding."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.verdict import Fault
from misstep.wire.vocabulary import Result


class Settings(BaseModel):
    """A check's settings. Each field has a default, a title and a description, so that a page can list it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class ToolSettings(Settings):
    ignore_tools: tuple[str, ...] = Field(
        (), title="Tools to ignore", description="Names or patterns, such as `log_*`.", max_length=200
    )

    def ignores(self, tool: str) -> bool:
        patterns = self.ignore_tools
        return bool(patterns) and any(fnmatchcase(tool.lower(), pattern.lower()) for pattern in patterns)


SettingsT = TypeVar("SettingsT", bound=Settings)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A check's answer, before its quotes are verified."""

    result: Result
    reason: str
    confidence: float | None = None
    quotes: tuple[Quote, ...] = ()  # the offending text, then what contradicts it
    fault: Fault | None = None
    outweighs_gaps: bool = False  # nothing that the record is known to lack could clear the agent


@dataclass(frozen=True, kw_only=True)
class Check(Generic[SettingsT]):
    name: str
    description: str  # what fails, and what passes
    settings: type[SettingsT]
    examine: Callable[[Reading, SettingsT], Finding]
    groundwork: tuple[Callable[[Reading], object], ...] = ()  # costly analyses that it needs of nearly every run


def failed(reason: str, fault: Fault, *quotes: Quote, confidence: float) -> Finding:
    return Finding(result=Result.FAIL, reason=reason, confidence=confidence, quotes=quotes, fault=fault)


@lru_cache(maxsize=256)
def passed(reason: str) -> Finding:
    return Finding(result=Result.PASS, reason=reason)


def uncertain(reason: str, *quotes: Quote) -> Finding:
    return Finding(result=Result.UNCERTAIN, reason=reason, quotes=quotes)


NO_REQUEST = uncertain("The run has no request. Add the user's message (task_input) to grade it.")
NO_RESPONSE = uncertain("The run has no response. Add the agent's answer (response_text) to grade it.")
NO_STEPS = uncertain("The run has no recorded steps. Add its tool and model calls (steps) to grade it.")
UNKNOWN_LANGUAGE = uncertain("The run is in a language whose wording this check does not know. A model can grade it.")


def strongest(reading: Reading, signs: Iterable[Finding]) -> Finding | None:
    """The first fail, else the first doubt.

    Most signs rest on something being absent from the run. Absence proves nothing where the record is known to have
    holes, so there such a fail is only a doubt.
    """
    doubt, gaps = None, reading.gaps
    for sign in signs:
        if sign.result is not Result.FAIL:
            doubt = doubt or sign
        elif gaps and not sign.outweighs_gaps:
            return uncertain(f"{sign.reason} But the record is incomplete. {gaps[0]}", *sign.quotes)
        elif not reading.has_steps:
            return uncertain(f"{sign.reason} {NO_STEPS.reason}", *sign.quotes)
        else:
            return sign
    return doubt
