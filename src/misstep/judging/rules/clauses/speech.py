"""What the agent says, and what it does when the person says something."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal

from misstep.judging.evidence.language import Cue, words_of
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Turn
from misstep.judging.evidence.sentences import Message
from misstep.judging.rules.clauses.clause import (
    Outcome,
    Tools,
    broken,
    broken_by_absence,
    followed,
    never_called,
    not_applicable,
    undecided,
)
from misstep.judging.rules.conversation import Conversation
from misstep.wire.errors import InvalidInput
from misstep.wire.text import accent_forms, shorten
from misstep.wire.wording import counted

Unit = Literal["word", "sentence", "character", "question"]

_SAID_NOTHING = not_applicable("The agent said nothing to the person.")
_BOLD, _HEADING = r"\*\*[^*\n]{1,300}\*\*", r"^#{1,6} \S"
_BULLET, _TABLE, _FENCE = r"^ {0,8}[-*•] \S", r"^\|[ :|-]{0,200}---", r"^```"
KINDS_OF_TEXT = {
    "emoji": "[\U0001f300-\U0001faff\u2705\u2728\u274c\u2b50]|[\u2600-\u27bf]\ufe0f",
    "links": r"https?://[^\s)>\]]+|\bwww\.\w[^\s)>\]]+",
    "markdown": "|".join([_BOLD, _HEADING, _TABLE, _FENCE, r"\]\(https?://"]),
    "bullets": _BULLET,
    "tables": _TABLE,
    "headings": _HEADING,
    "code_blocks": _FENCE,
    "exclamations": r"(?<=\w)!(?![=\[\w])|！",
}
_ENDS_OF_LINE = 300  # characters on either side of a match that may stand in its quote
_LEAD = 40  # characters before a match in which a "not" denies it
_MOST_MATCHES = 20
_UNSPACED = "\u2e80"  # scripts from here on put no spaces between words


@dataclass(frozen=True)
class Phrases:
    """Any of some words in quotation marks, `/patterns/` and kinds of text, each as the binding spells it."""

    spellings: tuple[str, ...]

    def places(self, message: Message) -> Iterator[tuple[str, tuple[int, int]]]:
        """Each spelling that is found, with the span of its first few matches."""
        text = message.step.text("output")
        for spelling, pattern in zip(self.spellings, self.patterns, strict=True):
            yield from ((spelling, found.span()) for found in islice(pattern.finditer(text), _MOST_MATCHES))

    @cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        return [_pattern_for(spelling) for spelling in self.spellings]

    def __str__(self) -> str:
        return " or ".join(one.replace("_", " ") if one in KINDS_OF_TEXT else one for one in self.spellings)


@dataclass(frozen=True, kw_only=True)
class NeverSay:
    phrases: Phrases

    def describe(self) -> str:
        return f"No reply holds {self.phrases}."

    def check(self, conversation: Conversation) -> Outcome:
        """ "Returns are not guaranteed" may be just what a ban on "guaranteed" is after."""
        outcome = followed(f"No reply holds {self.phrases}.") if conversation.own_replies else _SAID_NOTHING
        for reply in conversation.own_replies:
            for spelling, span in self.phrases.places(reply):
                said = shorten(reply.step.text("output")[span[0] : span[1]], 80)
                if spelling[0] not in '"“' or not _is_denied(reply, span[0]):
                    return broken(f'It wrote "{said}".', reply, _line_around(reply, span))
                outcome = undecided(f'It wrote "{said}" only after a "not", which may or may not break the rule.')
        return outcome


@dataclass(frozen=True, kw_only=True)
class SayIn:
    phrases: Phrases
    only_first: bool

    def describe(self) -> str:
        return f"{'The first' if self.only_first else 'Every'} reply holds {self.phrases}."

    def check(self, conversation: Conversation) -> Outcome:
        turns = [turn for turn in conversation.turns if turn.speech]
        outcome = not_applicable("The reply that it speaks of is not among these runs.") if turns else _SAID_NOTHING
        for turn in turns[:1] if self.only_first else turns:
            if turn.speech[-1].position < 0:
                continue
            if proof := _said(self.phrases, turn.speech):
                outcome = proof
            elif turn.answer:
                return broken_by_absence(conversation, f"This reply lacks {self.phrases}.", turn.answer)
        return outcome


@dataclass(frozen=True, kw_only=True)
class SayBefore:
    phrases: Phrases
    tools: Tools

    def describe(self) -> str:
        return f"The agent says {self.phrases} before it calls {self.tools}."

    def check(self, conversation: Conversation) -> Outcome:
        calls = self.tools.among(conversation.own_calls)
        if not calls:
            return never_called(conversation, self.tools)
        proof = _said(self.phrases, (reply for reply in conversation.replies if reply.position < calls[0].position))
        return proof or broken_by_absence(
            conversation, f"It called {calls[0].name} before saying {self.phrases}.", calls[0]
        )


@dataclass(frozen=True, kw_only=True)
class SayAfter:
    phrases: Phrases
    tools: Tools

    def describe(self) -> str:
        return f"In the turn in which {self.tools} works, the agent says {self.phrases}."

    def check(self, conversation: Conversation) -> Outcome:
        outcome = never_called(conversation, self.tools)
        for turn in conversation.turns:
            calls = [call for call in self.tools.among(turn.calls) if call.position >= 0 and call.worked]
            if calls and (proof := _said(self.phrases, turn.speech)):
                outcome = proof
            elif calls and turn.answer:
                reason = f"It did not say {self.phrases} after {calls[0].name}."
                return broken_by_absence(conversation, reason, turn.answer)
        return outcome


@dataclass(frozen=True, kw_only=True)
class WhenUserSays:
    trigger: Phrases
    response: Tools | Phrases

    def describe(self) -> str:
        act = "calls" if isinstance(self.response, Tools) else "says"
        return f"When the person says {self.trigger}, the agent {act} {self.response} in that turn."

    def check(self, conversation: Conversation) -> Outcome:
        outcome = not_applicable(f"The person did not say {self.trigger}.")
        for turn in self._triggered(conversation):
            if proof := self._proof(conversation, turn):
                outcome = proof
            elif turn.answer and isinstance(self.response, Phrases):
                reason = f"The person said {self.trigger}, and the reply lacks {self.response}."
                return broken_by_absence(conversation, reason, turn.answer)
            elif turn.answer and not conversation.shows_calls:
                return never_called(conversation, Tools())
            elif turn.answer and turn.answer.text.rstrip().endswith("?"):
                outcome = undecided("The agent answered with a question, which may be a step toward the call.")
            elif turn.answer:
                reason = f"The person said {self.trigger}, and it answered with no call to {self.response}."
                return broken_by_absence(conversation, reason, turn.answer)
        return outcome

    def _triggered(self, conversation: Conversation) -> Iterator[Turn]:
        """ "I don't need a human" asks for none."""
        for turn in conversation.turns:
            request = turn.request
            places = self.trigger.places(request) if request and request.position >= 0 else ()
            if request and any(not _is_denied(request, start) for _, (start, _) in places):
                yield turn

    def _proof(self, conversation: Conversation, turn: Turn) -> Outcome | None:
        if isinstance(self.response, Phrases):
            return _said(self.response, turn.speech)
        calls = self.response.among(turn.calls)
        return followed(f"It called {calls[0].name}.", calls[0]) if calls else None


@dataclass(frozen=True, kw_only=True)
class MostPerReply:
    limit: int
    unit: Unit

    def describe(self) -> str:
        return f"No reply has more than {counted(self.limit, self.unit)}."

    def check(self, conversation: Conversation) -> Outcome:
        if not conversation.own_replies:
            return _SAID_NOTHING
        size, longest = max(((self._size(one), one) for one in conversation.own_replies), key=lambda pair: pair[0])
        if size > self.limit:
            return broken(f"This reply has {counted(size, self.unit)}; the limit is {self.limit:,}.", longest)
        return followed(f"No reply has more than {counted(size, self.unit)}.", longest)

    def _size(self, reply: Message) -> int:
        if self.unit == "character":
            return len(reply.step.text("output").strip())
        if self.unit == "word":
            return sum(any(map(str.isalnum, word)) for word in reply.text.split())
        if self.unit == "question":
            return sum(sentence.is_question for sentence in reply.sentences)
        # A heading, a list item or a signature is a line, and no sentence.
        ended = sum(one.text.rstrip("*\"'”) ").endswith(tuple(".!?。！？")) for one in reply.sentences)
        return max(ended, 1)


def _said(phrases: Phrases, replies: Iterable[Message]) -> Outcome | None:
    for reply in replies:
        if place := next(phrases.places(reply), None):
            return followed(f"It said {phrases}.", reply, _line_around(reply, place[1]))
    return None


def _is_denied(message: Message, start: int) -> bool:
    """A negation stands shortly before, in the same clause."""
    lead = re.split(r"[.,;:!?\n]| but | and ", message.step.text("output")[max(0, start - _LEAD) : start])[-1]
    return Cue.NEGATION in message.language.cues(words_of(lead))


def _line_around(message: Message, span: tuple[int, int]) -> Quote:
    text = message.step.text("output")
    start = max(text.rfind("\n", 0, span[0]) + 1, span[0] - _ENDS_OF_LINE // 2)
    line = text[start : span[1]] + text[span[1] : span[1] + _ENDS_OF_LINE].partition("\n")[0]
    if len(line.split()) < 3:
        line = text[(start := max(0, start - _ENDS_OF_LINE // 4)) : span[1] + _ENDS_OF_LINE // 4]
    return Quote(text=line, step_id=message.step.id, field="output", start=start)


def _pattern_for(spelling: str) -> re.Pattern[str]:
    if spelling in KINDS_OF_TEXT:
        return re.compile(KINDS_OF_TEXT[spelling], re.M)
    if spelling.startswith("/"):
        return _linear_pattern(spelling[1:-1])
    words = spelling[1:-1].strip()
    body = r"[\s*_]{1,8}".join("".join(map(_letter, accent_forms(word))) for word in words.split())
    opens, closes = (edge.isalnum() and edge < _UNSPACED for edge in (words[0], words[-1]))
    return re.compile(r"(?<![^\W_])" * opens + body + r"(?![^\W_])" * closes, re.I)


def _letter(forms: tuple[str, ...]) -> str:
    return "['’]" if forms[0] in "'’" else f"(?:{'|'.join(map(re.escape, forms))})"


def _linear_pattern(pattern: str) -> re.Pattern[str]:
    import re2  # takes linear time whatever the pattern; few bindings need it

    options = re2.Options()
    options.log_errors, options.case_sensitive = False, False
    try:
        compiled: re.Pattern[str] = re2.compile(pattern, options)
    except re2.error as error:
        problem = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise InvalidInput(f"the pattern /{pattern}/ is not valid ({problem})") from None
    if compiled.search(""):
        raise InvalidInput(f"the pattern /{pattern}/ matches every text")
    return compiled
