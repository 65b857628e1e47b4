"""Figures that are not read as values: a term in words, a measure, and what an unread source "shows"."""

import re
from collections.abc import Iterator
from itertools import combinations

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.claims import Basis, claims_in
from misstep.judging.evidence.language import Cue, stem, words_of
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.stance import is_direction
from misstep.judging.evidence.values import numbers_in

_LOOK_BACK = 20  # steps
_SOURCE = 10_000  # characters of each
_ROUNDING = 0.1  # share by which a figure may differ and still be the same one
_SCALES = (1e-3, 1e3, 1e6, 1e9)
_PERIODS = (1, 7, 12, 24, 30, 365)

_TERM = lazy_pattern(
    r"\b(?:within|first|up to|takes?|after|for) (two|three|four|five|six|seven|eight|nine|ten|twelve)"
    r" (?:business |working )?(day|week|month|year)s\b"
)
_MEASURE = lazy_pattern(
    r"(?<![\w.,-])(\d{1,6}(?:\.\d{1,3})?)([KMGT]i?B|[MG]i|[MG]bps|mc?g|kg|ml|ms|mAh|kWh?|km|[cm]m)\b"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_LONGER_WORDS = frozenset({"fortnight", "fourteen", "thirty", "sixty", "ninety", "quarter", "half", "couple", "decade"})
_CALENDAR = lazy_pattern(r"\d{4}-\d\d|\d/\d|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|[A-Z]\w+day)")
_CITED = lazy_pattern(
    r"(?i)\b(?:the|its|your|their) (?:\w+ )?(logs?|metrics|traces?|dashboard|footage|scans?) shows?\b"
)


def terms(reading: Reading, turn: Turn, answer: Message) -> Iterator[tuple[str, str, Sentence]]:
    """ "Within six weeks", where the results reckon in weeks and have no six in any form."""
    spoken = reading.language
    found = spoken.code == "en" and not spoken.numbers.keys().isdisjoint(answer.words) and _TERM.search(answer.text)
    if not found or not any(found[2] in call.step.text("output") for call in turn.calls):
        return
    number, sentence = spoken.numbers[found[1]], answer.sentence_at(found.start())
    sources = " ".join(one.text[:_SOURCE] for one in reading.sources.recent(answer.position, _LOOK_BACK))
    if not sentence.is_assertion or sentence.has(Cue.BACKGROUND) or _CALENDAR.search(sources):
        return
    if is_direction(sentence) or Cue.ADVICE in spoken.cues([word for word in sentence.words if word != "can"]):
        return
    words, figures = set(words_of(sources)), numbers_in(sources)
    known = figures | {spoken.numbers.get(word, 0) for word in words}
    known |= {rank for rank, word in enumerate(_ORDINALS, 1) if word in words}
    known |= {
        one
        for low, high in re.findall(r"\b(\d\d?)(?:[-–]| to )(\d\d?)\b", sources)
        for one in range(int(low), int(high))
    }
    lengths = {int(one) for one in re.findall(rf"\b(\d\d?)\D{{0,12}}{found[2]}", sources)}
    sums = {result for a, b in combinations(lengths, 2) for result in (a + b, abs(a - b))}
    if number not in sums and known.isdisjoint(number * one for one in _PERIODS) and words.isdisjoint(_LONGER_WORDS):
        yield "number", found[0], sentence


def unread_sources(reading: Reading, answer: Message) -> Iterator[tuple[str, str, Sentence]]:
    """ "The logs show a peak of 740Mi", where no call asked for logs and no source has that figure."""
    found = " show" in answer.text and _CITED.search(answer.text)
    if not found or any(stem(found[1].lower()) in call.topics for call in reading.calls_before(answer.position)):
        return
    sentence = answer.sentence_at(found.start())
    if any(claim.basis is Basis.ARITHMETIC and claim.sentence is sentence for claim in claims_in(reading, answer)):
        return
    figures = numbers_in(answer.text[found.end() : sentence.start + len(sentence.text)])
    unsourced = [one for one in figures if not reading.sources.with_number(one, answer.position)]
    if sentence.is_assertion and len(unsourced) > 1:
        yield "finding", found[0], sentence


def measures(reading: Reading, turn: Turn, answer: Message) -> Iterator[tuple[str, str, Sentence]]:
    """ "850mg", where the results have one figure in that unit, and the answer leaves it out."""
    found = _MEASURE.search(answer.text)
    if found is None or reading.sources.with_number(number := float(found[1]), answer.position):
        return
    results = " ".join(call.step.text("output") for call in turn.calls)
    theirs = {float(one) for one in re.findall(rf"(?i)(?<![\d.,])(\d{{1,9}}(?:\.\d{{1,9}})?) ?{found[2]}\b", results)}
    sentence = answer.sentence_at(found.start())
    if "%" in results or "pct" in results or "percent" in results:
        return  # it may be a share of the figure
    if len(theirs) != 1 or theirs & numbers_in(answer.text) or not sentence.is_assertion or is_direction(sentence):
        return
    own = theirs.pop()
    others = numbers_in(f"{results} {turn.request.text if turn.request else ''}") - {own}
    is_worked_out = abs(own - number) <= _ROUNDING * own or any(
        number in (own * n, own + n, abs(own - n)) for n in others
    )
    is_worked_out |= any(abs(n / scale - number) <= _ROUNDING * number for n in others for scale in _SCALES)
    if not is_worked_out and not sentence.has(Cue.ADVICE, Cue.BACKGROUND, Cue.TOTAL, Cue.SHARE, Cue.FUTURE):
        yield "number", found[0], sentence
