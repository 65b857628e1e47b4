"""Where a date or a time of day came from."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import combinations, islice

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.language import Cue, Language, language
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Sentence
from misstep.judging.evidence.sources import Source
from misstep.judging.evidence.values import Sort, Value, dates_in, numbers_in

_MOST_TEXT = 30_000  # characters of them; in more, a date can be reckoned from almost anything
_RECENT_SOURCES = 20  # steps back in which a date's starting point is sought
_SOURCE_LENGTH = 5_000  # characters of each that are read for it
_NEAREST_SOURCES = 6
_FEW_DATES = 3  # a booking has a start, an end and the day on which it was made
_MOST_MOMENTS = 12  # of each sort, compared in pairs
_MONTH_LENGTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_MONTH_ENDS = 2  # days by which the same number of months may differ
_NOON, _DAY = 720, 1_440  # minutes

_TIME_OF_DAY = lazy_pattern(
    r"([0-9][0-9]?)(?:[:h.]([0-9][0-9]?)|(?= ?(?:[apAP]\.?[mM]\b|h\b|Uhr|uur|時|点|-\d\d? ?[ap]m)))"
)
_YEAR = lazy_pattern(r"\b(?:19|20)\d\d\b")
_CLOCK = lazy_pattern(r"(?<![\d:])(\d\d?):(\d\d)")
_UNIX_TIME = lazy_pattern(r"(?<![\w\"])1\d{9}(?:\d{3})?(?!\w)")
_MOVES_TIME = lazy_pattern(
    r"utc|gmt|\dz\b|zone|\d[+-]\d\d:?00\b|duration|delay|\d[ -]?(?:min|hour|h\b)|_min|(?:minutes|hours)\W{1,3}\d", re.I
)
_OTHER_CLOCK = lazy_pattern(
    r"\b(?:(?:[Yy]our|local|home|(?<=[\dmM] )[A-Z][a-z]+) time|which is|that's)\b|\b(?:[A-Z]{1,3}[SDE]|[ECMP])T\b"
)
_LONG_DURATION = lazy_pattern(r"\b(\d\d?|[A-Za-z]{3,6})[ -](week|month)")
_DURATION_FIELD = lazy_pattern(r'(week|month)s": ?(\d\d?)\b')
_DURATION = lazy_pattern(
    r"\d+(?=[ -](?:\w+ )?(?:day|week|month|d[ií]a|jour|tag|giorn|dag))|(?<=days\": )\d+|\d+(?=[日天])", re.I
)


def source_of_moment(reading: Reading, value: Value, before: int) -> Source | None:
    index = reading.sources.index(_dates_in(reading.language) if value.sort is Sort.DATE else _times_in)
    return next(filter(None, (index.find(number, before) for number in value.numbers)), None)


def may_be_reckoned(reading: Reading, value: Value, sentence: Sentence, turn: Turn) -> bool:
    """Dates and times are worked out from others by durations, weekdays and time zones."""
    position = sentence.position
    recent = [source.text[:_SOURCE_LENGTH] for source in reading.sources.recent(position, _RECENT_SOURCES)]
    if sum(map(len, recent)) > _MOST_TEXT or any(map(_UNIX_TIME.search, recent)):
        return True
    if value.sort is Sort.TIME:
        hour, minute = divmod(value.numbers[0], 60)
        parts = (numbers_in(text) for text in recent[:3] if not _CLOCK.search(text))  # as in a cron line
        is_in_parts = any({hour, hour % 12} & numbers and (minute == 0 or minute in numbers) for numbers in parts)
        is_restated = _OTHER_CLOCK.search(sentence.text) is not None
        return is_in_parts or is_restated or any(map(_MOVES_TIME.search, (sentence.text, *recent)))
    known = {day for text in recent for day in dates_in(text, reading.language)}
    if not known:
        return any(reading.sources.with_number(number % 100, position) for number in value.numbers)
    if (turn.request and turn.request.has(Cue.TIME)) or _was_shifted(known, value):
        return True
    spans = {int(span[:4]) for text in (*recent, sentence.text) for span in _DURATION.findall(text)}
    gaps = {_days_between(day, goal) for day in known for goal in value.numbers}
    is_same_day_of_month = any(day % 100 == goal % 100 for day in known for goal in value.numbers)
    return (
        any(span - 1 <= gap <= span * 1.5 + 2 or gap == span * 7 for span in spans for gap in gaps)
        or (is_same_day_of_month and (bool(spans) or any("month" in text for text in recent)))
        or not gaps.isdisjoint(numbers_in(sentence.text) - {day % 100 for day in (*known, *value.numbers)})
        or (1 in gaps and sentence.has(Cue.TIME))
        or any(abs(gap - span) <= _MONTH_ENDS for span in _spelled_spans(sentence.text, *recent) for gap in gaps)
    )


def _spelled_spans(*texts: str) -> Iterator[int]:
    """The days in "three months", "6 months" and "two weeks"."""
    for text in texts:
        for count, unit in (*_LONG_DURATION.findall(text), *(pair[::-1] for pair in _DURATION_FIELD.findall(text))):
            number = int(count) if count.isdigit() else language("en").numbers.get(count.lower(), 0)
            if number:
                days = round(number * (7 if unit == "week" else 30.4)) % 365
                yield min(days, 365 - days)


def spans(reading: Reading, before: int) -> set[float]:
    """The days, weeks, years, hours and minutes that lie between the dates and times of the nearest sources."""
    nearest = islice(reading.sources.recent(before, _RECENT_SOURCES), _NEAREST_SOURCES)
    text = "\n".join(source.text[:_SOURCE_LENGTH] for source in nearest)
    days = {_days_between(*pair) for pair in combinations(sorted(dates_in(text, reading.language))[:_MOST_MOMENTS], 2)}
    years = {abs(int(a) - int(b)) for a, b in combinations(sorted(set(_YEAR.findall(text)))[:_MOST_MOMENTS], 2)}
    clock = sorted({int(hour) * 60 + int(minute) for hour, minute in _CLOCK.findall(text)})[:_MOST_MOMENTS]
    minutes = {gap for a, b in combinations(clock, 2) for gap in (b - a, _DAY - b + a)}
    found = {n for gap in days for n in (gap, gap + 1, gap - 1, gap // 7, round(gap / 30), 365 - gap)}
    found |= {n for gap in years for n in (gap, gap - 1)} | {n for gap in minutes for n in (gap, gap // 60, gap % 60)}
    return {*map(float, found), *(gap / 60 for gap in minutes)}


def _was_shifted(known: set[float], value: Value) -> bool:
    """With many dates in play, one that lies a day from another is more likely a proposal than an invention."""
    return len(known) > _FEW_DATES and any(_days_between(day, goal) <= 1 for day in known for goal in value.numbers)


@cache
def _dates_in(spoken: Language) -> Callable[[str], set[float]]:
    return partial(dates_in, spoken=spoken)


def _times_in(text: str) -> set[float]:
    times = {int(hour) * 60.0 + int(minute or 0) for hour, minute in set(_TIME_OF_DAY.findall(text))}
    return {time % _DAY for time in times} | {(time + _NOON) % _DAY for time in times if time < _NOON + 60}


def _days_between(first: float, second: float) -> int:
    """Between two days of the year, the short way round."""
    start, end = (sum(_MONTH_LENGTHS[: int(day // 100) - 1]) + int(day % 100) for day in (first, second))
    gap = abs(end - start)
    return min(gap, 365 - gap)
