from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from misstep.fronts.web import charts, formats

NOW = datetime(2026, 5, 20, 12, tzinfo=UTC)


@pytest.mark.parametrize("show", [formats.number, formats.compact, formats.percent, formats.money, formats.duration])
def test_unknown_is_a_dash_and_zero_is_not(show):
    assert show(None) == "–"
    assert "0" in show(0)


@pytest.mark.parametrize(
    ("show", "value", "shown"),
    [
        (formats.number, 1234567, "1,234,567"),
        (formats.compact, 1234, "1.2k"),
        (formats.compact, 999_999, "1M"),
        (formats.percent, 0.5, "50%"),
        (formats.percent, 0.0001, "<0.1%"),
        (formats.percent, 0.9999, ">99.9%"),
        (formats.money, 0.0034, "$0.0034"),
        (formats.money, 0.00001, "<$0.0001"),
        (formats.money, 1200, "$1,200.00"),
        (formats.duration, 999.7, "1.0 s"),
        (formats.duration, 59_990, "1m 00s"),
        (formats.duration, 7_260_000, "2h 01m"),
        (formats.bound, "2026-05-20T10:11:12.123456Z", "May 20, 2026, 10:11 UTC"),
        (formats.bound, "2026-05-20T02:00+02:00", "May 20, 2026"),
        (formats.bound, "soon", "soon"),
    ],
)
def test_numbers(show, value, shown):
    assert show(value) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(5, "just now"), (7_300, "2h ago"), (-600, "in 10m"), (86_400 * 40, "Apr 10"), (86_400 * 365, "May 20, 2025")],
)
def test_times_are_relative_while_they_are_recent(seconds, shown):
    assert formats.ago(NOW - timedelta(seconds=seconds), NOW) == shown


@given(st.lists(st.none() | st.integers(0, 1_000)), st.booleans())
def test_an_axis_starts_at_zero_and_holds_every_value(counts, rates):
    values = [count / 1_000 if rates and count else count for count in counts]
    ticks = charts.plot([charts.Point(label="", tip="", value=value) for value in values], rates=rates).ticks
    assert ticks[0] == 0
    assert 2 <= len(ticks) <= 5
    assert max(filter(None, values), default=0) <= ticks[-1] <= (1 if rates else 1_000)


def test_a_day_with_no_verdict_breaks_the_line():
    points = [charts.Point(label="", tip="", value=value) for value in (0.0, 0.5, None, 1.0)]
    assert charts.plot(points, rates=True).line == "M12.5,100.0L37.5,50.0 M87.5,0"
