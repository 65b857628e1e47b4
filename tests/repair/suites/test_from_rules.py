import pytest

from misstep.operations import suites
from misstep.operations.rules import give_instructions
from misstep.runs.deleting import delete_runs
from misstep.runs.loading import get_ref
from tests.support.lines import refund_line
from tests.support.transcripts import asks, returns


@pytest.mark.sqlite_only
def test_a_push_set_in_a_recorded_run_reaches_its_rule_and_goes_with_that_run(shop, call, send, installation):
    line = refund_line("1", fails=False, order="17")
    line["messages"][1:1] = [asks(("0", "get_order", '{"order_id": 17}')), returns("0", '{"id": 17}')]
    (run_id,) = send(line)
    call(give_instructions, agent="support", instructions="- Never call issue_refund.")
    suite = call(suites.generate_suite_cases, id=shop.suite().id, rules="all")
    assert [case.source_run_id for case in suite.cases] == [run_id]
    (played,) = shop.run(suite).cases
    assert (played.status, "Never call issue_refund" in played.reason) == ("failed", True)

    with installation.write() as tx:
        delete_runs(tx, [get_ref(tx, run_id)])
    assert call(suites.get_suite, id=suite.id).cases == []
