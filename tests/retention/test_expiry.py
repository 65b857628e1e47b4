from datetime import timedelta

import pytest

from misstep.operations import fixes, retention, suites
from misstep.operations.runs import list_runs
from misstep.operations.sessions import get_session
from misstep.retention import expiry
from misstep.wire.errors import MisstepError
from tests.support.fixes import AGENT
from tests.support.lines import chat_line


def kept(call, **filters):
    return {run.source_id or run.id for run in call(list_runs, **filters).items}


def test_runs_are_kept_until_a_period_is_set_and_then_by_their_arrival(send, call, clock, settle, monkeypatch):
    monkeypatch.setattr(expiry, "RUNS_AT_ONCE", 2)
    pinned, *_ = send(*(chat_line(name, "Hi", "Hello") for name in ("pinned", "a", "b", "c")))
    call(suites.add_suite_cases, id=call(suites.create_suite, agent="support", name="Kept").id, run_ids=[pinned])
    clock.advance(timedelta(days=400))
    send(chat_line("history", "Hi", "Hello", started_at="2020-01-01T00:00:00Z"))
    assert len(kept(call)) == 5
    assert call(retention.preview_retention, run_days=30).model_dump() == {"runs": 3, "spared": 1}

    call(retention.set_retention, run_days=30)
    clock.advance(timedelta(hours=1))
    settle()

    assert kept(call) == {"pinned", "history"}


def test_a_fix_spares_its_runs_and_its_test_until_it_is_given_up(lender, call):
    fix = lender.passed()
    live, replayed = kept(call, agent=AGENT), kept(call, agent=AGENT, traffic="replay")
    call(retention.set_retention, run_days=1)

    lender.wait(days=2)
    assert replayed
    assert (kept(call, agent=AGENT), kept(call, agent=AGENT, traffic="replay")) == (live, replayed)

    call(fixes.dismiss_fix, id=fix.id)
    lender.wait(hours=1)
    assert kept(call, agent=AGENT) == kept(call, agent=AGENT, traffic="replay") == set()


def test_a_report_goes_after_90_days_and_its_runs_stay(send, call, clock, settle):
    [run_id] = send(chat_line("1", "Hi", "Hello"))
    for days in (1, 88):
        clock.advance(timedelta(days=days))
        settle()
    assert call(get_session, id=run_id).health_score == 100

    clock.advance(timedelta(days=3))
    settle()

    with pytest.raises(MisstepError, match=r"retention|kept"):
        call(get_session, id=run_id)
    assert kept(call) == {"1"}


@pytest.mark.sqlite_only
def test_a_period_that_is_left_out_stays_and_the_form_can_clear_one(call, server):
    assert call(retention.get_retention).model_dump() == {"run_days": None, "report_days": 90}
    call(retention.set_retention, run_days=30)
    assert call(retention.set_retention, report_days=10).model_dump() == {"run_days": 30, "report_days": 10}

    assert "0 runs would be deleted" in server.client.post("/settings/retention/preview", data={"run_days": 5}).text
    server.client.post("/settings/retention", data={"run_days": "", "report_days": 10})

    assert call(retention.get_retention).run_days is None
