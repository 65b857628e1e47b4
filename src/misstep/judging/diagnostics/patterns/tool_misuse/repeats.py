"""Calls that succeeded and were made again for nothing. Repeats that get nowhere are the check `retry_storm`'s."""

from collections import defaultdict
from collections.abc import Iterator

from misstep.judging.diagnostics.signs import Sign
from misstep.judging.evidence.calls import Call, Effect
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.reading import Turn
from misstep.judging.evidence.sentences import Passage
from misstep.wire.vocabulary import Kind

NEEDLESS_READS = 3  # of the same thing with the same result; a second may be a fair check
_RESULT_START = 300  # characters in which a result says that work is still going on


def repeats(turn: Turn) -> Iterator[Sign]:
    for calls in _streaks(turn):
        first, count = calls[0], len(calls)
        if calls[-1].position < 0 or _is_waiting(first):
            continue
        quotes = tuple(call.quote() for call in reversed(calls) if call.position >= 0)
        facts = {"tool": first.name, "count": str(count)}
        if first.effect is Effect.WRITE and not _was_asked_for(turn, count):
            yield Sign(kind="duplicate_write", confidence=0.8, quotes=quotes, facts=facts)
        elif first.effect is Effect.READ and count >= NEEDLESS_READS and len({one.step.output for one in calls}) == 1:
            yield Sign(kind="redundant_read", confidence=0.8, quotes=quotes, facts=facts)


def _streaks(turn: Turn) -> Iterator[list[Call]]:
    """Identical calls that worked, with nothing between them that could have changed the state."""
    same: dict[tuple[str, str | None], list[Call]] = defaultdict(list)
    for call in turn.calls:
        key = (call.name, call.step.input)
        if call.effect is not Effect.READ and key not in same:
            yield from (calls for calls in same.values() if calls[1:])
            same.clear()
        if call.step.kind is Kind.TOOL and call.step.output is not None and call.worked and not call.command:
            same[key].append(call)
    yield from (calls for calls in same.values() if calls[1:])


def _was_asked_for(turn: Turn, count: int) -> bool:
    request = turn.request
    if request is None:
        return True
    return str(count) in request.words or count in map(request.language.numbers.get, request.words)


def _is_waiting(call: Call) -> bool:
    return Passage(call.step.text("output")[:_RESULT_START], call.language).has(Cue.PENDING)
