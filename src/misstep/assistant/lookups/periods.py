"""The stretch of time that a question names."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from misstep.monitor.search.window import MOST_DAYS

_UNITS = {"day": 1, "d": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = {"two": 2, "three": 3, "few": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10}
_NAMED = re.compile(
    r"\b(?:since\s)?(?:(?P<today>today|this\smorning)"
    r"|(?P<yesterday>yesterday|overnight|last\snight|(?:last|past)\s24\s?h(?:ours)?)"
    rf"|(?<=since\s)(?:last\s)?(?P<weekday>{'|'.join(_WEEKDAYS)})"
    rf"|(?:this|last|past)\s(?:(?P<count>[0-9]{{1,4}}|{'|'.join(_NUMBERS)})\s?)?(?P<unit>{'|'.join(_UNITS)})s?)\b",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Period:
    """Whole UTC days, the last of which is today."""

    days: int
    now: datetime

    @property
    def since(self) -> datetime:
        return self.now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=self.days - 1)

    @property
    def before(self) -> dict[str, datetime]:
        return {"since": self.since - timedelta(days=self.days), "until": self.since}

    def __str__(self) -> str:
        return {1: "today", 2: "since yesterday"}.get(self.days, f"in the last {self.days} days")


def period_in(question: str, now: datetime) -> Period | None:
    found = _NAMED.search(question)
    if not found:
        return None
    if found["unit"]:
        count = (found["count"] or "1").casefold()
        days = (int(count) if count.isdigit() else _NUMBERS[count]) * _UNITS[found["unit"].casefold()]
    elif found["weekday"]:
        days = (now.weekday() - _WEEKDAYS.index(found["weekday"].casefold())) % len(_WEEKDAYS) + 1
    else:
        days = 1 if found["today"] else 2
    return Period(min(max(days, 1), MOST_DAYS), now)


def names_a_period(question: str) -> bool:
    return bool(_NAMED.search(question))


def without_period(question: str) -> str:
    return _NAMED.sub(" ", question)
