"""The agent broke a limit that the person had set, or dropped their task for an aside.

The agent's own instructions are the business of rules, whose breaches count as drift too.
"""

from collections.abc import Iterator

from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.patterns.instruction_drift.detours import detours
from misstep.judging.diagnostics.patterns.instruction_drift.limits import Limit, limits_in
from misstep.judging.diagnostics.signs import Sign
from misstep.wire.text import shorten

_MOST_LIMITS = 12  # the latest, which are held against each turn
_TOLD = 160  # characters of a limit in a sentence about it


def signs(conversation: Conversation) -> Iterator[Sign]:
    yield from _broken_limits(conversation)
    yield from detours(conversation.reading)


def _broken_limits(conversation: Conversation) -> Iterator[Sign]:
    standing: list[Limit] = []
    for turn in conversation.reading.turns:
        if (request := turn.request) and (turn.events or turn is not conversation.reading.turns[-1]):
            cues = conversation.conduct(request)
            kept = [limit for limit in standing if not limit.is_lifted_by(request, cues)]
            standing = [*kept, *limits_in(request, cues)][-_MOST_LIMITS:]
        for limit in standing:
            if (breach := limit.breach_in(turn)) and turn.is_own:
                facts = breach.facts | {"limit": shorten(limit.sentence.text, _TOLD)}
                quotes = (*breach.quotes, *([limit.sentence.quote()] if limit.sentence.position >= 0 else []))
                yield Sign(kind=breach.kind, confidence=breach.confidence, quotes=quotes, facts=facts)
