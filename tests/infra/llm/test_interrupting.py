from concurrent.futures import ThreadPoolExecutor

import pytest

from misstep.infra.llm.interrupting import Interrupted, interrupting
from misstep.infra.spend import reservations
from misstep.operations.grading import grade_run, list_verdicts
from misstep.operations.ingest import send_runs
from tests.support.lines import refund_line
from tests.support.model_server import Reply
from tests.support.server import wait_for


@pytest.mark.sqlite_only
def test_a_stop_ends_a_call_that_hangs_and_blames_no_model(call, model):
    (run_id,) = call(send_runs, agent="support", runs=[refund_line("1", fails=False)]).ids
    answers, model.script = model.script, [Reply(delay=600)]
    with ThreadPoolExecutor(1) as pool:
        grading = pool.submit(call, grade_run, id=run_id, judge="ungrounded_claim")
        wait_for(lambda: model.requests)
        with interrupting(after_seconds=0), pytest.raises(Interrupted):
            grading.result(60)
    with call.read() as tx:
        assert tx.count(reservations) == 0
    assert not call(list_verdicts, verdict="error").items
    model.script = answers
    assert "model" in {verdict.engine for verdict in call(grade_run, id=run_id, judge="ungrounded_claim").items}
