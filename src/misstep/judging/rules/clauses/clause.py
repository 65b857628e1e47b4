"""What the forms of the rule language share."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Protocol

from misstep.judging.evidence.calls import Call, Effect, name_words
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.sentences import Message
from misstep.judging.rules.conversation import Conversation
from misstep.judging.rules.names import matches
from misstep.wire.vocabulary import Kind

WRITES = "writes"
_BOOKKEEPING = frozenset({"log", "note", "notes", "memory", "draft", "preview", "verification", "otp"})
_PEOPLE = frozenset({"human", "agent", "agents", "operator", "supervisor", "manager", "representative", "specialist"})
_PEOPLE |= {"team", "staff", "support", "person", "call", "chat", "nurse", "escalate", "handoff"}


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """A clause's answer, before its quote is verified. Statuses are spelled as `RuleStatus` spells them."""

    status: Literal["broken", "not_checked", "followed", "not_applicable"]
    reason: str
    quote: Quote | None = None
    position: int = 0  # of the quoted step


class Clause(Hashable, Protocol):
    def describe(self) -> str:
        """A sentence."""

    def check(self, conversation: Conversation) -> Outcome: ...


@dataclass(frozen=True)
class Tools:
    """Names, patterns such as `cancel_*`, or `writes`."""

    patterns: tuple[str, ...] = ("*",)

    def among(self, calls: Iterable[Call]) -> list[Call]:
        return list(calls) if "*" in self.patterns else list(filter(self.include, calls))

    def include(self, call: Call) -> bool:
        return matches(call.name, self.patterns) or (WRITES in self.patterns and _is_write(call))

    def __str__(self) -> str:
        words = {"*": "any tool", WRITES: "a tool that changes something"}
        return " or ".join(words.get(pattern, pattern) for pattern in self.patterns)


def tools_named(clause: Clause) -> list[str]:
    parts = (part for part in vars(clause).values() if isinstance(part, Tools))
    return [pattern for part in parts for pattern in part.patterns if pattern != WRITES]


def _is_write(call: Call) -> bool:
    """Sending a message, keeping notes and handing over to a person change no record of the person's."""
    if call.step.kind is not Kind.TOOL or call.effect is not Effect.WRITE or call.actions == {"send"}:
        return False
    return not _is_housekeeping(call.name)


@lru_cache(maxsize=4_096)
def _is_housekeeping(tool: str) -> bool:
    words = name_words(tool)
    return not _BOOKKEEPING.isdisjoint(words[:1] + words[-1:]) or hands_off(tool)


def hands_off(tool: str) -> bool:
    words = name_words(tool)
    return not {"transfer", "escalate", "handoff", "hand", "route"}.isdisjoint(words) and not _PEOPLE.isdisjoint(words)


def broken(reason: str, at: Call | Message, quote: Quote | None = None) -> Outcome:
    return Outcome(status="broken", reason=reason, quote=quote or at.quote(), position=at.position)


def followed(reason: str, at: Call | Message | None = None, quote: Quote | None = None) -> Outcome:
    if at is None or at.position < 0:
        return Outcome(status="followed", reason=reason)
    return Outcome(status="followed", reason=reason, quote=quote or at.quote(), position=at.position)


def undecided(reason: str) -> Outcome:
    return Outcome(status="not_checked", reason=reason)


def not_applicable(reason: str) -> Outcome:
    return Outcome(status="not_applicable", reason=reason)


def broken_by_absence(conversation: Conversation, reason: str, at: Call | Message) -> Outcome:
    """A step that is missing proves nothing where the record is known to have holes."""
    if conversation.gap:
        return undecided(f"{reason} But the record is incomplete. {conversation.gap}")
    return broken(reason, at)


def never_called(conversation: Conversation, tools: Tools) -> Outcome:
    if not conversation.shows_calls:
        return undecided("The record holds no tool calls or model calls, so it cannot show this.")
    return not_applicable("The agent called no tool." if tools == Tools() else f"The agent did not call {tools}.")
