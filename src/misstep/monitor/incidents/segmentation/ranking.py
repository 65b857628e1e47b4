"""Comparing each slice of the sessions with the rest, and allowing for how many were compared."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import Field

from misstep.infra.stats import Rate
from misstep.wire.shapes import Shape

FALSE_ALARMS = 0.01  # the chance that noise makes any slice stand out, over all dimensions together
LEAST_SESSIONS = 5  # on each side. Smaller slices are not tested, or a dimension of user ids would drown the others
MOST_VALUES = 20  # of one dimension that are shown; the rest are rarer or less affected
LEAST_RATIO = 1.5  # in very much traffic, differences that are too small to matter are significant too


@dataclass(frozen=True)
class Tally:
    affected: int
    sessions: int


@dataclass(frozen=True)
class Weights:
    """How many sessions each counted one stands for, where the affected and the spared were sampled apart."""

    affected: float = 1
    spared: float = 1

    def rate(self, tally: Tally) -> Rate:
        affected = round(tally.affected * self.affected)
        return Rate.of(affected, affected + round((tally.sessions - tally.affected) * self.spared))


UNSAMPLED = Weights()


class Segment(Shape):
    dimension: str
    value: str
    rate: Rate = Field(description="Sessions with the behavior, of those that have this value.")
    rest: Rate = Field(description="The same for all other sessions.")
    ratio: float | None = Field(description="`rate` over `rest`. Null when the rest has none.")
    p_value: float | None = Field(description="One-sided and corrected for all comparisons. Null: too few to test.")
    stands_out: bool

    @property
    def sentence(self) -> str:
        where = f"{self.dimension} {self.value}"
        if self.ratio is None:
            return f"Seen only on {where}"
        times = f"{self.ratio:.0f}" if self.ratio >= 3 else f"{self.ratio:.1f}".removesuffix(".0")
        return f"{times} times as likely on {where}"


def rank(everyone: Tally, tallies: Mapping[str, Mapping[str, Tally]], weights: Weights = UNSAMPLED) -> list[Segment]:
    """The values of every dimension, the strongest evidence first.

    Each is tested against all other sessions by Fisher's exact test. The false-alarm allowance is shared equally among
    the dimensions, and within one among its values (Bonferroni), which holds however they depend on each other.
    The test takes the sample as it is, since sampling by outcome leaves the odds ratio alone.
    """
    testable = {name: sum(_is_testable(one, everyone) for one in values.values()) for name, values in tallies.items()}
    dimensions = sum(map(bool, testable.values()))
    scored = []
    for name, values in tallies.items():
        for value, tally in _worth_showing(values, everyone):
            log_p = None
            if _is_testable(tally, everyone):
                log_p = _log_upper_tail(tally, everyone) + math.log(dimensions * testable[name])
            scored.append((log_p, _segment(name, value, tally, everyone, weights, log_p)))
    scored.sort(key=lambda pair: (not pair[1].stands_out, math.inf if pair[0] is None else pair[0]))
    return [segment for _, segment in scored]


def _worth_showing(values: Mapping[str, Tally], everyone: Tally) -> list[tuple[str, Tally]]:
    """A dimension of user ids has thousands of values that are too rare to test. The most affected few will do."""
    rare = (pair for pair in values.items() if not _is_testable(pair[1], everyone))
    tested = [pair for pair in values.items() if _is_testable(pair[1], everyone)]
    return tested + heapq.nlargest(MOST_VALUES, rare, key=lambda pair: pair[1].affected)


def _is_testable(tally: Tally, everyone: Tally) -> bool:
    return LEAST_SESSIONS <= tally.sessions <= everyone.sessions - LEAST_SESSIONS


def _segment(name: str, value: str, tally: Tally, everyone: Tally, weights: Weights, log_p: float | None) -> Segment:
    rate = weights.rate(tally)
    rest = weights.rate(Tally(everyone.affected - tally.affected, everyone.sessions - tally.sessions))
    ratio = (rate.value or 0) / rest.value if rest.value else None
    p_value = None if log_p is None else math.exp(min(0, log_p))
    stands_out = p_value is not None and p_value <= FALSE_ALARMS and (ratio is None or ratio >= LEAST_RATIO)
    return Segment(
        dimension=name, value=value, rate=rate, rest=rest, ratio=ratio, p_value=p_value, stands_out=stands_out
    )


def _log_upper_tail(tally: Tally, everyone: Tally) -> float:
    """The log of the chance that a slice of this size, drawn at random, holds at least as many affected sessions."""
    size, affected, spared = tally.sessions, everyone.affected, everyone.sessions - everyone.affected
    if tally.affected * everyone.sessions <= size * affected:
        return 0.0  # no more than its share
    first = _log_choose(affected, tally.affected) + _log_choose(spared, size - tally.affected)
    term = total = 1.0
    for count in range(tally.affected, min(size, affected)):
        term *= (affected - count) * (size - count) / ((count + 1) * (spared - size + count + 1))
        total += term
    return first - _log_choose(everyone.sessions, size) + math.log(total)


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
