from datetime import timedelta

import pytest

from misstep.accounts.callers import Caller, Role
from misstep.monitor.automations.firing import ACT, MATCH, WHILE_GRADING
from misstep.operations import automations
from misstep.operations.alerts import list_alerts
from misstep.operations.behaviors import list_behaviors
from misstep.operations.incidents import list_incidents, mute_incident
from misstep.operations.ingest import send_runs
from misstep.operations.judges import create_judge, delete_judge, edit_judge, list_judges
from misstep.operations.operation import Call
from misstep.operations.saved_views import list_views, save_view
from misstep.operations.settings import set_budget
from misstep.wire.errors import Forbidden, MisstepError
from tests.support.alerts import refund_under_test
from tests.support.lines import chat_line, refund_line


@pytest.fixture
def automate(call, send):
    send(chat_line("hello", "Hello", "Hello. How can I help?"))

    def create(*filters, **fields):
        spec = {"name": "Refunds", "action": {"type": "notify"}, "cooldown_minutes": 0, "filters": list(filters)}
        return call(automations.create_automation, agent="support", **spec | fields)

    return create


def history(call, automation):
    return call(automations.list_firings, id=automation.id).items[::-1]


def notices(call):
    return call(list_alerts, kind="automation").items[::-1]


@pytest.mark.parametrize(
    ("filters", "match", "matched"),
    [
        ([{"verdict": "fail"}], "all", {0, 1}),
        ([{"verdict": "fail"}, {"attribute": ["region=eu"]}], "all", {0}),
        ([{"verdict": "fail"}, {"attribute": ["region=eu"]}], "any", {0, 1, 2}),
        ([{"verdict": "pass", "tool": "issue_refund"}], "all", {2, 3}),
        ([{"graded": False}], "all", set()),
        ([{}], "all", {0, 1, 2, 3}),
    ],
)
def test_it_fires_for_the_finished_runs_that_its_preview_counts(call, send, automate, filters, match, matched):
    automation = automate(*filters, match=match)
    cases = [(True, "eu"), (True, "us"), (False, "eu"), (False, "us")]
    ids = send(*(refund_line(str(case), fails=case[0], attributes={"region": case[1]}) for case in cases))
    assert {firing.run_id for firing in history(call, automation)} == {ids[index] for index in matched}
    assert {alert.link for alert in notices(call)} == {f"/runs/{ids[index]}" for index in matched}
    preview = call(automations.preview_automation, agent="support", filters=filters, match=match)
    assert {run.id for run in preview.latest} & set(ids) == {ids[index] for index in matched}


def test_it_ignores_other_agents_other_traffic_old_runs_and_those_from_before_it(call, send, automate, clock):
    send(refund_line("before", fails=False))
    automation = automate({"verdict": "fail"})
    send(refund_line("other", fails=True), agent="billing")
    send(
        refund_line("before", fails=True),
        refund_under_test("test", fails=True),
        refund_line("old", fails=True, started_at=(clock.now - timedelta(days=2)).isoformat()),
    )
    assert history(call, automation) == []


def test_the_cooldown_holds_runs_back_and_the_next_alert_counts_them(call, send, automate, clock):
    automation = automate({"verdict": "fail"}, cooldown_minutes=None)
    for index, minutes in enumerate([0, 10, 49, 1]):
        clock.advance(timedelta(minutes=minutes))
        send(refund_line(str(index), fails=True))
    assert [firing.status for firing in history(call, automation)] == ["done", "held_back", "held_back", "done"]
    assert notices(call)[1].text.endswith("held back 2 runs.")
    saved = call(automations.get_automation, id=automation.id)
    preview = call(automations.preview_automation, agent="support", filters=[{"verdict": "fail"}], cooldown_minutes=60)
    assert (saved.fired, saved.held_back, preview.fired, preview.matched) == (2, 2, 2, 4)


def test_neither_a_revision_nor_a_repeated_task_fires_it_twice(call, send, automate, installation, settle):
    automation = automate({"verdict": "fail"})
    send(refund_line("one", fails=True))
    send(refund_line("one", fails=True, error="Error: declined"))
    (firing,) = history(call, automation)
    with installation.write() as tx:
        MATCH.add(tx, range(5))
        ACT["notify"].add(tx, {firing.id: {"held_back": 0}})
    settle()
    assert (history(call, automation), len(notices(call))) == ([firing], 1)


@pytest.fixture
def second_opinion(call, model):
    """A judge that only a model grades, on demand. The starter judges use no model."""
    for judge in call(list_judges, agent="support").items:
        call(edit_judge, id=judge.id, share=0)
    return call(create_judge, agent="support", name="tone", description="The agent is rude.")


def test_judges_that_trigger_each_other_grade_a_run_once(call, send, automate, model, second_opinion):
    action = {"type": "run_judge", "judge": "tone"}
    first, second = automate({"errors": True}, action=action), automate({"judge": "tone"}, action=action)
    told = automate({"judge": "tone", "verdict": "pass"})
    send(refund_line("failed", fails=True), refund_line("fine", fails=False))
    details = [[firing.detail for firing in history(call, one)] for one in (first, second, told)]
    assert details == [["tone gave pass."], ["tone gave pass."], ["Raised an alert."]]
    assert len([request for request in model.requests if "The agent is rude." in str(request.body)]) == 1


def test_the_history_says_when_the_spend_cap_stopped_a_judge(call, send, automate, second_opinion):
    automation = automate({}, action={"type": "run_judge", "judge": "tone"})
    call(set_budget, monthly_cap=0)
    send(refund_line("one", fails=False))
    (firing,) = history(call, automation)
    assert firing.status == "failed"
    assert "spend cap" in firing.detail


def test_a_run_is_not_finished_until_a_model_has_read_it(call, send, automate, model, second_opinion, clock, settle):
    call(edit_judge, id=second_opinion.id, continuous=True, share=1)
    evidence = [{"step": 2, "quote": "Find it yourself."}]
    model.script = [{"verdict": "fail", "reason": "Rude.", "summary": "Is rude", "evidence": evidence}]
    passing, failing = automate({"verdict": "pass"}), automate({"verdict": "fail"})
    send(*(chat_line(str(index), "Where is it?", "Find it yourself.") for index in range(20)))
    clock.advance(WHILE_GRADING)
    settle()
    assert (len(history(call, passing)), len(history(call, failing))) == (0, 20)


def test_a_behavior_triggers_it_unless_its_incident_is_muted(call, send, automate, clock):
    send(*(refund_line(str(index), fails=True) for index in range(3)))
    automation = automate({"behavior": call(list_behaviors).items[0].id})
    send(refund_line("heard", fails=True))
    call(mute_incident, id=call(list_incidents).items[0].id, until=clock.now + timedelta(days=1))
    send(refund_line("muted", fails=True))
    assert ["muted" in firing.detail for firing in history(call, automation)] == [False, True]
    assert len(notices(call)) == 1


def test_it_follows_a_judge_that_is_renamed_and_so_does_a_saved_view(call, send, automate):
    judge = call(list_judges, agent="support").items[0]
    automation = automate({"judge": judge.name.upper()}, action={"type": "run_judge", "judge": judge.name})
    call(save_view, agent="support", name="Graded", filter={"judge": judge.name})
    call(edit_judge, id=judge.id, name="renamed")
    send(refund_line("one", fails=True))
    assert [firing.detail.split()[:2] for firing in history(call, automation)] == [["renamed", "gave"]]
    assert [view.filter.judge for view in call(list_views).items] == ["renamed"]


def test_one_whose_judge_was_deleted_says_so_and_stops_no_other(call, send, automate):
    judge = call(list_judges, agent="support").items[0]
    stuck, working = automate({"judge": judge.name}), automate({})
    call(delete_judge, id=judge.id)
    assert [alert.title for alert in notices(call)] == [f"An automation has stopped: {stuck.name}"]
    send(refund_line("one", fails=True))
    assert judge.name in call(automations.get_automation, id=stuck.id).problem
    assert (len(history(call, stuck)), len(history(call, working))) == (0, 1)
    assert not call(automations.edit_automation, id=stuck.id, enabled=False).enabled


def test_with_none_enabled_a_run_causes_no_work_and_resuming_looks_at_new_runs_only(call, send, automate, installation):
    automation = automate({}, enabled=False)
    call(send_runs, agent="support", runs=[refund_line("while paused", fails=True)])
    with installation.read() as tx:
        assert MATCH.owed(tx) == 0
    call(automations.edit_automation, id=automation.id, enabled=True)
    ids = send(refund_line("after", fails=True))
    assert [firing.run_id for firing in history(call, automation)] == ids


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("filters", "fields", "cause"),
    [
        ([], {}, "at least 1"),
        ([{"verdikt": "fail"}], {}, "no such field"),
        ([{"since": "2026-01-01"}], {}, "as they arrive"),
        ([{"judge": "nobody"}], {}, "no judge"),
        ([{"attribute": ["region"]}], {}, "key=value"),
        ([{}], {"action": {"type": "page_me"}}, "notify"),
        ([{}], {"action": {"type": "run_judge", "judge": "nobody"}}, "no judge"),
    ],
)
def test_one_that_cannot_work_is_refused(automate, filters, fields, cause):
    with pytest.raises(MisstepError, match=cause):
        automate(*filters, **fields)


def test_a_limited_key_cannot_reach_another_agents_automation(automate, installation):
    automation = automate({})
    limited = Call(installation, Caller(name="key", role=Role.EDITOR, agents=frozenset({"billing"})))
    assert limited(automations.list_automations).items == []
    for operation in ("get_automation", "edit_automation", "delete_automation", "list_firings"):
        with pytest.raises(Forbidden):
            limited(getattr(automations, operation), id=automation.id)
