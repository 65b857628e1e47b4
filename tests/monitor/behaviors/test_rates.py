from datetime import timedelta

from misstep.operations.behaviors import get_behavior, get_occurrences
from tests.support.faults import listed, tool_lines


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
