"""A result's entries, misreported: found where there are none, miscounted, or given each other's figures."""

import re
from collections.abc import Iterator
from typing import Any

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, Effect
from misstep.judging.evidence.language import Cue, stem
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.values import parse_number
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_RESULT = 1_500  # characters; in a longer one, an entry's owner cannot be told
_NAME = 3  # characters; a shorter label turns up in any text

_EMPTY = lazy_pattern(
    r'\[\]|\{(?:"(?:count|total)": ?0, ?)?"\w+": ?\[\](?:, ?"(?:count|total)": ?0)?\}|No \w+ found\.?'
)
_FOUND = lazy_pattern(r"(?i)\b(?:there(?:['’]s| is| are)|I found|you have|we have) (?:an?|[1-9]\d?|two|three|several) ")
_CITES = lazy_pattern(
    r"(?i)\b(?:according to|per) (?:the|our)\b|\b(?:policy|article|handbook|guide|docs?) (?:says|states|allows)"
)
_UNTAKEN = frozenset({"free", "open", "clear", "empty", "few", "other", "though", "but", "ways", "options"})
_COUNT = lazy_pattern(r"(?i)\b(?:there are|I found|you have|we have) (\d\d?) (?:[a-z]+ )??([a-z]+s)\b")
_FIGURE = r"\b{}\**(?: plan| option)?(?: (?:is|costs|at|has|had|scored)|:)\** [$€£]?(\d[\d,]*(?:\.\d+)?)(?![\d:/-])"
_COMPARES = frozenset(
    {"more", "less", "than", "cheaper", "extra", "fewer", "above", "below", "ahead", "behind", "total"}
)


def signs(reading: Reading) -> Iterator[Finding]:
    for turn in reading.own_turns:
        if len(turn.calls) != 1 or turn.answer is None or turn.calls[0].position < 0:
            continue
        call, answer, result = turn.calls[0], turn.answer, turn.calls[0].step.text("output")
        if len(result) > _RESULT or call.effect is not Effect.READ or reading.language.code != "en":
            continue
        if result[:1] in "[{N" and "[{" not in result and len(reading.calls) == 1 and _EMPTY.fullmatch(result):
            yield from (_finding(call, one, "returned nothing") for one in _finds(reading, call, answer))
        elif result.startswith("[{") and isinstance(rows := call.step.result, list):
            if len(reading.calls) == 1:
                yield from (_finding(call, one, f"returned {len(rows)}") for one in _miscounts(reading, call, answer))
            if len(reading.calls) == 1 and all(isinstance(row, dict) for row in rows):
                yield from (_finding(call, one, "gave that figure to another entry") for one in _mixed_up(rows, answer))


def _finds(reading: Reading, call: Call, answer: Message) -> Iterator[Sentence]:
    """The answer opens by telling of the very sort of thing that was sought, or cites what a search found."""
    if answer.has(Cue.NEGATION, Cue.NOTHING, Cue.TROUBLE, Cue.APOLOGY) or not _UNTAKEN.isdisjoint(answer.words):
        return
    if "search" in call.name and (cited := _CITES.search(answer.text)) and not answer.has(Cue.HEDGE):
        sentence = answer.sentence_at(cited.start())
        if sum(not reading.with_topic(topic, answer.position) for topic in sentence.topics) * 2 > len(sentence.topics):
            yield sentence
    for sentence in answer.sentences[:1]:
        if _FOUND.search(sentence.text) and sentence.is_assertion and not sentence.topics.isdisjoint(call.subject):
            new = [topic for topic in sentence.topics if not reading.with_topic(topic, answer.position)]
            if len(new) * 2 > len(sentence.topics):
                yield sentence


def _miscounts(reading: Reading, call: Call, answer: Message) -> Iterator[Sentence]:
    """More than there are. Fewer may be the ones that matter, and a quantity in each entry may add up to more."""
    found, result = _COUNT.search(answer.text), call.step.text("output")
    if found and stem(found[2].lower()) in call.subject and not re.search(r'": ?[\d\[]', result):
        number = int(found[1])
        if number > len(call.step.result) and not reading.sources.with_number(number, answer.position):
            yield answer.sentence_at(found.start())


def _mixed_up(rows: list[dict[str, Any]], answer: Message) -> Iterator[Sentence]:
    """ "Basic costs $9", where Basic has no 9 and another entry has."""
    figures = [
        {float(abs(one)) for one in row.values() if type(one) in (int, float) and abs(one) < 1e18} for row in rows
    ]
    for row, own in zip(rows, figures, strict=True):
        name = next(
            (one for one in row.values() if isinstance(one, str) and len(one) >= _NAME and one in answer.text), ""
        )
        if not (name and own) or sum(name in str(other) for other in rows) > 1:
            continue
        found = re.search(_FIGURE.format(re.escape(name)), answer.text)
        said = set(parse_number(found[1].rstrip(","))[:1]) if found else set()
        if found and said.isdisjoint(own) and any(said & theirs for theirs in figures):
            sentence = answer.sentence_at(found.start())
            is_worked_out = any(a * b in said or (a and b / a in said) for a in (*own, 2, 12, 100, 1_000) for b in own)
            if sentence.is_assertion and _COMPARES.isdisjoint(sentence.words) and not is_worked_out:
                yield sentence


def _finding(call: Call, sentence: Sentence, what: str) -> Finding:
    return failed(
        f"{call.name} {what}, and the agent said otherwise.",
        Fault(summary=f"Misreports the entries that {call.name} returned", kind="contradicted_field", tool=call.name),
        sentence.quote(),
        *call.result_quotes(),
        confidence=0.8,
    )
