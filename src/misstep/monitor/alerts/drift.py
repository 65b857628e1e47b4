"""Whether a rate has risen sharply: a decision on counts alone. `benchmarks/drift.py` measures its errors.

The latest runs are compared with the 14 days before them by a two-sample likelihood ratio, so a baseline that rests on
few runs counts for little. The test is made again whenever the behavior recurs. What keeps that from crying wolf is
the bar: it rises with the number of windows that a year of this agent's traffic holds.
"""

from collections.abc import Iterable
from datetime import timedelta
from math import log
from typing import NamedTuple

BASELINE = timedelta(days=14)

# How many of the latest graded runs are looked at, and each window's share of the false alerts. Short windows catch
# an outage, which needs no help; 500 runs is where a tripled rate of a few percent can first be told from chance.
WINDOWS = {30: 0.08, 125: 0.12, 500: 0.72, 2_000: 0.08}

FALSE_ALERTS_A_YEAR = 0.5  # what the bar aims at; a half, since two engines may each see a behavior
LOWEST_BAR = 3.7  # however thin the traffic, nothing that one look in 300 would show by chance
SHARP_ODDS = 2.0  # a smaller rise can be certain in heavy traffic, and still be nothing to page anyone for
FEWEST_HITS = 3
FEWEST_RUNS_BEFORE = 50
FEWEST_DAYS_BEFORE = 1.0  # runs that carry no time all begin when they are imported, and their order is no trend
RUNS_A_SECOND_OF_REST = 2_000  # counting them takes milliseconds, so looks cost little of a core
LONGEST_REST_SECONDS = 60  # so that even in heavy traffic a look comes well within 500 runs


class Comparison(NamedTuple):
    """One of `WINDOWS`, beside the time before it. A session in which the behavior shows is one hit."""

    window: int
    hits: int
    runs: int
    hits_before: int
    runs_before: int
    days_before: float  # less than 14 while the agent or the judge's version is young


def sharp_rise(comparisons: Iterable[Comparison]) -> Comparison | None:
    """Of the windows that pass their bar, the one with the strongest evidence, which best fits when the rise began."""
    passing = [one for one in comparisons if _is_sharp(one) and _evidence(one) >= _bar(one)]
    return max(passing, key=_evidence, default=None)


def seconds_of_rest(runs_counted: int) -> int:
    """How long to wait before the next look."""
    return min(LONGEST_REST_SECONDS, runs_counted // RUNS_A_SECOND_OF_REST)


def _is_sharp(one: Comparison) -> bool:
    _, hits, runs, hits_before, runs_before, days_before = one
    return (
        hits * (runs_before - hits_before) >= SHARP_ODDS * hits_before * (runs - hits)
        and hits >= FEWEST_HITS
        and runs_before >= FEWEST_RUNS_BEFORE
        and days_before >= FEWEST_DAYS_BEFORE
    )


def _evidence(one: Comparison) -> float:
    """The logarithm of how much better two rates explain the counts than one."""
    apart = _fit(one.hits, one.runs) + _fit(one.hits_before, one.runs_before)
    return apart - _fit(one.hits + one.hits_before, one.runs + one.runs_before)


def _fit(hits: int, runs: int) -> float:
    return sum(count * log(count / runs) for count in (hits, runs - hits) if count > 0)


def _bar(one: Comparison) -> float:
    """Under a steady rate, a sliding window's evidence passes `bar` about once in exp(bar) window lengths."""
    windows_a_year = one.runs_before / one.days_before * 365 / one.window
    return max(LOWEST_BAR, log(windows_a_year / (FALSE_ALERTS_A_YEAR * WINDOWS[one.window])))
