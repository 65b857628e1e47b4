"""How often the drift test cries wolf, and how soon it sees a real rise. Seeded, so the figures repeat.

    python benchmarks/drift.py [--years 200] [--trials 5000]

Runs arrive evenly, and each shows the behavior by chance. As on a server, the test is made after each occurrence, rests
as long as the product says, and after an alert counts only later runs. Exits 1 if a target is missed.
"""

import argparse
import math
import random
import statistics
import sys
from bisect import bisect_left
from collections.abc import Iterator

from misstep.monitor.alerts.drift import BASELINE, WINDOWS, Comparison, seconds_of_rest, sharp_rise

BEFORE, AFTER, WITHIN = 0.03, 0.09, 500  # the rise that must be seen, and in how many graded runs
LEAST_SEEN, MOST_FALSE = 0.9, 1.0
LEAST_TRAFFIC = 20  # runs a day; with fewer, 14 days hold too little to know the earlier rate that well

# Runs a day, and the steady rates tried at each. The busiest get fewer, since every occurrence is a test to make.
STEADY = {
    20: (0.005, 0.03, 0.1, 0.3),
    50: (0.005, 0.03, 0.1, 0.3),
    200: (0.005, 0.03, 0.1, 0.3),
    1_000: (0.005, 0.03, 0.1),
    10_000: (0.005, 0.03),
}


def occurrences(chance: random.Random, rate: float, start: int, end: int) -> Iterator[int]:
    """The places of the runs that show the behavior."""
    place, scale = start - 1, 1 / math.log1p(-rate)
    while (place := place + 1 + int(math.log1p(-chance.random()) * scale)) < end:
        yield place


class Monitor:
    def __init__(self, runs_a_day: int) -> None:
        self.runs_a_day, self.baseline = runs_a_day, runs_a_day * BASELINE.days
        self.hits: list[int] = []
        self.since = 0

    def alerts(self, places: Iterator[int], end: int) -> Iterator[int]:
        """How many runs had been graded at each alert."""
        rest = seconds_of_rest(self.baseline) * self.runs_a_day // 86_400
        due, rested = None, 0
        for place in places:
            if due is not None and due <= place:
                yield from self._look(due)
                due, rested = None, due + rest
            self.hits.append(place)
            due = due or max(place + 1, rested)
        if due is not None and due <= end:
            yield from self._look(due)

    def _look(self, graded: int) -> Iterator[int]:
        hits, comparisons = self.hits, []
        for window in WINDOWS:
            if (start := graded - window) > self.since:
                first = max(self.since, start - self.baseline)
                split, before = bisect_left(hits, start), start - first
                earlier = split - bisect_left(hits, first)
                comparisons.append(
                    Comparison(window, len(hits) - split, window, earlier, before, before / self.runs_a_day)
                )
        if sharp_rise(comparisons):
            self.since = graded
            yield graded
        if len(hits) > 4 * (kept := self.baseline + max(WINDOWS)):
            del hits[:-kept]


def false_alerts_a_year(runs_a_day: int, rate: float, years: int, seed: int = 1) -> float:
    end = runs_a_day * 365 * years
    return sum(1 for _ in Monitor(runs_a_day).alerts(occurrences(random.Random(seed), rate, 0, end), end)) / years


def delays(runs_a_day: int, trials: int, before: float = BEFORE, after: float = AFTER, seed: int = 1) -> list[float]:
    """Graded runs from the rise to its alert, or infinity if `WITHIN` runs brought none."""
    chance, found = random.Random(seed), []
    for _ in range(trials):
        monitor = Monitor(runs_a_day)
        rise = monitor.baseline + max(WINDOWS)
        monitor.hits += occurrences(chance, before, 0, rise)
        alerts = monitor.alerts(occurrences(chance, after, rise, rise + WITHIN), rise + WITHIN)
        found.append(next(alerts, math.inf) - rise)
    return found


def share_seen(found: list[float]) -> float:
    return sum(delay <= WITHIN for delay in found) / len(found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=200)
    parser.add_argument("--trials", type=int, default=5_000)
    options, missed = parser.parse_args(), False
    for runs_a_day, rates in STEADY.items():
        found = delays(runs_a_day, options.trials)
        outage = statistics.median(delays(runs_a_day, options.trials, after=0.5))
        false = {rate: false_alerts_a_year(runs_a_day, rate, options.years) for rate in rates}
        print(
            f"{runs_a_day:>6,} runs a day: {BEFORE:.0%} to {AFTER:.0%} seen within {WITHIN} runs in "
            f"{share_seen(found):.1%} (median {statistics.median(found):.0f}), to 50% in a median of {outage:.0f}; "
            "false alerts a year:",
            ", ".join(f"{count:.2f} at {rate:.1%}" for rate, count in false.items()),
            flush=True,
        )
        too_slow = runs_a_day >= LEAST_TRAFFIC and share_seen(found) < LEAST_SEEN
        missed |= too_slow or max(false.values()) >= MOST_FALSE
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
