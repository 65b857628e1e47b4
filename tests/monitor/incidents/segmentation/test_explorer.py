import pytest

from misstep.monitor.incidents.segmentation import counting
from misstep.operations.incidents import list_dimensions, segment_behavior
from misstep.wire.errors import InvalidInput
from tests.support.faults import listed, tool_line, tool_lines


def segmented(call, **fields):
    return call(segment_behavior, id=listed(call)[0].id, **fields)


def test_the_version_stands_out_among_the_sessions_that_called_the_tool(call, send):
    for region in ("eu", "us"):
        fields = {"attributes": {"region": region}}
        send(*tool_lines(4, agent_version="2", **fields), *tool_lines(6, fails=False, agent_version="1", **fields))
    send(*tool_lines(10, "cancel_order", fails=False, agent_version="2"))
    found = segmented(call)
    assert (found.summary, found.among_callers_of) == ("Seen only on agent_version 2", "issue_refund")
    assert [(one.value, one.rate.count, one.rate.total) for one in found.segments] == [("2", 8, 8), ("1", 0, 12)]
    assert [one.dimension for one in found.ranking] == ["agent_version", "region", "tool"]
    assert [one.rate.value for one in segmented(call, dimension="region").segments] == [0.4, 0.4]
    assert {one.name: one.values for one in call(list_dimensions, agent="support").items}["region"] == 2
    with pytest.raises(InvalidInput, match="Choose from: agent_version, region, tool"):
        segmented(call, dimension="colour")


def test_a_sample_of_heavy_traffic_favours_no_length_of_session_and_is_scaled_up(call, send, monkeypatch):
    monkeypatch.setattr(counting, "MOST_RUNS", 60)
    send(*tool_lines(8, agent_version="2"), *tool_lines(24, fails=False, agent_version="short"))
    send(*(tool_line(fails=False, agent_version="long", session_id=f"chat-{turn % 24}") for turn in range(96)))
    found = segmented(call, dimension="agent_version")
    assert (found.estimated, found.overall.count, found.culprit.value) == (True, 8, "2")
    assert {one.value: one.rate.total for one in found.segments} == pytest.approx(
        {"2": 8, "short": 24, "long": 24}, abs=4
    )


def test_one_long_session_cannot_make_a_culprit(call, send):
    send(*tool_lines(12, session_id="long", agent_version="2"))
    send(*(tool_line(fails=False, agent_version=version) for version in "1" * 15 + "2" * 5))
    found = segmented(call)
    assert (found.culprit, found.overall.count, found.overall.total) == (None, 1, 21)
    assert found.summary == "Nothing stands out across the 1 dimension that could be compared"
