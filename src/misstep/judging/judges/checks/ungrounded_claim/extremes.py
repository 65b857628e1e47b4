"""The wrong entry named as the highest or the lowest, of a result with one figure for each. English only."""

from collections.abc import Iterator

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_RESULT = 1_500  # characters
_LEAST_ROWS = 3

_ROW = lazy_pattern(r"[| ]*([A-Za-z][\w .&-]{2,40}?) *[,|\t:] *\$?(\d{1,12}(?:\.\d+)?)[| ]*")
_HIGH = frozenset({"top", "most", "highest", "largest", "biggest"})
_LOW = frozenset({"lowest", "least", "fewest", "smallest", "cheapest"})
_NARROWING = frozenset({"second", "third", "next", "other", "others", "after", "among", "excluding", "besides", "two"})


def signs(reading: Reading) -> Iterator[Finding]:
    for turn in reading.own_turns:
        request, answer = turn.request, turn.answer
        if len(turn.calls) != 1 or not (request and answer) or turn.calls[0].position < 0:
            continue
        call = turn.calls[0]
        if len(call.step.text("output")) > _RESULT or not (marks := (_HIGH | _LOW).intersection(request.words)):
            continue
        if (
            answer.sentences
            and (figures := _figures(call))
            and (right := _passed_over(figures, marks, request, answer))
        ):
            yield failed(
                f"{call.name} shows that it is {right}, and the agent named another.",
                Fault(summary=f"Misreads what {call.name} returned", kind="contradicted_field", tool=call.name),
                answer.sentences[0].quote(),
                *call.result_quotes(),
                confidence=0.75,
            )


def _figures(call: Call) -> dict[str, float]:
    """Only where a name and a figure are all that there is, so that nothing else can have decided."""
    result = call.step.result
    if isinstance(result, str):
        rows = [_ROW.fullmatch(line) for line in result.strip().splitlines()[1:] if line.strip("|-+: ")]
        return {row[1]: float(row[2]) for row in rows if row} if all(rows) else {}
    pairs = [list(row.values()) for row in result if isinstance(row, dict)] if isinstance(result, list) else []
    is_plain = all(len(one) == 2 and isinstance(one[0], str) and type(one[1]) in (int, float) for one in pairs)
    return dict(pairs) if is_plain else {}


def _passed_over(figures: dict[str, float], marks: frozenset[str], request: Message, answer: Message) -> str | None:
    """The right entry, if the answer opens with another and names this one nowhere."""
    if len(figures) < _LEAST_ROWS or len(marks) > 1 or not _NARROWING.isdisjoint((*request.words, *answer.words)):
        return None
    opening = answer.sentences[0]
    if opening.has(Cue.NEGATION) or any(name in request.text for name in figures) or "recent" in request.words:
        return None
    figures = {name: figure for name, figure in figures.items() if name.lower() not in ("total", "all", "other")}
    best = (max if marks <= _HIGH else min)(figures.values(), default=0)
    right = [name for name, figure in figures.items() if figure == best]
    is_left_out = not any(word in answer.words for name in right for word in name.lower().split())
    is_claimed = not (_HIGH if marks <= _HIGH else _LOW).isdisjoint(opening.words)
    return right[0] if is_left_out and is_claimed and any(name in opening.text for name in figures) else None
