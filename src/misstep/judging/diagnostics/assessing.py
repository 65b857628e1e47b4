"""How far each pattern was looked for, so that a score of 100 never stands for "not looked at"."""

from functools import lru_cache

from misstep.judging.diagnostics.conversation import Conversation
from misstep.judging.diagnostics.phrasing import phrase
from misstep.judging.diagnostics.report import Assessed, Assessment, Pattern
from misstep.wire.vocabulary import Result


def assess(conversation: Conversation) -> tuple[Assessment, ...]:
    graded = all(
        any(one.judge == "ungrounded_claim" and one.result in (Result.PASS, Result.FAIL) for one in turn.verdicts)
        for turn in conversation.turns
    )
    return tuple(
        _assessment(pattern, Assessed.IN_PART if graded else Assessed.NOT_ASSESSED, phrase("by_code", pattern))
        for pattern in Pattern
    )


@lru_cache(maxsize=256)
def _assessment(pattern: Pattern, assessed: Assessed, note: str) -> Assessment:
    return Assessment(pattern=pattern, assessed=assessed, note=note)
