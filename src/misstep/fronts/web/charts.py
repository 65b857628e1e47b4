"""The geometry of charts. Positions are percentages, so a chart fills any width and its text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby

from misstep.fronts.web import formats
from misstep.infra.stats import Rate

MOST_LABELS = 5  # under the axis; more collide in half of a 1024 px window
MOST_WIDE_LABELS = 3  # a day with its time is twice as wide
MOST_GRID_STEPS = 4


@dataclass(frozen=True, kw_only=True)
class Point:
    label: str
    value: float | None  # None leaves a gap
    tip: str  # what a pointer or a screen reader is told
    href: str | None = None
    low: float | None = None
    high: float | None = None
    part: float = 0  # in a bar chart, how much of the value failed


@dataclass(frozen=True)
class Plot:
    points: Sequence[Point]
    ticks: Sequence[float]

    @property
    def width(self) -> float:
        """Of one point's column."""
        return 100 / max(1, len(self.points))

    def x(self, index: float) -> float:
        return round((index + 0.5) * self.width, 3)

    def y(self, value: float) -> float:
        return round(100 - min(1, value / self.ticks[-1]) * 100, 2)

    def is_labelled(self, index: int, *, wide: bool = False) -> bool:
        most = MOST_WIDE_LABELS if wide else MOST_LABELS
        return (len(self.points) - 1 - index) % math.ceil(len(self.points) / most) == 0

    @property
    def line(self) -> str:
        return " ".join(self._path((index, point.value) for index, point in run) for run in self._unbroken())

    @property
    def band(self) -> str:
        """The intervals as one area. It has a width even around a point that stands alone."""
        outlines = []
        for run in self._unbroken():
            edged = [(run[0][0] - 0.15, run[0][1]), *run, (run[-1][0] + 0.15, run[-1][1])]
            edge = [*((at, point.high) for at, point in edged), *((at, point.low) for at, point in reversed(edged))]
            outlines.append(self._path(edge))
        return " ".join(f"{outline}Z" for outline in outlines if outline)

    def _unbroken(self) -> list[list[tuple[int, Point]]]:
        runs = groupby(enumerate(self.points), key=lambda pair: pair[1].value is not None)
        return [list(run) for known, run in runs if known]

    def _path(self, corners: Iterable[tuple[float, float | None]]) -> str:
        placed = [f"{self.x(index)},{self.y(value)}" for index, value in corners if value is not None]
        return "M" + "L".join(placed) if placed else ""


def plot(points: Sequence[Point], *, rates: bool = False) -> Plot:
    """One thin day's wide interval may run off the top: it must not flatten the line."""
    values = max((point.value or 0 for point in points), default=0)
    highs = max((point.high or 0 for point in points), default=0)
    top = max(values, min(highs, values * 2)) or (0.1 if rates else 1)
    magnitude = 10.0 ** math.floor(math.log10(top / MOST_GRID_STEPS))
    sizes = (1, 2, 2.5, 5, 10) if rates else (1, 2, 5, 10)
    step = next(size * magnitude for size in sizes if size * magnitude * MOST_GRID_STEPS >= top - 1e-9)
    step = step if rates else max(1, step)
    return Plot(points, [round(index * step, 9) for index in range(math.ceil(top / step - 1e-9) + 1)])


def day_bounds(day: date) -> dict[str, datetime]:
    """The filter for the runs of one UTC day."""
    start = datetime.combine(day, time(), UTC)
    return {"since": start, "until": start + timedelta(days=1)}


def rate_points(rates: Iterable[tuple[date, Rate]], *, link: Callable[[date], str], of: str) -> list[Point]:
    """`of` ends each tip, as in "3 of 40 verdicts failed"."""
    return [
        Point(
            label=formats.day(day),
            value=rate.value,
            low=rate.low,
            high=rate.high,
            href=link(day) if rate.total else None,
            tip=f"{formats.day(day)}: {formats.percent(rate.value)}\n{rate.count:,} of {rate.total:,} {of}\n"
            f"95% interval {formats.percent(rate.low)} to {formats.percent(rate.high)}",
        )
        for day, rate in rates
    ]
