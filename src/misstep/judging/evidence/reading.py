"""One run, read once for every check. Nothing is worked out until something asks for it."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, TypeVar

from misstep.infra.lazy import lazy
from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.language import Language, detect, language
from misstep.judging.evidence.sentences import Message
from misstep.judging.evidence.sources import Source, Sources
from misstep.runs.gaps import gaps_in_events
from misstep.runs.model import Run, Step
from misstep.wire.vocabulary import Kind

RECENT_STEPS = 80  # of earlier turns, followed step by step; older ones are only searched for values
_SAMPLE = 400  # characters from which a language is told

_T = TypeVar("_T")
_Event = TypeVar("_Event", Call, Message)


@dataclass(kw_only=True)
class Turn:
    """A message from the person, and what the agent did and said until the next one."""

    request: Message | None = None
    events: list[Message | Call] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    speech: list[Message] = field(default_factory=list)
    answer: Message | None = None  # what the agent said last, unless it went on to make a call

    @property
    def is_own(self) -> bool:
        """It belongs to this run, and not to the context."""
        last = self.events[-1] if self.events else self.request
        return last is not None and last.position >= 0


class Reading:
    """A step's *position* is its index in `run.steps`. Steps of earlier turns count back from -1."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._derived: dict[Callable[[Reading], Any], Any] = {}

    def derived(self, analysis: Callable[["Reading"], _T]) -> _T:
        """`analysis(self)`, worked out once however many checks ask."""
        if analysis not in self._derived:
            self._derived[analysis] = analysis(self)
        result: _T = self._derived[analysis]
        return result

    @lazy
    def known_language(self) -> Language | None:
        """The language of the conversation, or None if there are no cues for it. The agent's words count first."""
        steps = [*self.run.context[-RECENT_STEPS:], *self.run.steps]
        said = _sample(step for step in reversed(steps) if step.is_speech)
        asked = _sample(step for step in reversed(steps) if step.kind is Kind.USER)
        if len(said) >= _SAMPLE // 5 and (spoken := detect(said)):
            return spoken
        return detect(f"{said} {asked}")

    @lazy
    def language(self) -> Language:
        return self.known_language or language("en")

    @lazy
    def turns(self) -> list[Turn]:
        """The recent earlier turns, then the run's own."""
        return turns_of(self.run.context[-RECENT_STEPS:], self.run.steps, self.language)

    @lazy
    def own_turns(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.is_own]

    @lazy
    def calls(self) -> list[Call]:
        """The calls of `turns`."""
        return [call for turn in self.turns for call in turn.calls]

    @lazy
    def sources(self) -> Sources:
        return Sources(self.run)

    @lazy
    def gaps(self) -> list[str]:
        """Why the absence of a step proves nothing."""
        return gaps_in_events(self.run)

    @lazy
    def has_speech(self) -> bool:
        return any(step.is_speech for step in self.run.steps)

    @lazy
    def has_steps(self) -> bool:
        """The record shows how the agent worked, and not only what it was asked and what it answered."""
        return any(step.kind not in (Kind.USER, Kind.RESPONSE, Kind.AGENT, Kind.SYSTEM) for step in self.run.steps)

    def with_topic(self, topic: str, before: int) -> Source | None:
        """The source that holds a word with this stem."""
        return self.sources.index(self.language.topics_in).find(topic, before)

    def calls_before(self, position: int) -> list[Call]:
        """The calls among the `RECENT_STEPS` steps before a position, oldest first."""
        return _recent(self.calls, position)

    def speech_before(self, position: int) -> list[Message]:
        """What the agent said in the `RECENT_STEPS` steps before a position, oldest first."""
        return _recent(self._speech, position)

    def requests_before(self, position: int) -> list[Message]:
        """What the person said in the `RECENT_STEPS` steps before a position, oldest first."""
        return _recent(self.requests, position)

    @lazy
    def requests(self) -> list[Message]:
        """The person's messages in `turns`."""
        return [turn.request for turn in self.turns if turn.request]

    @lazy
    def _speech(self) -> list[Message]:
        return [message for turn in self.turns for message in turn.speech]


def turns_of(earlier: list[Step], own: list[Step], spoken: Language) -> list[Turn]:
    turns = [turn := Turn()]
    for position, step in enumerate([*earlier, *own], -len(earlier)):
        if step.is_call:
            turn.calls.append(call := Call(step, position, spoken))
            turn.events.append(call)
            turn.answer = None
        elif step.is_speech:
            turn.speech.append(message := Message(step, position, spoken))
            turn.events.append(message)
            turn.answer = message
        elif step.kind is Kind.USER:
            turns.append(turn := Turn(request=Message(step, position, spoken)))
    return turns if turns[0].events else turns[1:]


def _recent(events: list[_Event], position: int) -> list[_Event]:
    place = attrgetter("position")
    return events[bisect_left(events, position - RECENT_STEPS, key=place) : bisect_left(events, position, key=place)]


def _sample(steps: Iterator[Step]) -> str:
    text = ""
    for step in steps:
        text += step.text("output")[:_SAMPLE].partition("```")[0] + " "
        if len(text) >= _SAMPLE:
            break
    return text
