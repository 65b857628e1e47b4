"""Leaving out the runs before a moment, which people give as a date or an age."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, time, timedelta

from misstep.runs.files.items import Problem, Skipped, Why
from misstep.runs.model import Origin, Run
from misstep.runs.readers.times import parse_time
from misstep.runs.sessions import Conversations
from misstep.wire.errors import InvalidInput
from misstep.wire.text import shorten

_UNITS = {
    timedelta(seconds=1): ("s", "sec", "second"),
    timedelta(minutes=1): ("m", "min", "minute"),
    timedelta(hours=1): ("h", "hr", "hour"),
    timedelta(days=1): ("d", "day"),
    timedelta(weeks=1): ("w", "wk", "week"),
    timedelta(days=30): ("mo", "month"),
    timedelta(days=365): ("y", "yr", "year"),
}
_LENGTHS = {name + plural: length for length, names in _UNITS.items() for name in names for plural in ("", "s")}
del _LENGTHS["ms"]
_AGE = re.compile(r"(?:(?:last|past|an?) |-)?(\d{1,6}(?:[.,]\d{1,6})?)?[ .]?([a-z]+)(?:[ .]ago)?")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_IN_WORDS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_HAS_ZONE = re.compile(r"(?:z|utc|gmt|:\d\d(?:\.\d+)? ?[+-]\d\d:?\d\d)$|^\d{9,}")
_HINT = "Write an age such as 12h, 7d or 2w, a day such as yesterday, or a date such as 2026-12-01."


def parse_since(typed: str, now: datetime) -> datetime:
    """Days begin at midnight, and times with no zone are read, in the zone of this machine."""
    words = " ".join(typed.lower().split())
    try:
        moment = _from_age(words, now) or _from_day(words, now) or _from_date(words)
    except (OverflowError, ValueError, OSError):
        moment = None
    if moment is None:
        raise InvalidInput(f'--since "{shorten(typed, 40)}" is not a date or an age that has one meaning. {_HINT}')
    return moment


def _from_age(words: str, now: datetime) -> datetime | None:
    age = _AGE.fullmatch(words)
    if age is None or age[2] not in _LENGTHS or (age[1] is None and " " not in words):
        return None
    return now - _LENGTHS[age[2]] * float((age[1] or "1").replace(",", "."))


def _from_day(words: str, now: datetime) -> datetime | None:
    today = now.astimezone().date()
    days_back = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days_back[name] = days_back[name[:3]] = (today.weekday() - number) % 7
        days_back[f"last {name}"] = days_back[name] or 7
    if words not in days_back:
        return None
    return datetime.combine(today - timedelta(days=days_back[words]), time()).astimezone()


def _from_date(words: str) -> datetime | None:
    for layout in _DAYS_IN_WORDS:
        try:
            return datetime.strptime(words.replace(",", ""), layout).astimezone()
        except ValueError:
            continue
    moment = parse_time(words)
    return moment if moment is None or _HAS_ZONE.search(words) else moment.replace(tzinfo=None).astimezone()


def from_moment(items: Iterable[Run | Problem | Skipped], since: datetime) -> Iterator[Run | Problem | Skipped]:
    """Runs that were over before `since` are counted, and become the context of their session's next run.

    A run with no time is kept.
    """
    with Conversations() as older:
        waiting: set[tuple[str | None, str | None]] = set()
        for item in items:
            if not isinstance(item, Run):
                yield item
            elif (last := item.ended_at or item.started_at) and last < since:
                older.add(item)
                waiting.add((item.agent, item.session_id))
                yield Skipped(origin=item.origin or Origin(file="the input"), why=Why.OLD_RUN)
            elif (item.agent, item.session_id) in waiting:
                waiting.remove((item.agent, item.session_id))
                yield older.add(item)
            else:
                yield item
