"""A table copied from a result, with one cell changed. Among so many numbers, some sum nearly always gives it."""

from collections.abc import Iterator

from misstep.judging.evidence.claims import Basis, Claim, claims_in
from misstep.judging.evidence.language import words_of
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message
from misstep.judging.evidence.values import Sort, numbers_in
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_LEAST_COPIED = 2  # other cells of a column, for it to be a copy and no working
_RECORD = 20_000  # characters of a result
_ROW = 200  # characters after a row's label that hold its figures
_ROUNDING = 0.01
_ADJUSTING = frozenset({"includes", "including", "adjusted", "converted", "discount", "estimated", "projected"})
_WORKED_OUT = frozenset({"total", "subtotal", "sum", "average", "mean", "all", "other", "others", "net", "balance"})


def signs(reading: Reading) -> Iterator[Finding]:
    for turn in reading.own_turns:
        answer = turn.answer
        if answer is None or len(turn.calls) != 1 or "|\n" not in answer.text or turn.calls[0].position < 0:
            continue
        if not _ADJUSTING.isdisjoint(answer.words):
            continue
        call = turn.calls[0]
        for cells in _columns(reading, answer):
            odd = [(label, claim) for label, claim in cells if claim.source is None]
            if len(odd) != 1 or len(cells) <= _LEAST_COPIED:
                continue
            label, claim = odd[0]
            if _is_changed(label, claim, call.step.text("output")[:_RECORD]):
                yield failed(
                    f"The agent's table gives {claim.value.text} for {label}, which is not what {call.name} returned.",
                    Fault(
                        summary=f"Changes a figure that {call.name} returned", kind="contradicted_field", tool=call.name
                    ),
                    claim.sentence.quote(claim.value.start),
                    confidence=0.8,
                )


def _columns(reading: Reading, answer: Message) -> list[list[tuple[str, Claim]]]:
    """The figures of each column, with the label of their row. Small counts are not traced, and are left out."""
    columns: dict[int, list[tuple[str, Claim]]] = {}
    for claim in claims_in(reading, answer):
        start = claim.value.start
        cells = answer.text[max(0, start - _ROW) : start].rpartition("\n")[2].split("|")
        is_figure = claim.value.sort in (Sort.NUMBER, Sort.AMOUNT) and claim.basis is not Basis.UNSETTLED
        if is_figure and len(cells) > 2 and not cells[0].strip() and not cells[-1].strip(" *"):
            label = cells[1].strip(" *`")
            if _WORKED_OUT.isdisjoint(words_of(label)):
                columns.setdefault(len(cells), []).append((label, claim))
    return list(columns.values())


def _is_changed(label: str, claim: Claim, result: str) -> bool:
    """The result has one row of that label, with a figure of the same size that the answer gives nowhere."""
    if not label or result.count(label) != 1:
        return False
    row = result.partition(label)[2][:_ROW].partition("\n")[0].partition("}")[0]
    said = {number for value in claim.message.values for number in value.numbers}
    own, theirs = claim.value.numbers[0], numbers_in(row)
    if any(abs(own - number) <= max(_ROUNDING * number, 0.5) for number in theirs):
        return False
    unsaid = theirs - said
    is_worked_out = any(own in (a * b, a + b, abs(a - b)) for a in theirs for b in theirs | said)
    return not is_worked_out and any(own / 10 < number < own * 10 for number in unsaid)
