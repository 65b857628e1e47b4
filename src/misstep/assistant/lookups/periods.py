"""The stretch of time that a question names."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from misstep.monitor.search.window import MOST_DAYS

_UNITS = {"day": 1, "week": 7, "fortnight": 14, "month": 30}
_NAMED = re.compile(
    r"\b(?:(?P<today>today)|(?P<yesterday>yesterday)"
    r"|(?:this|last|past)\s(?:(?P<count>[0-9]{1,4})\s)?(?P<unit>day|week|fortnight|month)s?)\b",
    re.IGNORECASE,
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
    days = (
        1 if found["today"] else 2 if found["yesterday"] else int(found["count"] or 1) * _UNITS[found["unit"].lower()]
    )
    return Period(min(max(days, 1), MOST_DAYS), now)


def without_period(question: str) -> str:
    return _NAMED.sub(" ", question)
