"""Numbers, times and names as pages show them. Each is a template filter. Unknown is a dash, never 0."""

from collections.abc import Iterable
from datetime import date, datetime, time

from pydantic import TypeAdapter, ValidationError

from misstep.wire.shapes import Moment
from misstep.wire.wording import counted

DASH = "–"
RELATIVE_DAYS = 30  # further back, a date says more than a count of days


def number(value: float | None) -> str:
    return DASH if value is None else f"{value:,.0f}" if value == int(value) else f"{value:,.2f}"


def compact(value: float | None) -> str:
    """1,234 is "1.2k"."""
    if value is None:
        return DASH
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size * 0.9995:
            return f"{value / size:.{0 if abs(value) >= size * 100 else 1}f}".removesuffix(".0") + suffix
    return number(value)


def percent(share: float | None) -> str:
    """Rounding never turns a few into none, nor nearly all into all."""
    if share is None:
        return DASH
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def money(dollars: float | None) -> str:
    if dollars is None:
        return DASH
    if 0 < dollars < 0.0001:
        return "<$0.0001"
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return DASH
    if milliseconds < 999.5:
        return f"{milliseconds:.0f} ms"
    if milliseconds < 59_950:
        return f"{milliseconds / 1000:.1f} s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes}m {seconds:02}s" if minutes < 60 else f"{minutes // 60:,}h {minutes % 60:02}m"


def words(name: str) -> str:
    """ "retry_storm" is "Retry storm"."""
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


def options(names: Iterable[str], *, in_words: bool = False) -> list[tuple[str, str]]:
    """The value and the label of each name, for a select."""
    return [(name, words(name) if in_words else name) for name in names]


def day(moment: date) -> str:
    return f"{moment:%b} {moment.day}"


def exact(moment: datetime) -> str:
    return f"{day(moment)}, {moment:%Y, %H:%M:%S} UTC"


def bound(typed: str) -> str:
    """A filter's time, to the minute. What is no time stays as it was typed."""
    try:
        moment = TypeAdapter(Moment).validate_python(typed)
    except ValidationError:
        return typed
    return f"{day(moment)}, {moment:%Y}" + ("" if moment.time() == time() else f", {moment:%H:%M} UTC")


def ago(moment: datetime, now: datetime) -> str:
    seconds = (now - moment).total_seconds()
    if abs(seconds) >= RELATIVE_DAYS * 86_400:
        return day(moment) if moment.year == now.year else f"{day(moment)}, {moment.year}"
    for size, unit in ((86_400, "d"), (3_600, "h"), (60, "m")):
        if count := int(abs(seconds) // size):
            return f"{count}{unit} ago" if seconds > 0 else f"in {count}{unit}"
    return "just now"


FILTERS = (number, compact, percent, money, duration, counted, words, options, day, exact, bound, ago)
