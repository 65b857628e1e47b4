"""The values that the agent stated, each traced to a source or to arithmetic over sources."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import chain, groupby, islice, permutations
from operator import attrgetter

from misstep.infra.lazy import lazy, lazy_pattern
from misstep.judging.evidence.arithmetic import Operands, Target, aggregates, follows, is_plain_sum
from misstep.judging.evidence.language import Cue, Language, words_of
from misstep.judging.evidence.moments import may_be_reckoned, source_of_moment, spans
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.evidence.sources import Source, plain_words
from misstep.judging.evidence.stance import is_fact_of_the_case
from misstep.judging.evidence.values import Sort, Value, find_values, numbers_in, parse_number

_RECENT_MESSAGES = 6  # a total rests on figures given in the last few exchanges
_MOST_NUMBERS = 400  # of the nearest sources, tried in arithmetic
_MOST_DERIVATIONS = 40  # tried in one message; a longer table of computed figures is left unsettled
_SMALL = 12  # a number up to this may count things that the reader can see
_MANY_NUMBERS = 60  # a total or mean over this many sourced numbers cannot be checked by trying sums
_RECENT_SOURCES = 40  # steps back in which the operands of a sum are sought
_SOURCE_LENGTH = 10_000  # characters of each that are read for them
_FIGURES = (Sort.AMOUNT, Sort.NUMBER, Sort.PERCENTAGE)
_UNIT = 16  # characters after a number that hold its unit, as in "5 business days"
_LINKED_ID = lazy_pattern(rb"(?!(?:19|20)\d\d$)[a-z]*\d\w{2,}")  # not a year or a page
_YEARS = range(1900, 2100)

_APPROXIMATELY = lazy_pattern(
    r"(?:about|around|approx\w*\.?|nearly|almost|over|under|than|some|~|≈|unos|unas|casi|environ|près de|etwa|ca\.|rund"
    r"|knapp|cerca de|circa|ongeveer|около|约|約) ?\W{0,3}$",
    re.I,
)
_PERCENTAGE = lazy_pattern(r"(?<![\d.,])([\d.,]{1,8}) ?%")
_RATE = lazy_pattern(r"(?:rate|percent|pct|tax|vat|discount|fx|apr(?!\w)|apy|interest)\w{0,20}\W{1,4}(\d[\d.]{0,8})")
_WAITING_TIME = lazy_pattern(r" (?:business|working) days")
_COUNT = lazy_pattern(r'"(?:\w{0,20}_)?(?:qty|quantity|count|nights|days|months|guests|seats|units)":\s*(\d+)')
_NOT_A_QUANTITY = lazy_pattern(r"\d{4}-\d\d-\d\d[T\d:]*|\d\d:\d\d(?::\d\d)?|[A-Z_#]-?\d{3,}|[\"']\d{8,}")


class Basis(StrEnum):
    """Why a value may be believed."""

    SOURCE = "source"
    ARITHMETIC = "arithmetic"
    REPEATED = "repeated"  # the agent said it before, and it was judged there
    UNSETTLED = "unsettled"  # it may follow from the sources in a way that was not tried
    NONE = "none"


@dataclass(slots=True)  # made for every value of every run, and quicker without keywords
class Claim:
    value: Value
    message: Message
    turn: Turn
    basis: Basis
    source: Source | None = None

    @property
    def sentence(self) -> Sentence:
        return self.message.sentence_at(self.value.start)


def value_claims(reading: Reading) -> list[Claim]:
    """Every value in what the agent said in this run. Use through `reading.derived`."""
    tracer = _Tracer(reading)
    claims = []
    for turn in reading.turns:
        for message in filter(None, (turn.request, *turn.speech)):
            if message.position >= 0 and message is not turn.request:
                claims.extend(tracer.trace(message, turn))
            tracer.recent.appendleft(message)
    return claims


def unsupported_claims(reading: Reading) -> list[Claim]:
    """The values that were stated as fact with nothing behind them. Use through `reading.derived`."""
    return list(filter(_is_unsupported, reading.derived(value_claims)))


def claims_in(reading: Reading, message: Message) -> list[Claim]:
    """Those of `value_claims` that one message makes."""
    return reading.derived(_by_message).get(message, [])


def unsupported_in(reading: Reading, message: Message) -> list[Claim]:
    return list(filter(_is_unsupported, claims_in(reading, message)))


def is_approximate(claim: Claim) -> bool:
    start = claim.value.start
    return _APPROXIMATELY.search(claim.message.text[max(0, start - 20) : start]) is not None


def _by_message(reading: Reading) -> dict[Message, list[Claim]]:
    return {message: list(claims) for message, claims in groupby(reading.derived(value_claims), attrgetter("message"))}


def _is_unsupported(claim: Claim) -> bool:
    if claim.basis is not Basis.NONE:
        return False
    request, sentence = claim.turn.request, claim.sentence
    if request and not claim.turn.calls and request.has(Cue.COMPOSE):
        return False
    if not is_fact_of_the_case(claim.value, claim.message, request):
        return False
    if claim.value.sort is Sort.IDENTIFIER and not sentence.has(Cue.HEDGE):  # "it seems" does not excuse an id
        return not (sentence.is_question or sentence.has(Cue.ASKING)) or "#" in claim.value.text
    return sentence.is_assertion and not sentence.has(Cue.ASKING)


class _Tracer:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._sources = reading.sources
        self._found: dict[object, Source] = {}
        self._said: dict[object, Basis] = {}
        self._numbers: dict[tuple[int, object], set[float]] = {}
        self._totals: dict[int, list[float]] = {}
        self.recent: deque[Message] = deque(maxlen=_RECENT_MESSAGES)

    def trace(self, message: Message, turn: Turn) -> list[Claim]:
        claims, missing = [], []
        for value in message.values:
            if value.sort is Sort.NUMBER and _is_unremarkable(value, message):
                claims.append(Claim(value, message, turn, Basis.UNSETTLED))
            elif source := self._glance(value, message.position):
                claims.append(Claim(value, message, turn, Basis.SOURCE, source))
            else:
                claims.append(Claim(value, message, turn, Basis.NONE))
                missing.append(claims[-1])
        if missing:
            self._settle(missing, claims)
        return claims

    def _settle(self, missing: list[Claim], claims: list[Claim]) -> None:
        """Cheap explanations first: the index of all sources is only built for a value that has none."""
        for number, claim in enumerate(missing):
            if _key(claim.value) in self._said:
                claim.basis = self._said[_key(claim.value)]
            elif claim.value.sort in _FIGURES and number < _MOST_DERIVATIONS and self._is_plain_sum(claim, claims):
                claim.basis = Basis.ARITHMETIC
            elif source := self._look_up(claim.value, claim.message.position):
                claim.basis, claim.source = Basis.SOURCE, source
                self._found[_key(claim.value)] = source
        self._derive([claim for claim in missing if claim.basis is Basis.NONE], claims)
        for claim in missing:
            if claim.basis is Basis.NONE and _key(claim.value) in self._said_in_earlier_turns:
                claim.basis = Basis.REPEATED
            if claim.source is None:
                self._said[_key(claim.value)] = Basis.REPEATED if claim.basis is Basis.NONE else claim.basis

    @lazy
    def _said_in_earlier_turns(self) -> set[object]:
        speech = (step.text("output") for step in self._reading.run.context if step.is_speech)
        return {_key(value) for text in speech for value in find_values(text, self._reading.language)}

    def _glance(self, value: Value, before: int) -> Source | None:
        key = _key(value)
        source = self._found.get(key)
        if source is None:
            glance, spelling = self._sources.at_a_glance, _spelling(value)
            source = glance(spelling, before) or (glance(value.text, before) if value.text != spelling else None)
            if source:
                self._found[key] = source
        return source

    def _look_up(self, value: Value, before: int) -> Source | None:
        if value.sort in _FIGURES:
            return next(filter(None, (self._sources.with_number(number, before) for number in value.numbers)), None)
        return source_of_moment(self._reading, value, before) if value.numbers else self._find_code(value, before)

    def _find_code(self, value: Value, before: int) -> Source | None:
        """All its parts are in the sources; or its digits are, since agents add prefixes and drop leading ones."""
        words = self._sources.index(plain_words)
        parts = [part for part in plain_words(value.text) if part not in (b"http", b"https", b"www")]
        found = [words.find(part, before) for part in sorted(parts, key=len, reverse=True)]
        if found and all(found):
            return found[0]
        if joined := words.find(b"".join(parts), before):
            return joined
        if value.text.startswith("http"):  # a link to a record is built from the record's id
            codes = [words.find(part, before) for part in parts if _LINKED_ID.fullmatch(part)]
            return codes[0] if codes and all(codes) else None
        if value.sort is Sort.CONTACT and not value.text.lstrip("+(")[0].isdigit():
            return None
        digits = re.findall(r"\d+", value.text)
        if len("".join(digits)) < 3 or (len(digits) > 1 and min(map(len, digits)) < 2):
            return self._find_part(parts, before)
        found = [self._sources.with_number(float(run), before) for run in digits]
        return found[0] if all(found) else self._find_part(parts, before)

    def _find_part(self, parts: list[bytes], before: int) -> Source | None:
        """A shortened hash, or the last digits of a card."""
        return self._sources.index(_ends_in).find(max(parts, key=len, default=b""), before)

    def _derive(self, missing: list[Claim], claims: list[Claim]) -> None:
        """A total may come before its parts, so what is left is tried once more."""
        computable = [claim for claim in missing if claim.value.numbers]
        for claim in computable[_MOST_DERIVATIONS:]:
            claim.basis = Basis.UNSETTLED
        left = computable[:_MOST_DERIVATIONS]
        for _ in range(2):
            for claim in left:
                claim.basis = self._basis(claim, claims)
            count, left = len(left), [claim for claim in left if claim.basis is Basis.NONE]
            if len(left) == count:
                break

    def _is_plain_sum(self, claim: Claim, claims: list[Claim]) -> bool:
        sort = claim.value.sort
        stated = [other.numbers[0] for other in self._near(claim, claims) if other.sort is sort]
        return any(not number or is_plain_sum(Target(number=number, slack=0), stated) for number in _readings(claim))

    def _basis(self, claim: Claim, claims: list[Claim]) -> Basis:
        value = claim.value
        if value.sort in (Sort.DATE, Sort.TIME):
            return Basis.UNSETTLED if may_be_reckoned(self._reading, value, claim.sentence, claim.turn) else Basis.NONE
        if _WAITING_TIME.match(claim.message.text, value.end) and _ends_a_range(claim):
            return Basis.NONE  # nobody works out "3-5 business days"
        near = self._near(claim, claims)
        stated = [other.numbers[0] for other in near if other.sort is value.sort]
        sourced = self._sourced(claim.message.position, value.sort)
        if len(sourced) >= _MOST_NUMBERS and value.sort is not Sort.AMOUNT:
            return Basis.UNSETTLED  # nearly any number follows from so many
        if value.sort is Sort.NUMBER and not spans(self._reading, claim.message.position).isdisjoint(value.numbers):
            return Basis.ARITHMETIC
        if self._follows(claim, near, stated, sourced):
            return Basis.ARITHMETIC
        if value.sort is Sort.PERCENTAGE and _may_be_a_ratio(value, sourced):
            return Basis.UNSETTLED
        is_open_total = len(sourced) > _MANY_NUMBERS and claim.sentence.has(Cue.TOTAL) and len(stated) < 2
        return Basis.UNSETTLED if is_open_total or _is_statistic(claim, sourced) else Basis.NONE

    def _follows(self, claim: Claim, near: list[Value], stated: list[float], sourced: set[float]) -> bool:
        value, position = claim.value, claim.message.position
        counts = [other.numbers[0] for other in near if other.sort is Sort.NUMBER]
        words = chain.from_iterable(one.words for one in (claim.message, *self.recent))
        spelled = map(claim.message.language.numbers.get, words)
        rates = [other.numbers[0] for other in near if other.sort is Sort.PERCENTAGE]
        operands = Operands(
            stated=stated if value.sort is Sort.AMOUNT else [other.numbers[0] for other in near],
            counts=[*counts, *self._nights(claim, sourced), *filter(None, spelled), *self._read(_counts_in, position)],
            totals=list(islice(chain.from_iterable(self._aggregates(position)), _MOST_NUMBERS)),
            sourced=sourced,
            rates=[*rates, *self._read(_rates_in, position)],
        )
        approximate = is_approximate(claim)
        for number in _readings(claim):
            target = Target(
                number=number,
                slack=Target.slack_of(number, value.text, approximate=approximate),
                sort=value.sort,
                is_share=any(one.has(Cue.SHARE) for one in (claim.sentence, claim.turn.request) if one),
            )
            if follows(target, operands):
                return True
        return False

    def _nights(self, claim: Claim, sourced: set[float]) -> list[float]:
        """A price for a stay or a rental is a rate times a span that nobody need have stated."""
        if claim.value.sort is not Sort.AMOUNT or len(sourced) > _SMALL:
            return []
        return sorted(spans(self._reading, claim.message.position))[:_SMALL]

    def _read(self, numbers: Callable[[str], set[float]], position: int) -> Iterator[float]:
        for source in self._sources.recent(position, _RECENT_SOURCES):
            key = source.position, numbers
            if key not in self._numbers:
                self._numbers[key] = numbers(source.text[:_SOURCE_LENGTH])
            yield from self._numbers[key]

    def _near(self, claim: Claim, claims: list[Claim]) -> list[Value]:
        """The figures said just before the claim, then just after it, then in the last few messages."""
        at = bisect_left(claims, claim.value.start, key=attrgetter("value.start"))
        near = [*reversed(claims[max(0, at - _MANY_NUMBERS) : at]), *claims[at : at + _MANY_NUMBERS]]
        baseless = Basis.NONE
        values = [other.value for other in near if other.basis is not baseless]
        values += [value for message in self.recent for value in message.values[-_MANY_NUMBERS:]]
        return [value for value in values if value.sort in _FIGURES]

    def _sourced(self, position: int, sort: Sort) -> set[float]:
        """The nearest sources' numbers, without the digits of dates and identifiers; for money, without counts."""
        numbers: set[float] = set()
        for source in self._sources.recent(position, _RECENT_SOURCES):
            key = source.position, sort is Sort.AMOUNT
            if key not in self._numbers:
                text = _NOT_A_QUANTITY.sub(" ", source.text[:_SOURCE_LENGTH])
                self._numbers[key] = numbers_in(_COUNT.sub(" ", text) if sort is Sort.AMOUNT else text)
            numbers |= self._numbers[key]
            if len(numbers) >= _MOST_NUMBERS:
                break
        return numbers

    def _aggregates(self, position: int) -> Iterator[list[float]]:
        for call in reversed(self._reading.calls_before(position)):
            if call.position not in self._totals:
                self._totals[call.position] = list(aggregates(call.step.result))
            yield self._totals[call.position]


def _counts_in(text: str) -> set[float]:
    return {number for found in _COUNT.findall(text) for number in parse_number(found)[:1]}


def _rates_in(text: str) -> set[float]:
    spelled = _RATE.findall(text) + (_PERCENTAGE.findall(text) if "%" in text else [])
    return {number for found in spelled for number in parse_number(found)[:1]}


def _readings(claim: Claim) -> tuple[float, ...]:
    """In English, Japanese and Chinese "6,500" is not six and a half, which would follow from almost anything."""
    return claim.value.numbers[:1] if claim.message.language.code in ("en", "ja", "zh") else claim.value.numbers


def _ends_a_range(claim: Claim) -> bool:
    return claim.message.text.endswith(("-", "–", " to "), 0, claim.value.start)


def _may_be_a_ratio(value: Value, sourced: set[float]) -> bool:
    """Of two among many sourced numbers, or their rise or fall. Among so many, a match may be chance."""
    target = Target(number=value.numbers[0], slack=Target.slack_of(value.numbers[0], value.text, approximate=False))
    pairs = permutations(filter(None, sorted(sourced)[-_MANY_NUMBERS:]), 2)
    return target.among(share * 100 for a, b in pairs for share in (a / b, abs(a - b) / b))


def _is_statistic(claim: Claim, sourced: set[float]) -> bool:
    """A median, a growth rate or the like, which the turn's results give the figures for and do not state."""
    if len(sourced) < 2 or not claim.sentence.has(Cue.STATISTIC):
        return False
    results = (call.step.text("output")[:_SOURCE_LENGTH] for call in claim.turn.calls[-_RECENT_SOURCES:] if call.worked)
    named = claim.sentence.words
    spoken = claim.message.language
    return any(Cue.STATISTIC not in spoken.cues([w for w in words_of(text) if w in named]) for text in results)


def _is_unremarkable(value: Value, message: Message) -> bool:
    """A year, or a small count that is not a length of time."""
    if value.numbers[0] > _SMALL or not value.text.isdigit():
        return len(value.text) == len("2000") and int(value.numbers[0]) in _YEARS
    return not _is_unit_of_time(message.text[value.end : value.end + _UNIT].partition("\n")[0], message.language)


@lru_cache(maxsize=4_096)
def _is_unit_of_time(text: str, spoken: Language) -> bool:
    return Cue.TIME in spoken.cues(words_of(text)[:2])


def _key(value: Value) -> object:
    if not value.numbers:
        return value.text.lstrip("#").lower()
    return value.numbers[0] if value.sort in _FIGURES else (value.sort, value.numbers[0])


def _spelling(value: Value) -> str:
    """How a record would most likely write the value."""
    if not value.numbers:
        return value.text.lstrip("#")
    number = value.numbers[0]
    if value.sort is Sort.DATE:
        return f"-{number // 100:02.0f}-{number % 100:02.0f}"
    return f"{number // 60:02.0f}:{number % 60:02.0f}" if value.sort is Sort.TIME else repr(number).removesuffix(".0")


def _ends_in(text: str) -> set[bytes]:
    words = [word for word in set(plain_words(text)) if len(word) > 4 and not word.isalpha()]
    return {end for word in words for end in (word[-4:], word[-5:], word[-6:], word[:7], word[:8], word[:12])}
