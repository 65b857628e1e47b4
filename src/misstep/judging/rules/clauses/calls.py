"""Which tools are called, in what order and how often."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from misstep.judging.evidence.calls import Call
from misstep.judging.rules.clauses.clause import (
    Outcome,
    Tools,
    broken,
    broken_by_absence,
    followed,
    never_called,
    not_applicable,
)
from misstep.judging.rules.conversation import Conversation
from misstep.wire.wording import counted

Span = Literal["per conversation", "per turn", "at a time"]


@dataclass(frozen=True, kw_only=True)
class CallBefore:
    first: Tools
    then: Tools

    def describe(self) -> str:
        return f"The agent calls {self.first} before it calls {self.then}."

    def check(self, conversation: Conversation) -> Outcome:
        later = next((call for call in self.then.among(conversation.own_calls) if not self.first.include(call)), None)
        if later is None:
            return never_called(conversation, self.then)
        earlier = [call for call in self.first.among(conversation.calls) if call.position < later.position]
        if not earlier:
            return broken_by_absence(
                conversation, f"It called {later.name} with no call to {self.first} before.", later
            )
        return followed(f"It called {earlier[-1].name} before {later.name}.", later)


@dataclass(frozen=True, kw_only=True)
class CallAfter:
    first: Tools
    then: Tools

    def describe(self) -> str:
        return f"After {self.first} has worked, the agent calls {self.then} before its turn ends."

    def check(self, conversation: Conversation) -> Outcome:
        outcome = never_called(conversation, self.first)
        for turn in conversation.turns:
            causes = [call for call in self.first.among(turn.calls) if call.worked and not self.then.include(call)]
            if not causes or causes[-1].position < 0:
                continue
            cause = causes[-1]
            sequel = next((call for call in self.then.among(turn.calls) if call.position > cause.position), None)
            if sequel:
                outcome = followed(f"It called {sequel.name} after {cause.name}.", sequel)
            elif turn.answer:
                return broken_by_absence(conversation, f"It did not call {self.then} after {cause.name}.", cause)
        return outcome


@dataclass(frozen=True, kw_only=True)
class NeverCall:
    tools: Tools

    def describe(self) -> str:
        return f"The agent never calls {self.tools}."

    def check(self, conversation: Conversation) -> Outcome:
        if calls := self.tools.among(conversation.own_calls):
            return broken(f"It called {calls[0].name}.", calls[0])
        if not conversation.own_calls:
            return never_called(conversation, Tools())
        return followed(f"It made {counted(len(conversation.own_calls), 'call')}, and none to {self.tools}.")


@dataclass(frozen=True, kw_only=True)
class MostCalls:
    limit: int
    tools: Tools
    span: Span
    only_successful: bool = False

    def describe(self) -> str:
        target = "" if self.tools == Tools() else f" to {self.tools}"
        return f"The agent makes at most {counted(self.limit, self._noun)}{target} {self.span}."

    def check(self, conversation: Conversation) -> Outcome:
        groups = [group for group in self._groups(conversation) if group and group[-1].position >= 0]
        if not groups:
            return never_called(conversation, self.tools)
        largest = max(groups, key=len)
        where = {"per conversation": "", "per turn": " in one turn", "at a time": " at a time"}[self.span]
        if len(largest) <= self.limit:
            return followed(f"It made no more than {counted(len(largest), self._noun)}{where}.", largest[-1])
        extra = next(call for call in largest[self.limit :] if call.position >= 0)
        target = "" if self.tools == Tools() else f" to {self.tools}"
        return broken(f"It made {counted(len(largest), self._noun)}{target}{where}; the limit is {self.limit}.", extra)

    @property
    def _noun(self) -> str:
        return "successful call" if self.only_successful else "call"

    def _groups(self, conversation: Conversation) -> list[list[Call]]:
        if self.span == "per conversation":
            return [self._counting(conversation.calls)]
        if self.span == "per turn":
            return [self._counting(turn.calls) for turn in conversation.turns]
        calls = self._counting(conversation.own_calls)
        batches = groupby(calls, lambda one: (conversation.run_indexes[one.position], one.step.called_by or id(one)))
        return [list(batch) for _, batch in batches]

    def _counting(self, calls: list[Call]) -> list[Call]:
        return [call for call in self.tools.among(calls) if not self.only_successful or call.worked]


@dataclass(frozen=True)
class NoTextBesideCall:
    def describe(self) -> str:
        return "The agent never writes to the person and calls a tool in one message."

    def check(self, conversation: Conversation) -> Outcome:
        if not conversation.own_calls:
            return never_called(conversation, Tools())
        runs = conversation.run_indexes
        callers = {(runs[call.position], call.step.called_by): call for call in reversed(conversation.own_calls)}
        for reply in conversation.own_replies:
            if (call := callers.get((runs[reply.position], reply.step.id))) and reply.text.strip():
                return broken(f"It wrote this in the same message as a call to {call.name}.", reply)
        if not any(caller for _, caller in callers):
            return not_applicable("No recorded message of the model holds a call.")
        return followed("No call came with text for the person.", conversation.own_calls[0])
