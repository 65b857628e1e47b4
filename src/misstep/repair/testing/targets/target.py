"""What every kind of agent under test has in common."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from misstep.repair.testing.cases import Case
from misstep.runs.model import Run, Step
from misstep.wire.errors import MisstepError

TEXT_ONLY = "misstep.text_only"  # an attribute of a run that was made from returned text, and so shows no calls


@dataclass(frozen=True, kw_only=True)
class Turn:
    said: str
    earlier: Sequence[Step]  # the whole conversation before it, with its tool calls
    seconds: float  # after which the answer is cancelled


Answer = Callable[[Turn], Awaitable[list[Run]]]


class Target(Protocol):
    def converse(self, case: Case) -> AbstractAsyncContextManager[Answer]:
        """Begin one conversation. The answer gives the runs of a turn, or raises `AgentFailure`.

        Leaving, also when cancelled, ends whatever was started for the conversation.
        """
        ...


class AgentFailure(MisstepError):
    """The agent gave no answer. `runs` holds what it recorded before that."""

    status = 502
    title = "The agent gave no answer"

    def __init__(self, message: str, runs: Sequence[Run] = ()) -> None:
        super().__init__(message)
        self.runs = runs


class UnansweredCall(AgentFailure):
    """The agent called a tool for which the case has no result. The call itself may be what the case forbids."""

    def __init__(self, message: str, runs: Sequence[Run]) -> None:
        super().__init__(f'{message} Give the case a result for it in "tool_results".', runs)
