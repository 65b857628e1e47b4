"""Words copied from a result, around another number than the result gives."""

import re
from collections.abc import Iterator

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.claims import Claim, claims_in
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.values import Sort, numbers_in, parse_number
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_BESIDE = 40  # characters on either side of a number from which its words are taken
_MOST_NUMBERS, _MOST_CALLS, _DOCUMENT = 20, 6, 50_000  # each number is sought in each result, so all are bounded
_ROUNDING = 0.1  # share by which a number may differ and still be the same one, rounded

_BEFORE = lazy_pattern(r"(?<![^\W\d])(?:[^\W\d]+ ){2,3}$")
_AFTER = lazy_pattern(r"(?: [^\W\d]+){1,2}")
_DIGITS = lazy_pattern(r"[0-9](?:[0-9.,]*[0-9])?")


def signs(reading: Reading) -> Iterator[Finding]:
    for turn in reading.own_turns:
        if turn.answer is None or not turn.calls:
            continue
        claims = [one for one in claims_in(reading, turn.answer) if one.source is None and _is_figure(one)]
        for claim in claims[:_MOST_NUMBERS]:
            if (frame := _frame(claim)) is None:
                continue
            for call in turn.calls[-_MOST_CALLS:]:
                if call.position >= 0 and (found := _original(reading, claim, frame, call)):
                    yield _finding(claim, call, found)


def _is_figure(claim: Claim) -> bool:
    return claim.value.sort in (Sort.NUMBER, Sort.AMOUNT, Sort.PERCENTAGE)


def _frame(claim: Claim) -> tuple[str, str] | None:
    """The text on either side of the digits: four words at least, so that it is a copy and no coincidence."""
    value, text = claim.value, claim.message.text
    after = _AFTER.match(text, value.end, value.end + _BESIDE)
    before = _BEFORE.search(text[max(0, value.start - _BESIDE) : value.start]) if after else None
    digits = _DIGITS.search(value.text)
    if not (before and after and digits) or (before[0] + after[0]).count(" ") < 4:
        return None
    return before[0] + value.text[: digits.start()], value.text[digits.end() :] + after[0]


def _original(reading: Reading, claim: Claim, frame: tuple[str, str], call: Call) -> str | None:
    text = call.step.text("output")[:_DOCUMENT]
    if frame[0] not in text:
        return None
    found = list(re.finditer(rf"{re.escape(frame[0])}({_DIGITS.pattern}){re.escape(frame[1])}", text))
    if len(found) != 1 or not claim.sentence.is_assertion:
        return None  # of several, the answer may give the sum
    theirs, own = parse_number(found[0][1]), claim.value.numbers
    is_rounded = any(abs(a - b) <= _ROUNDING * a for a in theirs for b in own)
    is_sourced = any(reading.sources.with_number(number, claim.message.position) for number in own)
    return None if is_rounded or is_sourced or numbers_in(claim.message.text).intersection(theirs) else found[0][0]


def _finding(claim: Claim, call: Call, original: str) -> Finding:
    return failed(
        f'The agent said {claim.value.text} where {call.name} gave "{original}".',
        Fault(summary=f"Changes a figure that {call.name} returned", kind="contradicted_field", tool=call.name),
        claim.sentence.quote(claim.value.start),
        Quote(text=original, step_id=call.step.id, field="output"),
        confidence=0.85,
    )
