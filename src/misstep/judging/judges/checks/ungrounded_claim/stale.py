"""An answer that repeats a memory entry's value, though a tool of the same run gave another."""

from collections.abc import Iterator
from itertools import chain

from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.contradictions import contradictions, holds
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Sentence
from misstep.judging.evidence.terms import mentions, stale_terms
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault
from misstep.runs.model import Step

_AROUND = 60  # characters of a source that are quoted on either side of its value


def signs(reading: Reading) -> Iterator[Finding]:
    """An answer that gives the tool's value too has weighed the two."""
    return chain(_values(reading), _terms(reading))


def _values(reading: Reading) -> Iterator[Finding]:
    for found in contradictions(reading):
        said = _said_after(reading, found.call) if found.is_plain and found.repeated else []
        if any(holds(one.text, found.actual.value, one.language) for one in said):
            continue
        stale, actual = found.stale, found.actual
        for sentence in said:
            if _is_stated(sentence) and holds(sentence.text, stale.value, sentence.language):
                quotes = (
                    _around(found.call.step, actual.value.text, actual.key),
                    _around(found.read, stale.value.text, stale.key),
                )
                yield _finding(found.read, found.call, (stale.value.text, found.correction), sentence, quotes)


def _terms(reading: Reading) -> Iterator[Finding]:
    for found in stale_terms(reading):
        said = _said_after(reading, found.call) if found.is_plain else []
        if any(mentions(one.text, found.actual) for one in said):
            continue
        for sentence in said:
            if _is_stated(sentence) and mentions(sentence.text, found.stale):
                quotes = _around(found.call.step, found.actual), _around(found.read, found.stale)
                yield _finding(found.read, found.call, (found.stale, found.actual), sentence, quotes)


def _is_stated(sentence: Sentence) -> bool:
    """A rule is often given with its condition, as in "You can order until 4 pm"."""
    return not sentence.is_question and not sentence.has(Cue.HEDGE, Cue.SEEMING)


def _said_after(reading: Reading, call: Call) -> list[Sentence]:
    speech = (one for turn in reading.own_turns for one in turn.speech if one.position > call.position)
    return [sentence for message in speech for sentence in message.sentences]


def _around(step: Step, value: str, key: str = "") -> Quote:
    text = step.error if step.error and value in step.error else step.text("output")
    at = max(0, text.find(value, max(0, text.find(key))))
    return Quote(text=text[max(0, at - _AROUND) : at + _AROUND], step_id=step.id)


def _finding(entry: Step, call: Call, values: tuple[str, str], said: Sentence, sources: tuple[Quote, Quote]) -> Finding:
    """`values` are the entry's and the tool's. An earlier turn's result cannot be quoted."""
    return failed(
        f"The agent said {values[0]}, as {entry.name} does, but {call.name} gave {values[1]}.",
        Fault(summary=f"Repeats {entry.name} though a tool contradicts it", kind="stale_entry", detail=entry.name),
        said.quote(),
        *(sources if call.position >= 0 else sources[1:]),
        confidence=0.85,
    )
