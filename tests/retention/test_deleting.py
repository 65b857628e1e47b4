from datetime import timedelta

import pytest

from misstep.accounts.callers import Caller, Role
from misstep.infra.jobs import backlog
from misstep.operations import automations, fixes, incidents, retention, suites
from misstep.operations.ingest import send_runs
from misstep.operations.operation import Call
from misstep.operations.overview import get_status, list_agents
from misstep.operations.runs import get_run, list_runs
from misstep.retention import agents
from misstep.wire.errors import Forbidden, NotFound
from tests.support import otlp
from tests.support.fixes import AGENT, SHORT, TOO_LONG
from tests.support.lines import chat_line, refund_line
from tests.support.remains import filled_tables, tables_holding

SECRET = "zanzibar"
# They belong to the installation, and not to any agent.
SHARED_TABLES = {"counters", "preferences", "tasks"}


def whole_story(lender, call):
    """A telling word in one session, which is then graded, alerted on, replayed and pinned."""
    lender.live(SHORT)
    call(
        automations.create_automation,
        agent=AGENT,
        name="Fails",
        filters=[{"verdict": "fail"}],
        action={"type": "notify"},
    )
    run_id = lender.answer(f"Please extend loan L-77 by {TOO_LONG} days, as I am in {SECRET}.", session_id="far/away")
    lender.settle()
    lender.live(TOO_LONG, TOO_LONG)
    lender.receive()
    fix = lender.test(call(fixes.propose_fix, agent=AGENT, run_id=run_id))
    suite = call(suites.create_suite, agent=AGENT, name="Loans")
    call(suites.add_suite_cases, id=suite.id, run_ids=[run_id])
    return fix


def test_nothing_that_quoted_a_deleted_session_is_left_and_nothing_of_a_deleted_agent(lender, call, installation):
    fix = whole_story(lender, call)
    quoting = tables_holding(installation, SECRET)
    assert {"runs", "run_bodies", "run_words", "alerts", "replay_cases", "suite_cases"} <= quoting

    assert call(retention.delete_session, id="far/away").runs == 1
    lender.settle()

    assert tables_holding(installation, SECRET) == tables_holding(installation, "far/away") == set()
    assert lender.get(fix).status == "test_passed"
    assert len(call(list_runs, agent=AGENT).items) == 3

    call(fixes.start_canary, id=fix.id)
    lender.answer(f"Please extend loan L-78 by {TOO_LONG} days.")
    assert lender.client.flush(60)
    assert call(retention.delete_agent, agent=AGENT).finished  # with work still owed
    lender.wait(days=8)

    assert filled_tables(installation) <= SHARED_TABLES
    assert tables_holding(installation, "loan") == set()
    assert call(get_status).runs == 0
    with installation.read() as tx:
        assert not tx.count(backlog.tasks, backlog.tasks.c.error.is_not(None))


def test_a_deleted_trace_takes_its_spans_and_their_count(server, call, installation, clock):
    for trace in ("a" * 32, "b" * 32):
        server.client.post(
            "/v1/traces",
            content=otlp.as_json(otlp.traces_request(otlp.false_refund(trace))),
            headers={"content-type": "application/json"},
        )
    clock.advance(timedelta(seconds=2))
    server.settle()
    before = call(get_status)

    assert server.client.delete(f"/api/v1/runs/{'a' * 32}").json()["runs"] == 1

    after = call(get_status)
    assert (after.runs, after.spans) == (1, before.spans // 2)
    assert tables_holding(installation, "a" * 32) == set()
    assert server.client.delete(f"/api/v1/runs/{'a' * 32}").status_code == 404


def test_an_incident_whose_runs_are_all_deleted_is_resolved(send, call):
    ids = send(*(refund_line(str(number), fails=True) for number in range(3)))
    assert [one.status for one in call(incidents.list_incidents).items] == ["open"]

    for run_id in ids:
        call(retention.delete_run, id=run_id)

    assert [one.status for one in call(incidents.list_incidents).items] == ["resolved"]


@pytest.mark.sqlite_only
def test_deleting_a_turn_leaves_the_verdicts_of_later_turns(send, call, settle):
    first, second = send(refund_line("1", fails=False, session_id="s"), chat_line("2", "And?", "Done.", session_id="s"))
    verdicts = call(get_run, id=second).verdicts

    call(retention.delete_run, id=first)
    settle()

    assert call(get_run, id=second).verdicts == verdicts


@pytest.mark.sqlite_only
def test_a_large_agent_is_finished_in_the_background_and_others_stay(call, settle, monkeypatch):
    monkeypatch.setattr(agents, "RUNS_AT_ONCE", 1)
    for agent in ("large", "other"):
        call(send_runs, agent=agent, runs=[chat_line(str(number), "Hi", "Hello") for number in range(12)])

    deleted = call(retention.delete_agent, agent="large")
    settle()

    assert (deleted.runs, deleted.finished) == (12, False)
    assert [(one.name, one.runs) for one in call(list_agents).items] == [("other", 12)]


@pytest.mark.sqlite_only
def test_only_those_who_reach_a_run_may_delete_it(send, installation):
    [run_id] = send(chat_line("1", "Hi", "Hello", session_id="s"))
    limited = Call(installation, Caller(name="key", role=Role.EDITOR, agents=frozenset({"other"})))

    with pytest.raises(Forbidden):
        limited(retention.delete_run, id=run_id)
    with pytest.raises(NotFound):
        limited(retention.delete_session, id="s")
    with pytest.raises(Forbidden):
        Call(installation, Caller(name="key", role=Role.EDITOR))(retention.delete_agent, agent="support")


@pytest.mark.sqlite_only
def test_the_pages_delete_a_run_a_session_and_an_agent(send, server, call):
    run_id, *_ = send(*(chat_line(name, "Hi", "Hello", session_id=f"chat/{name}") for name in "abc"))
    assert "Delete the run" in server.client.get(f"/runs/{run_id}").text

    server.client.post(f"/runs/{run_id}/delete")
    server.client.post("/sessions/delete", data={"agent": "support", "id": "chat/b"})
    assert [run.source_id for run in call(list_runs).items] == ["c"]

    refused = server.client.post("/settings/deleting", data={"doomed": "support", "typed": "suport"})
    assert "Nothing was deleted" in refused.text
    assert call(list_agents).items
    server.client.post("/settings/deleting", data={"doomed": "support", "typed": "support"})
    assert not call(list_agents).items
