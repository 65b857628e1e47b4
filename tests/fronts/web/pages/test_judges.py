import pytest

from misstep.operations.grading import grade_run, list_backfills
from misstep.operations.ingest import send_runs
from misstep.operations.judges import create_judge, list_judges
from misstep.operations.keys import create_key
from misstep.operations.rules import enforce_rules, give_instructions
from misstep.operations.settings import set_budget, set_model
from misstep.wire import links
from tests.support.lines import refund_line


@pytest.fixture
def judges(call, settle):
    lines = [refund_line(str(number), fails=True, order=f"A-{1000 + number}") for number in range(6)]
    call(send_runs, agent="support", runs=lines)
    settle()
    return {judge.name: judge for judge in call(list_judges).items}


def test_a_deleted_starter_comes_back_in_one_click(server, call, judges):
    server.client.post(f"{links.judge(judges['retry_storm'].id)}/delete")
    assert "1 starter judge is missing: Retry storm" in server.client.get(links.judges("support")).text
    server.client.post("/judges/starters", data={"agent": "support"})
    assert {judge.name for judge in call(list_judges).items} == set(judges)


def test_a_backfill_can_be_stopped(server, call, judges):
    server.client.post("/judges/backfills", data={"agent": "support", "last": ""})
    (backfill,) = call(list_backfills).items
    assert "0 of 6 runs" in server.client.get(links.judges("support")).text
    server.client.post(f"/judges/backfills/{backfill.id}/cancel")
    assert call(list_backfills).items[0].status == "cancelled"


@pytest.mark.sqlite_only
def test_a_rules_judge_counts_its_rules_and_has_no_rubric(server, call):
    call(give_instructions, agent="support", instructions='- Never say "guaranteed".\n- Always be polite.')
    judge_id = call(enforce_rules, agent="support").judge_id
    page, editor = (
        server.client.get(one).text for one in (links.judge(judge_id), links.judge_editor("support", judge_id))
    )
    assert ">2 rules</a>" in page and "guaranteed" not in page
    assert 'name="rubric"' not in editor and "there is no rubric" in editor


def test_a_judges_page_says_what_is_in_the_way(server, call, settle, judges):
    def page_of(judge):
        return server.client.get(links.judge(judge.id)).text

    assert "failing nearly every run" in page_of(judges["tool_error_cascade"])
    assert "failing nearly every run" not in page_of(judges["retry_storm"])
    rude = call(create_judge, agent="support", description="The agent is <b>rude</b>.")
    assert "cannot grade yet" in page_of(rude) and "<b>rude" not in page_of(rude)
    call(send_runs, agent="bare", runs=[{"id": "1", "messages": [{"role": "user", "content": "Hello?"}]}])
    settle()
    assert "Most of its verdicts are uncertain" in page_of(call(list_judges, agent="bare").items[0])
    call(set_model, model="openai:never-called")
    call(set_budget, monthly_cap=0)
    assert "Over the monthly spend cap" in page_of(rude) and "grades on demand" in page_of(rude)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("/judges/999", 404),
        ("/judges/rude", 404),
        ("/judges/99999999999999999999", 400),
        ("/judges?agent=nobody", 404),
        ("/judges?days=never", 400),
        ("/judges/1?days=0", 400),
        ("/judges/1/history?before=7", 404),
        ("/judges/1/history?after=x", 400),
        ("/judges/1/edit?version=7", 404),
        ("/judges/new?draft=[", 400),
        ("/review?judge=nobody", 404),
        ("/review?done=-x&skip=?", 200),
    ],
)
def test_a_wrong_address_gets_a_page_that_explains(server, judges, address, status):
    answer = server.client.get(address)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "text/html; charset=utf-8")


@pytest.mark.sqlite_only
def test_a_viewer_reads_judges_and_changes_none(server, call, judges):
    server.client.headers["Authorization"] = f"Bearer {call(create_key, role='viewer').key}"
    for address in ("/judges", "/judges/1", "/judges/1/history", "/review", "/settings"):
        answer = server.client.get(address)
        assert answer.status_code == 200
        assert not any(control in answer.text for control in ("/edit", "/judges/new", "Agree", "/settings/keys"))
    for address in ("/judges/1/edit", "/judges/1/delete", "/judges/starters"):
        assert server.client.post(address, data={"enabled": "false", "step": "confirm"}).status_code == 403


def test_a_judges_latest_fails_are_of_live_runs_as_its_numbers_are(server, call, store):
    steps = [{"id": "1", "kind": "tool", "name": "issue_refund", "input": {"order": 17}, "error": "card declined"}]
    run = {"task_input": "Refund order 17", "steps": steps, "response_text": "Your refund has been issued."}
    live, tested = store(run | {"id": "1"}, run | {"id": "2", "traffic": "test"})
    judge = next(one for one in call(list_judges, agent="shop/support").items if one.name == "tool_error_cascade")
    call(grade_run, id=tested)

    shown = server.client.get(links.judge(judge.id)).text

    assert live in shown and tested not in shown
