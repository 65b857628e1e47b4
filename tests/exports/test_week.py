from datetime import date, timedelta

import pytest

from misstep.operations.exports import export_week, get_week
from misstep.operations.incidents import mute_incident
from tests.support.reports import text_of, turn

LAST_DAY = date(2026, 5, 14)


@pytest.fixture
def fortnight(send):
    """None of twelve runs fails, and a week later nine of twelve do."""
    send(
        *(
            turn(day * 100 + number, None, fails=number < failing, started_at=f"2026-05-{day:02}T23:59:00Z")
            for day, failing in ((7, 0), (14, 9))
            for number in range(12)
        )
    )


def test_a_week_has_its_result_its_change_its_problems_and_its_gaps(call, fortnight):
    week = call(get_week, agent="support", last_day=LAST_DAY)
    assert (week.runs, week.failed.count, week.runs_before, week.failed_before.count) == (12, 9, 12, 0)
    assert [(one.failed.count, one.failed.total) for one in week.by_day] == [(0, 0)] * 6 + [(9, 12)]
    assert "this week is worse" in week.summary
    assert (week.health.sessions, week.health.patterns["tool_misuse"], week.health_before.mean) == (12, 9, 100)
    (problem,) = week.problems
    assert (problem.runs, problem.runs_before) == (9, 0) and "has been issued" in problem.examples[0].evidence[0].quote
    assert [gap.split()[:3] for gap in week.unchecked] == [["No", "model", "read"], ["The", "agent", "does"]]


@pytest.mark.sqlite_only
def test_the_pdf_says_the_same_and_a_quiet_week_has_one_too(call, fortnight):
    busy, quiet = (call(export_week, agent="support", last_day=day) for day in (LAST_DAY, date(2026, 1, 1)))
    text = text_of(b"".join(busy.chunks))
    assert busy.filename == "week-support-2026-05-14.pdf"
    assert all(words in text for words in ("75%", "Worse than the week before", "has been issued", "No model read"))
    assert "It had no live runs." in text_of(b"".join(quiet.chunks))


@pytest.mark.sqlite_only
def test_a_muted_incident_is_still_open_in_the_count_and_on_its_problem(call, send, clock):
    send(*(turn(number, None, fails=True) for number in range(3)))
    call(mute_incident, id=1, until=clock.now + timedelta(days=1))
    week = call(get_week, agent="support")
    assert (week.open_incidents, week.problems[0].has_incident) == (1, True)
