"""Whether a number follows from known ones by the sums that agents do in their heads.

Every extra operation hides more wrong numbers. So long sums are tried only on what the conversation itself stated,
the sources' many numbers get one operation each, and percentages and division need a sign that they are in play.
"""

import math
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations
from typing import Any, NamedTuple

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import leaves
from misstep.judging.evidence.values import Sort

_SIGNED_TERMS = 10  # the nearest figures, tried in every signed combination of a few
_MOST_TERMS = 24  # tried in products and plain sums
_MOST_SUMS = 20_000  # partial sums kept while adding up a list
_MOST_COLUMNS = 8  # of a table, multiplied in pairs
_FEW_NUMBERS = 14  # with no more than this in the sources, they are as good as stated
_ROUGH = 0.06  # how far "about 50" may be from 50
_SMALL_COUNTS = (2, 3, 4)  # passengers, nights, items: often only implied by a list
_PERIODS = (7, 12, 24, 52, 365, 52 / 12)
_PAY_PERIODS = (26, 24, 260, 2_080)  # in a year: fortnights, half months, working days and working hours
_MONTH_LENGTHS = (28, 30, 31)
_PRECISE = 1_000  # a figure this many times its rounding error is unlikely to match by chance, so more is tried on it
_MOST_ROWS = 2_000  # of a table in plain text
_SCALES = (100, 1_000, 1e6, 1e9)
_UNITS = (1_024, 1_024**2, 1_024**3, 60, 3_600, 8, 1.609344, 2.20462, 2.54, 3.28084, 3.78541, 28.3495, 3.6)

_CELL_BREAK = lazy_pattern(r"\s*[,;|\t]\s*| {2,}")
_PLAIN_NUMBER = lazy_pattern(r"-?\d{1,15}(?:\.\d{1,15})?")


class Target(NamedTuple):
    """A number as written: it stands for anything that rounds to it."""

    number: float
    slack: float
    sort: Sort = Sort.NUMBER
    is_share: bool = False  # it is for each person, month or item

    @staticmethod
    def slack_of(number: float, text: str, *, approximate: bool) -> float:
        decimals = re.search(r"[.,](\d\d?)\D*$", text)
        slack = 0.51 / 10 ** len(decimals.group(1)) if decimals else 0.51
        return max(slack, number * _ROUGH) if approximate else min(slack, number * _ROUGH)

    def among(self, candidates: Iterable[float]) -> bool:
        low, high = self.number - self.slack, self.number + self.slack
        return any(low <= candidate <= high for candidate in candidates)


class Operands(NamedTuple):
    stated: Sequence[float]  # figures of the target's sort that the conversation gave lately, nearest first
    counts: Sequence[float]  # other numbers that it gave
    sourced: set[float]  # what lookups gave
    totals: Sequence[float]  # the counts and sums of their columns
    rates: Sequence[float]  # percentages, tax rates and exchange rates


def is_plain_sum(target: Target, stated: Sequence[float]) -> bool:
    """The cheap, common case: stated figures added, taken away or multiplied by a small count."""
    terms = list(dict.fromkeys(stated))[:_SIGNED_TERMS]
    return _from_pair(target, set(stated[:_MOST_TERMS]), _SMALL_COUNTS) or _is_short_sum(target, terms, _SMALL_COUNTS)


def follows(target: Target, operands: Operands) -> bool:
    is_small = len(operands.sourced) <= _FEW_NUMBERS
    few = [*sorted(operands.sourced), *(n for n in operands.totals if n > _MOST_COLUMNS)] if is_small else []
    terms = list(dict.fromkeys([*operands.stated, *few]))[:_MOST_TERMS]
    known = operands.sourced.union(operands.stated)
    if target.sort is Sort.PERCENTAGE:
        wholes = [math.fsum(operands.sourced)] if is_small else []  # a record's fields may be the parts of one
        return target.among(_percentages(known, [*terms, *operands.totals[:_MOST_COLUMNS], *wholes]))
    factors = list(dict.fromkeys([*_SMALL_COUNTS, *operands.counts, *few]))[:_MOST_TERMS]
    counts = [factor for factor in factors if factor > 1 and factor == int(factor)]
    return (
        _from_pair(target, known, counts)
        or target.among(operands.totals)
        or _is_sum(target, [*operands.stated[:_MOST_TERMS], *few[:_MOST_TERMS]])
        or _is_short_sum(target, terms[:_SIGNED_TERMS], counts)
        or target.among(_conversions(target, known))
        or target.among(term * factor for term in terms for factor in factors)
        or target.among(_with_rates([*terms, *_totals(terms[:_SIGNED_TERMS], counts)], operands.rates[:_SIGNED_TERMS]))
        or (target.is_share and target.among(n / factor for n in (*known, *terms) for factor in factors if factor))
        or (is_small and target.among(_longer_workings(target, terms[:_SIGNED_TERMS], factors, operands.rates)))
    )


def aggregates(result: Any) -> Iterator[float]:
    """The counts, sums, means and weighted sums of the columns in a decoded result."""
    columns: dict[str, list[Any]] = defaultdict(list)
    for key, item in _cells(result) if isinstance(result, str) else leaves(result):
        columns[key].append(item)
    numeric = []
    for column in columns.values():
        yield len(column)
        yield from set(Counter(column).values())
        if all(type(item) in (int, float) and abs(item) < 1e18 for item in column):
            numeric.append(column)
            yield from (abs(math.fsum(column)), abs(math.fsum(column)) / len(column), math.fsum(map(abs, column)))
            yield from (math.fsum(n for n in column if n > 0), -math.fsum(n for n in column if n < 0))
    for left, right in combinations(numeric[:_MOST_COLUMNS], 2):
        if len(left) == len(right):
            yield math.fsum(map(operator.mul, left, right))


def _cells(table: str) -> Iterator[tuple[str, Any]]:
    """The cells under the header of a table in plain text, such as CSV, each with its column."""
    for row in table.split("\n", _MOST_ROWS)[1:_MOST_ROWS]:
        for column, cell in enumerate(
            _CELL_BREAK.split(row.strip("| \r")[:_MOST_ROWS]) if row.strip("|-+: \r") else ()
        ):
            yield str(column), float(cell) if _PLAIN_NUMBER.fullmatch(cell) else cell


def _longer_workings(
    target: Target, terms: list[float], factors: list[float], rates: Sequence[float]
) -> Iterator[float]:
    """Daily averages; and for a precise figure ratios, products in other units, wages and loan payments."""
    if target.is_share:
        yield from (result for n in terms for days in _MONTH_LENGTHS for result in (n / days, n * days))
    if target.number < target.slack * _PRECISE:
        return
    yield from (n / periods for n in terms for periods in _PAY_PERIODS)
    yield from (n * days for n in terms for days in _MONTH_LENGTHS)
    for a, b in permutations(filter(None, terms), 2):
        yield from (a / b, a * b / 1_000, a * b / 60)
    for rate in (rate / 1_200 if rate >= 1 else rate / 12 for rate in rates[:_SIGNED_TERMS] if 0.001 < rate < 100):
        spans = (months for count in factors for months in (count, count * 12) if 1 < months <= 600)
        yield from (n * rate / (1 - (1 + rate) ** -months) for months in spans for n in terms)


def _cents(number: float) -> int:
    return round(min(number, 1e18) * 100)


def _from_pair(target: Target, known: set[float], counts: Sequence[float]) -> bool:
    goal, cents = _cents(target.number), set(map(_cents, known))
    if any(goal - one in cents or goal + one in cents for one in cents):
        return True
    return any(goal % count == 0 and goal // count in cents for count in counts)


def _is_short_sum(target: Target, terms: list[float], counts: Sequence[float]) -> bool:
    """Up to four terms added or taken away, perhaps times a count; or multiples of one or two, give or take."""
    goal, cents = _cents(target.number), [0, *map(_cents, terms)]
    twos = {sign * a + other * b for a, b in combinations(cents, 2) for sign in (1, -1) for other in (1, -1)}
    if any(goal - two in twos for two in twos) or any(goal % n == 0 and goal // n in twos for n in counts):
        return True
    multiples = {one * int(count) for one in cents for count in counts}
    return any(goal - one in multiples or abs(goal - one) in cents for one in multiples)


def _is_sum(target: Target, terms: list[float]) -> bool:
    goal, sums = _cents(target.number), {0}
    for term in map(_cents, terms):
        sums.update([total + term for total in sums if total + term <= goal])
        if goal in sums or len(sums) > _MOST_SUMS:
            break
    return goal in sums


def _conversions(target: Target, known: set[float]) -> Iterator[float]:
    """Known numbers as they are, to be rounded, and in other units."""
    yield from known
    factors: tuple[float, ...] = _SCALES + (_PERIODS if target.is_share else ())
    if target.sort is not Sort.AMOUNT:
        factors = _SCALES + _PERIODS + _UNITS
        yield from (result for n in known for result in (n * 1.8 + 32, abs(n - 32) / 1.8))  # temperatures
        yield from (part for n in known if n > 60 for part in (n // 60, n % 60, n // 3_600, n % 3_600 // 60))
    yield from (result for factor in factors for n in known for result in (n / factor, n * factor))


def _totals(terms: list[float], counts: Sequence[float]) -> Iterator[float]:
    yield from (a + b for a, b in combinations(terms, 2))
    yield from (term * count for term in terms for count in counts[:_SIGNED_TERMS])


def _with_rates(terms: list[float], rates: Sequence[float]) -> Iterator[float]:
    for rate in filter(None, rates):
        share = rate / 100 if rate >= 1 else rate
        for term in terms:
            yield from (
                term * share,
                term * (1 + share),
                term * (1 - share),
                term / (1 + share),
                term * rate,
                term / rate,
            )


def _percentages(known: set[float], terms: list[float]) -> Iterator[float]:
    yield from (result for n in known for result in (n, n * 100, 100 - n, 100 - n * 100))
    for a, b in permutations(filter(None, terms), 2):
        yield from (a / b * 100, abs(a - b) / b * 100, a / (a + b) * 100, abs(a - b), a + b)
