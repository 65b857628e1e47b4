from datetime import timedelta

import pytest

from misstep.operations.behaviors import get_behavior, get_occurrences
from tests.support.faults import listed, tool_line, tool_lines


def test_occurrences_are_counted_by_day_and_slice(call, send, clock):
    yesterday = clock.now - timedelta(days=1)
    send(*tool_lines(2, fails=False, agent_version="1", started_at=yesterday.isoformat()))
    send(*tool_lines(1, agent_version="1", started_at=yesterday.isoformat()))
    send(*tool_lines(3, agent_version="2"), *tool_lines(1, fails=False, agent_version="1"))
    (behavior,) = listed(call, days=3)
    found = call(get_occurrences, id=behavior.id, days=2, dimension="agent_version")

    def counts(days):
        return [(day.share.count, day.share.total) for day in days]

    assert (behavior.runs_by_day, behavior.first_seen, behavior.last_seen) == ([0, 1, 3], yesterday, clock.now)
    assert counts(found.by_day) == [(1, 3), (3, 4)]
    assert {one.value: counts(one.by_day) for one in found.slices} == {"1": [(1, 3), (0, 1)], "2": [(0, 0), (3, 3)]}
    examples = call(get_behavior, id=behavior.id).examples
    assert ["processed successfully" in example.evidence[0].quote for example in examples] == [True] * 3


@pytest.mark.parametrize(
    ("failing", "shown"),
    [
        pytest.param("dd", "bdefg", id="the busiest fill the places left"),
        pytest.param("aabcdefg", "abefg", id="a tie for the last places"),
        pytest.param("aabbccddeef", "abcde", id="no tie"),
    ],
)
def test_the_slices_are_those_with_the_most_hits_and_then_the_most_runs(call, send, failing, shown):
    passing = "a" + "b" * 3 + "c" + "e" * 2 + "f" * 2 + "g" * 4
    send(
        *(tool_line(agent_version=version) for version in [*failing, None]),
        *(tool_line(fails=False, agent_version=version) for version in passing),
    )
    slices = call(get_occurrences, id=listed(call)[0].id, days=1, dimension="agent_version").slices
    assert [(one.value, one.by_day[0].share.count, one.by_day[0].share.total) for one in slices] == [
        (version, failing.count(version), (failing + passing).count(version)) for version in shown
    ]


def test_a_window_that_cuts_its_days_counts_only_the_runs_within_it(call, send, clock):
    noon = (clock.now - timedelta(days=3)).replace(hour=12, minute=0, second=0, microsecond=0)
    hours = [24, -1, 12, 0, 23, 11, 25]  # runs arrive in any order
    send(*(tool_line(agent_version="1", started_at=(noon + timedelta(hours=hour)).isoformat()) for hour in hours))
    window = {"id": listed(call)[0].id, "dimension": "agent_version", "since": noon}
    found = call(get_occurrences, **window, until=noon + timedelta(days=1))
    assert [(day.share.count, day.share.total) for day in found.by_day] == [(2, 2), (2, 2)]
    assert found.slices[0].by_day == found.by_day
    empty = call(get_occurrences, **window | {"since": noon + timedelta(days=2)})
    assert (empty.slices, {day.share.total for day in empty.by_day}) == ([], {0})
