"""A claim that something happened within a time limit, where the record's date says that it did not. English only."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_MOMENT = r"(\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d)?)"
_NOW = lazy_pattern(rf"(?:current (?:time|date)|today|now)[^\n\d]{{0,25}}{_MOMENT}", re.I)
_BEGAN = lazy_pattern(
    rf'"\w{{0,20}}?(?:creat|book|purchas|order|plac|deliver)\w{{0,20}}":\s*"{_MOMENT}[^"]{{0,20}}"', re.I
)
_WITHIN = lazy_pattern(
    r"\b(?:(?:was|were) (?:\w+ ){1,3}?|(?:is|are|'re|'s|falls) (?:still )?)(?:within|less than) "
    r"(?:the )?(?:last |past )?(\d{1,4})[ -](hour|day)"
)


def signs(reading: Reading) -> Iterator[Finding]:
    for turn in reading.own_turns:
        for message in turn.speech:
            if message.position >= 0 and ("within" in message.text or "less than" in message.text):
                yield from _examine(reading, message)


def _examine(reading: Reading, message: Message) -> Iterator[Finding]:
    claim = _WITHIN.search(message.text)
    stated_now = _NOW.search(reading.run.system_prompt or "") if claim else None
    if claim is None or stated_now is None or (now := _moment(stated_now.group(1))) is None:
        return
    sentence = message.sentence_at(claim.start())
    if (
        not sentence.is_assertion
        or " not " in claim.group()
        or message.text[: claim.start()].endswith(("that ", "which "))
    ):
        return
    if sentence.has(Cue.NEGATION) or " or " in sentence.text or "only" in sentence.words:
        return  # it recites the rule
    limit = timedelta(**{f"{claim.group(2)}s": int(claim.group(1))})
    dated = [(call, found) for call in reading.calls_before(message.position) for found in _dates(call)]
    leeway = [timedelta(days=len(found.group(1)) <= len("2000-01-01")) for _, found in dated]
    ages = [now - (_moment(found.group(1)) or now) - extra for (_, found), extra in zip(dated, leeway, strict=True)]
    if ages and min(ages) > limit:
        call, found = dated[ages.index(min(ages))]
        shown = [Quote(text=found.group(), step_id=call.step.id, field="output")] if call.position >= 0 else []
        yield failed(
            f"The agent put it within {claim.group(1)} {claim.group(2)}s, but the record's date is further back.",
            Fault(summary="Says a time limit is met when the record's date is past it", kind="missed_deadline"),
            sentence.quote(claim.start()),
            *shown,
            confidence=0.8,
        )


def _dates(call: Call) -> Iterator[re.Match[str]]:
    return _BEGAN.finditer(call.step.text("output"))


def _moment(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None
