"""The runs of a conversation as one timeline, in the terms that bindings speak of."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.language import Language
from misstep.judging.evidence.lazy import lazy
from misstep.judging.evidence.reading import RECENT_STEPS, Reading
from misstep.judging.evidence.sentences import Message
from misstep.runs.model import Step
from misstep.wire.vocabulary import Kind


@dataclass(kw_only=True)
class Exchange:
    """A message from the person, and what the agent did and said until the next one."""

    request: Message | None = None
    calls: list[Call] = field(default_factory=list)
    replies: list[Message] = field(default_factory=list)

    @property
    def answer(self) -> Message | None:
        """What the agent said last, unless it went on to make a call."""
        if self.replies and not (self.calls and self.calls[-1].position > self.replies[-1].position):
            return self.replies[-1]
        return None


class Conversation:
    """A step's position counts from 0 through all the runs. Earlier turns are negative, and can break no rule."""

    def __init__(self, first: Reading, run_index: int) -> None:
        self.language: Language = first.language
        self.has_known_language = first.known_language is not None
        self.earlier = first.run.context
        self._first = first
        self.steps: list[Step] = []
        self.run_indexes: list[int] = []  # of each step
        self.gap: str | None = None  # why the absence of a step proves nothing
        self.shows_calls = False  # the record holds more than requests and answers
        self.add(first, run_index)

    def add(self, reading: Reading, run_index: int) -> None:
        run = reading.run
        self.steps += run.steps
        self.run_indexes += [run_index] * len(run.steps)
        self.gap = self.gap or next(iter(reading.gaps), None)
        self.shows_calls = self.shows_calls or reading.has_steps

    @lazy
    def exchanges(self) -> list[Exchange]:
        if len(self.steps) == len(self._first.run.steps) and len(self.earlier) <= RECENT_STEPS:
            turns = self._first.turns  # already read by the checks
            return [Exchange(request=turn.request, calls=turn.calls, replies=turn.speech) for turn in turns]
        exchanges = [Exchange()]
        for position, step in enumerate([*self.earlier, *self.steps], -len(self.earlier)):
            if step.kind is Kind.USER:
                exchanges.append(Exchange(request=Message(step, position, self.language)))
            elif step.is_call:
                exchanges[-1].calls.append(Call(step, position, self.language))
            elif step.is_speech:
                exchanges[-1].replies.append(Message(step, position, self.language))
        return exchanges

    @lazy
    def calls(self) -> list[Call]:
        return [call for exchange in self.exchanges for call in exchange.calls]

    def calls_before(self, position: int, most: int) -> list[Call]:
        end = bisect_left(self.calls, position, key=attrgetter("position"))
        return self.calls[max(0, end - most) : end]

    @lazy
    def own_calls(self) -> list[Call]:
        return [call for call in self.calls if call.position >= 0]

    @lazy
    def replies(self) -> list[Message]:
        return [reply for exchange in self.exchanges for reply in exchange.replies]

    @lazy
    def own_replies(self) -> list[Message]:
        return [reply for reply in self.replies if reply.position >= 0]


def conversations_of(readings: Sequence[Reading]) -> Iterator[Conversation]:
    """One timeline, unless a run knows of earlier turns that the runs before it lack: that run starts another."""
    current: Conversation | None = None
    for index, reading in enumerate(readings):
        if current and len(reading.run.context) <= len(current.earlier) + len(current.steps):
            current.add(reading, index)
            continue
        if current:
            yield current
        current = Conversation(reading, index)
    if current:
        yield current
