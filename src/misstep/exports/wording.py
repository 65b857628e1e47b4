"""Names and times as every export words them."""

from datetime import UTC, date, datetime
from typing import Literal

from misstep.judging.diagnostics.report import Band

Tone = Literal["good", "warn", "orange", "bad", "accent", "plain"]

BAND_TONES: dict[Band, Tone] = {Band.GREEN: "good", Band.YELLOW: "warn", Band.ORANGE: "orange", Band.RED: "bad"}


def spoken(name: str) -> str:
    return name.replace("_", " ").capitalize()


def day(on: date) -> str:
    return f"{on:%b} {on.day}"


def moment(at: datetime) -> str:
    at = at.astimezone(UTC)
    return f"{day(at)}, {at:%Y, %H:%M} UTC"
