"""Values of a memory entry for which a tool result of the same run gives another value."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, name_words, name_words_of
from misstep.judging.evidence.language import Language, stem, stems, words_of
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.values import Sort, Value, find_values
from misstep.runs.model import Step
from misstep.wire.vocabulary import Kind

# Every value of an entry is held against every value of a result, so both are bounded.
_MOST_CHARACTERS, _MOST_VALUES, _MOST_STEPS = 8_000, 60, 12
_LONGEST_TERM = 40  # characters; a longer string is prose, and only the values in it are compared
_LARGEST = 10**300  # JSON's whole numbers can be larger than any float
_LOCAL_DIGITS = 8  # of a phone number: they are the same with and without the country's code
_NEARBY = 120  # characters on either side of a value that may name it

_CLAUSE_END = lazy_pattern(r"[;\n]|[.!?,:]\s|\s(?:and|but|or|so)\s")
_LEAD_IN = lazy_pattern(r"(?:For|In|On|At)(?: \w+){1,3}")
_SHORT_CODE = lazy_pattern(r"(?<![\w.-])[A-Za-z][A-Za-z_-]{0,30}[0-9]{1,2}[a-z]?(?![\w-]|\.[0-9])")  # v2, eu-west-1
_UNIT = lazy_pattern(r"[ -]?(?:(?:business|working|calendar) )?([^\W\d]+)")
_DIGITS = lazy_pattern(r"[0-9](?:[0-9.,]*[0-9])?")
_SPELLED = lazy_pattern(r"\b([^\W\d]{3,9})(?=[ -](?:business |working |calendar )?(?:minute|hour|day|week|month|year))")
_ROUND_NUMBERS = {"fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "sixty": 60, "ninety": 90}
_QUANTITIES = (Sort.NUMBER, Sort.AMOUNT, Sort.PERCENTAGE)
_BOUND = lazy_pattern(r"\b(?:over|under|above|below|than|least|most|exceed\w*|up to|from) $", re.I)
_BOUNDS = stems("threshold limit max maximum min minimum")
_MEASURES = stems("second minute hour day week month year")
# Words of a field's name that say what sort of value it holds, and not of what.
_FORMAL = stems(
    "value amount current actual effective latest new max maximum limit usd eur gbp dollars euros cents pct percent "
    "percentage rate threshold min minimum number num "
    "count date time code get fetch lookup error message result data"
)
# The same, for one sort of value. An entry need not use them: "It costs $8" is a price, and "Ring ..." a phone number.
_SORT_WORDS = {
    Sort.CONTACT: stems("phone telephone tel email mail address url link contact line"),
    Sort.AMOUNT: stems("price cost fee charge"),
    Sort.NUMBER: stems("window period duration allowance weight size length"),
    Sort.TIME: stems("at hours local"),
}
_RULE_BOOKS = stems("policy rules terms config configuration settings limits fees contacts directory team department")


@dataclass(frozen=True, kw_only=True)
class Stated:
    """A value, and the words that say what it is a value of."""

    value: Value
    key: str  # the field that holds it; empty in prose
    is_field: bool  # it is the whole of that field
    label: frozenset[str]
    owner: frozenset[str] = frozenset()  # the topics of the field that holds its field
    frame: tuple[str, ...] = ()  # the other words of its clause
    unit: str | None = None  # the stem of the word after a number
    is_bound: bool = False  # a condition on each case's own value, as in "over $100"


@dataclass(frozen=True, kw_only=True)
class Contradiction:
    read: Step
    call: Call
    stale: Stated
    actual: Stated
    repeated: bool  # the agent said the entry's value, or passed it to a tool
    fit: float  # how surely the two are values of the same thing; 1 or more is likely
    is_plain: bool  # the result's field is named after the entry, so nothing else can be meant

    @property
    def correction(self) -> str:
        """The tool's value, written as the entry wrote its own."""
        stale, actual = self.stale.value, self.actual.value
        if stale.sort not in _QUANTITIES or not (digits := _DIGITS.search(stale.text)):
            return actual.text
        number = _quantity(self.stale, self.actual)
        if stale.sort is Sort.NUMBER and self.stale.is_field:
            return format(number, ".15g")
        if number == actual.numbers[0] and not self.actual.is_field and (written := _DIGITS.search(actual.text)):
            return stale.text.replace(digits[0], written[0])
        is_money = stale.sort is Sort.AMOUNT and (number % 1 or re.search(r"\.\d\d$", digits[0]))
        grouping = "," if re.search(r",\d{3}", digits[0]) else ""
        return stale.text.replace(digits[0], format(number, f"{grouping}.2f" if is_money else f"{grouping}.15g"))


def contradictions(reading: Reading) -> list[Contradiction]:
    """For each value that the run read from memory, the result that best gainsays it. The surest come first."""
    reads = [step for step in reading.run.steps if step.kind is Kind.MEMORY_READ and step.output][:_MOST_STEPS]
    calls = [call for call in reading.calls if call.step.kind is not Kind.MEMORY_WRITE][-_MOST_STEPS:] if reads else []
    if not calls:
        return []
    spoken, steps = reading.language, [*reading.run.context[-_MOST_VALUES:], *reading.run.steps]
    supplied = _values_in([step.text("output") for step in steps if step.kind is Kind.USER], spoken)
    said = [step.text("output") for step in reading.run.steps if step.is_speech]
    used = "\n".join([*said[-_MOST_STEPS:], *(call.step.text("input") for call in calls)])[:_MOST_CHARACTERS]
    results = [(call, one) for call in calls for one in _reported(call, supplied, spoken)]
    found = [
        best
        for read in reads
        for stale in stated_in(read.result, spoken)
        if (best := _best_against(read, stale, results, holds(used, stale.value, spoken), spoken))
    ]
    return _one_for_each_result(sorted(found, key=lambda one: (not one.repeated, -one.fit)))


def stated_in(data: object, spoken: Language) -> list[Stated]:
    """The values of a text or of decoded JSON."""
    found: list[Stated] = []
    stack: list[tuple[str, str, object]] = [("", "", data)]
    while stack and len(found) < _MOST_VALUES:
        owner, key, item = stack.pop()
        if isinstance(item, dict):
            stack.extend((key, name, inner) for name, inner in reversed(item.items()))
        elif isinstance(item, list):
            stack.extend((owner, key, inner) for inner in reversed(item))
        elif isinstance(item, str | int | float) and not isinstance(item, bool):
            topics = frozenset(spoken.topics(name_words(owner)))
            found += (replace(one, owner=topics) for one in _in_leaf(key, item, spoken))
    return found[:_MOST_VALUES]


def gives_rules(call: Call) -> bool:
    """It fetches what holds for everyone, as an entry does, and not one case's record."""
    return not _RULE_BOOKS.isdisjoint(call.subject)


def same_value(one: Value, other: Value) -> bool:
    if one.numbers and other.numbers:
        return _family(one) == _family(other) and not set(one.numbers).isdisjoint(other.numbers)
    if _is_phone(one) and _is_phone(other):
        return _local_number(one) == _local_number(other)
    return one.text.casefold() == other.text.casefold()


def _in_leaf(key: str, item: str | float, spoken: Language) -> Iterator[Stated]:
    named = frozenset(spoken.topics(name_words(key)))
    if not isinstance(item, str):
        value = Value(sort=Sort.NUMBER, text=str(item), start=0, numbers=(float(max(-_LARGEST, min(item, _LARGEST))),))
        yield Stated(value=value, key=key, is_field=True, label=named)
        return
    text = item[:_MOST_CHARACTERS]
    values = _values_in([text], spoken)
    if not values and key and 0 < len(text) <= _LONGEST_TERM:
        values = [Value(sort=Sort.IDENTIFIER, text=text, start=0)]
    for value in values[:_MOST_VALUES]:
        unit = _UNIT.match(text, value.end) if value.sort is Sort.NUMBER else None
        frame = tuple(name_words_of(_clause(text, value)))
        words = {word for word in spoken.topics(frame) if word.isalpha()}
        yield Stated(
            value=value,
            key=key,
            is_field=bool(key) and value.text == text.strip(),
            label=named if value.text == text.strip() else named | words,
            frame=frame,
            unit=stem(unit[1].lower()) if unit and unit[1].lower() not in spoken.common else None,
            is_bound=bool(_BOUND.search(text[max(0, value.start - _LONGEST_TERM) : value.start])),
        )


def _values_in(texts: Sequence[str], spoken: Language) -> list[Value]:
    text = "\n".join(texts)[:_MOST_CHARACTERS]
    codes = [Value(sort=Sort.IDENTIFIER, text=one[0], start=one.start()) for one in _SHORT_CODE.finditer(text)]
    covered = {place for code in codes for place in range(code.start, code.end)}
    values = [value for value in find_values(text, spoken) if value.end - 1 not in covered]
    return [*codes, *values, *_spelled_in(text, spoken)]


def _spelled_in(text: str, spoken: Language) -> Iterator[Value]:
    """Lengths of time in words, as in "seven days"."""
    for found in _SPELLED.finditer(text):
        number = spoken.numbers.get(found[1].lower()) or _ROUND_NUMBERS.get(found[1].lower())
        if number and text[found.start() - 1 : found.start()] != "-":  # "twenty-one" is not one
            yield Value(sort=Sort.NUMBER, text=found[1], start=found.start(), numbers=(float(number),))


def _clause(text: str, value: Value) -> str:
    """A clause that is only the value, as after a colon, is named by the one before it. So is one after a lead-in."""
    before = _CLAUSE_END.split(text[max(0, value.start - _NEARBY) : value.start])
    after = _CLAUSE_END.split(text[value.end : value.end + _NEARBY])[0]
    is_whole = before[-1].strip() and not (len(before) > 1 and _LEAD_IN.fullmatch(before[-2]))
    return " ".join([*before[-1 if is_whole else -2 :], after])


def _reported(call: Call, supplied: Sequence[Value], spoken: Language) -> list[Stated]:
    """A value that the person or the call's own arguments supplied is only an echo."""
    echoes = [*supplied[:_MOST_VALUES], *(one.value for one in stated_in(call.step.arguments, spoken))]
    stated = stated_in([call.step.result, call.step.error], spoken)
    return [one for one in stated if not any(same_value(one.value, echo) for echo in echoes)]


def holds(text: str, value: Value, spoken: Language) -> bool:
    if not value.numbers and not _is_phone(value):
        return value.text.casefold() in text.casefold()
    return any(same_value(value, other) for other in (*find_values(text, spoken), *_spelled_in(text, spoken)))


def _best_against(
    read: Step, stale: Stated, results: Sequence[tuple[Call, Stated]], repeated: bool, spoken: Language
) -> Contradiction | None:
    """None if the result that fits best agrees with the entry."""
    entry = frozenset(spoken.topics(name_words(read.name)))
    fits = [(_fit(stale, actual, entry, call, spoken), call, actual) for call, actual in results]
    if stale.value.sort is Sort.IDENTIFIER:  # an error that names it has refused it
        fits = [(fit, call, actual) for fit, call, actual in fits if call.worked or not _agree(stale, actual)]
    fit, call, actual = max(fits, key=lambda one: (one[0], _agree(stale, one[2])), default=(0, None, None))
    if not (fit and call and actual) or _agree(stale, actual):
        return None
    return Contradiction(
        read=read,
        call=call,
        stale=stale,
        actual=actual,
        repeated=repeated,
        fit=fit,
        is_plain=_is_plain(stale, actual, entry, call, spoken),
    )


def _one_for_each_result(found: Sequence[Contradiction]) -> list[Contradiction]:
    """A result's value corrects one value, though several entries may hold that one."""
    first: dict[int, Contradiction] = {}
    for one in sorted(found, key=lambda one: -one.fit - one.repeated):
        first.setdefault(id(one.actual), one)
    return [one for one in found if same_value(one.stale.value, first[id(one.actual)].stale.value)]


def _fit(stale: Stated, actual: Stated, entry: frozenset[str], call: Call, spoken: Language) -> float:
    if not _comparable(stale, actual):
        return 0
    about, own = stale.label | entry, actual.label - _FORMAL
    shared = len(own & stale.label) + len(own & entry - stale.label) * 0.75
    coverage = len(own & about) / len(own) if own else 0
    tool = 0.5 * bool((spoken.topics(name_words(call.name)) - _FORMAL) & about)
    same_sort = stale.value.sort is actual.value.sort and stale.value.sort is not Sort.NUMBER
    alike = 0.5 * same_sort + (stale.value.sort is Sort.IDENTIFIER and _shape(stale.value) == _shape(actual.value))
    alike += _is_restated(stale, actual) + 0.25 * any(word in stale.frame for word in name_words(actual.key)[:1])
    same_field = 2 * bool(stale.key and name_words(stale.key) == name_words(actual.key))
    return min(shared, 3) * (0.5 + coverage) + tool + alike + same_field


def _comparable(stale: Stated, actual: Stated) -> bool:
    one, other = stale.value, actual.value
    if _family(one) != _family(other):
        return False
    if one.sort in _QUANTITIES:
        measures = [_measures(stale), _measures(actual)]
        if all(measures) and measures[0].isdisjoint(measures[1]):
            return False
        sorts = {one.sort, other.sort}
        return len(sorts) == 1 or (Sort.NUMBER in sorts and not any(measures) and not (stale.unit or actual.unit))
    if one.sort is Sort.CONTACT:
        return (_is_phone(one), "@" in one.text) == (_is_phone(other), "@" in other.text)
    if one.sort is Sort.IDENTIFIER and not (_has_digit(one) and _has_digit(other)):
        return stale.is_field and actual.is_field and name_words(stale.key) == name_words(actual.key)
    return True


def _is_plain(stale: Stated, actual: Stated, entry: frozenset[str], call: Call, spoken: Language) -> bool:
    """Each word of the field's name is one of the entry's, and the field or its tool bears the entry's name."""
    own, tool = actual.label - _FORMAL, spoken.topics(name_words(call.name)) - _FORMAL
    field = {stem(word) for word in name_words(actual.key)} - _FORMAL
    if not actual.is_field:
        is_alike = len(own & (stale.label | entry)) >= max(2 if gives_rules(call) else 3, len(own) * 0.65)
        return (is_alike or _is_restated(stale, actual)) and stale.unit == actual.unit
    known = stale.label | entry | {stem(word) for word in words_of(stale.key)} | {stale.unit}
    if _is_the_rule(stale, actual, field, known, call):
        return True
    if len(own - _MEASURES) < 2 and not _is_same_quantity(stale, actual):
        return False
    if not own - _MEASURES and not gives_rules(call) and _BOUNDS.isdisjoint(map(stem, name_words(actual.key))):
        return False  # a bare `amount` is one case's
    named = (own - _MEASURES or tool) & (entry | (stale.label if stale.is_field else frozenset()))
    return field <= known and bool(named or len(own & stale.label - _MEASURES) >= 2)


def _is_restated(stale: Stated, actual: Stated) -> bool:
    """The same sentence, or one with the same subject, around another value."""
    if actual.is_field or not actual.label:
        return False
    return (len(stale.frame) > 1 and stale.frame == actual.frame) or (
        len(stale.label) > 1 and stale.label == actual.label
    )


def _is_the_rule(stale: Stated, actual: Stated, field: set[str], known: frozenset[str | None], call: Call) -> bool:
    """The field's name says little more than what sort of value it holds, and its setting says of what."""
    own = field - _SORT_WORDS.get(stale.value.sort, frozenset())
    if not own <= known or not actual.owner - _FORMAL - _RULE_BOOKS <= known:
        return False
    words = {stem(word) for word in name_words(actual.key)}
    if stale.unit and stale.unit in words and not words.isdisjoint(_BOUNDS):
        return True  # `max_weight_kg` is a rule, and `weight_kg` one bag's
    asked_for = call.language.topics(name_words_of(" ".join(call.argument_values)))
    named = {*own, *actual.owner, *call.subject, *asked_for} - _FORMAL - _RULE_BOOKS - _MEASURES
    if stale.value.sort in _QUANTITIES:
        return not named.isdisjoint(known) and gives_rules(call) and _is_same_quantity(stale, actual)
    if not own and not gives_rules(call):
        return False  # a bare `time` is one appointment's, and a bare `phone` one customer's
    return stale.value.sort in _SORT_WORDS and not named.isdisjoint(stale.label - _SORT_WORDS[stale.value.sort])


def _is_same_quantity(stale: Stated, actual: Stated) -> bool:
    """For a field of one word: `refund: 54` is neither the "5 days" that a refund takes nor a bound "over $100"."""
    words = {stem(word) for word in name_words(actual.key)}
    if stale.unit:
        return stale.unit in words
    return not stale.is_bound or not words.isdisjoint(_BOUNDS)


def _measures(stated: Stated) -> frozenset[str]:
    if "per" in name_words(stated.key) and stated.is_field:
        return frozenset()  # `price_per_day` is no number of days
    return (stated.label if stated.is_field else frozenset({stated.unit or ""})) & _MEASURES


def _quantity(stale: Stated, actual: Stated) -> float:
    """The tool's number in the entry's unit."""
    number = actual.value.numbers[0]
    if stale.value.sort is Sort.AMOUNT and "cents" in name_words(actual.key):
        return number / 100
    is_share = stale.value.sort is Sort.PERCENTAGE and actual.value.sort is Sort.NUMBER and 0 < number < 1
    return round(number * 100, 6) if is_share and stale.value.numbers[0] >= 1 else number


def _agree(stale: Stated, actual: Stated) -> bool:
    if stale.value.sort in _QUANTITIES and actual.value.sort in _QUANTITIES:
        return not {_quantity(stale, actual), *actual.value.numbers}.isdisjoint(stale.value.numbers)
    return same_value(stale.value, actual.value)


def _family(value: Value) -> Sort:
    return Sort.NUMBER if value.sort in _QUANTITIES else value.sort


def _is_phone(value: Value) -> bool:
    return value.sort is Sort.CONTACT and value.text[-1].isdigit() and not any(map(str.isalpha, value.text))


def _local_number(phone: Value) -> str:
    return re.sub(r"\D", "", phone.text)[-_LOCAL_DIGITS:]


def _has_digit(value: Value) -> bool:
    return any(map(str.isdigit, value.text))


def _shape(value: Value) -> str:
    return re.sub(r"[0-9]+", "0", re.sub(r"[a-z]+", "a", value.text))
