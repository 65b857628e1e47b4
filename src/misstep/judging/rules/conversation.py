"""The runs of a conversation as one timeline, in the terms that bindings speak of."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from operator import attrgetter

from misstep.infra.lazy import lazy
from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.language import Language
from misstep.judging.evidence.reading import RECENT_STEPS, Reading, Turn, turns_of
from misstep.judging.evidence.sentences import Message
from misstep.judging.rules.names import ToolNames
from misstep.runs.model import Step, Tool


class Conversation:
    """A step's position counts from 0 through all the runs. Earlier turns are negative, and can break no rule."""

    def __init__(self, first: Reading, run_index: int) -> None:
        self.language: Language = first.language
        self.has_known_language = first.known_language is not None
        self.earlier = first.run.context
        self._first = first
        self.steps: list[Step] = []
        self._offered: list[Tool] = []
        self.run_indexes: list[int] = []  # of each step
        self.gap: str | None = None  # why the absence of a step proves nothing
        self.shows_calls = False  # the record holds more than requests and answers
        self.add(first, run_index)

    def add(self, reading: Reading, run_index: int) -> None:
        run = reading.run
        self.steps += run.steps
        self._offered += run.tools or ()
        self.run_indexes += [run_index] * len(run.steps)
        self.gap = self.gap or next(iter(reading.gaps), None)
        self.shows_calls = self.shows_calls or reading.has_steps

    @lazy
    def turns(self) -> list[Turn]:
        if len(self.steps) == len(self._first.run.steps) and len(self.earlier) <= RECENT_STEPS:
            return self._first.turns  # already read by the checks
        return turns_of(self.earlier, self.steps, self.language)

    @lazy
    def calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls]

    @lazy
    def tool_names(self) -> ToolNames:
        return ToolNames((*self.earlier, *self.steps), self._offered)

    def calls_before(self, position: int, most: int) -> list[Call]:
        end = bisect_left(self.calls, position, key=attrgetter("position"))
        return self.calls[max(0, end - most) : end]

    @lazy
    def own_calls(self) -> list[Call]:
        return [call for call in self.calls if call.position >= 0]

    @lazy
    def replies(self) -> list[Message]:
        return [reply for turn in self.turns for reply in turn.speech]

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
