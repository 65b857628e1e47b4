"""Times as people and programs write them."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from misstep.runs.readers.values import unknown_word

_EXPECTED = "a time such as 2025-05-03T14:30:00Z, or seconds since 1970"
_EPOCH = re.compile(r"\d{9,19}(?:\.\d+)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_ZONE = re.compile(r" ?(?:UTC|GMT|Z)$| (?=[+-]\d\d:?\d\d$)")
_LONGEST = 64  # characters; no spelling of a time needs more
_EARLIEST_SECONDS = 1e8  # 1973; a smaller number is a duration or a counter
_LATEST_SECONDS = 1e11  # the year 5138, so a larger number counts milli-, micro- or nanoseconds


def read_time(value: object, name: str) -> datetime | None:
    """The time in UTC, which is also assumed where no zone is given. 01/02/2025 is refused, not guessed."""
    if value in (None, "", 0):
        return None
    if (moment := parse_time(value)) is None:
        raise unknown_word(name, value, _EXPECTED)
    return _unless_unset(moment)


def time_or_none(value: object) -> datetime | None:
    moment = None if value is None else parse_time(value)
    return moment and _unless_unset(moment)


def _unless_unset(moment: datetime) -> datetime | None:
    """Go and .NET write a time that was never set as the year 1 or 9999, and others as the start of 1970."""
    return moment if _EARLIEST_SECONDS <= moment.timestamp() < _LATEST_SECONDS else None


def parse_time(value: object) -> datetime | None:
    """Any moment at all, in UTC."""
    try:
        if isinstance(value, str) and len(value) <= _LONGEST:
            value = _from_text(value.strip().upper())
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_epoch(value)
        if isinstance(value, datetime):
            return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None


def _from_text(text: str) -> datetime | float:
    if _EPOCH.fullmatch(text):
        return float(text)
    if date := _YEAR_FIRST.match(text):
        text = f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}{text[date.end() :]}"
    if text[:4].isdecimal():
        return datetime.fromisoformat(_ZONE.sub("", text))
    if text.endswith(("AM", "PM")):  # the mail parser would take this for an unknown zone, and drop it
        raise ValueError(text)
    return parsedate_to_datetime(text)


def _from_epoch(number: float) -> datetime:
    if number < _EARLIEST_SECONDS:
        raise ValueError(number)
    per_second = next((unit for unit in (1, 10**3, 10**6) if number < _LATEST_SECONDS * unit), 10**9)
    return datetime.fromtimestamp(number / per_second, UTC)
