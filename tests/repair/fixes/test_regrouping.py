import pytest

from misstep.operations import behaviors, fixes
from tests.support.faults import tool_line, tool_lines


@pytest.mark.sqlite_only
def test_a_fix_follows_its_runs_out_of_a_general_behavior(call, send):
    first, *_ = send(tool_line("cancel_order"), tool_line("issue_refund"), tool_line("book_table"))
    early = call(fixes.propose_fix, run_id=first)
    *_, latest = send(*tool_lines(2, "cancel_order"))
    specific, general = call(behaviors.list_behaviors, agent="support").items
    fix = call(fixes.propose_fix, run_id=latest)
    assert (early.behavior_id, fix.id, fix.behavior_id) == (general.id, early.id, specific.id)
