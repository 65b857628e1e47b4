import pytest

from misstep.monitor.automations.actions.add_to_suite import USUAL_MOST_CASES
from misstep.operations import test_runs
from misstep.operations.automations import list_automations
from tests.support.html import fetch
from tests.support.suites import KEY, PROMISE, REFUND


@pytest.mark.sqlite_only
def test_every_page_draws_in_every_state_and_text_stays_text(shop, server, call):
    marked = "<b>bold</b>"
    cases = [
        PROMISE | {"name": marked, "tags": [marked], "never_says": [marked]},
        {"turns": ["crash"]},
        {"goal": marked * 2},
    ]
    suite = shop.suite(*cases, name=marked)
    shop.run(suite, label=marked, agent_version=marked)
    shop.run(suite, "eager", repeats=2)
    call(test_runs.cancel_test_run, id=shop.start(suite).id)
    shop.start(suite)
    paths = ["/suites", "/suites/1", "/suites/1/cases/1", "/suites/targets?edit=1", "/test-runs", "/rules"]
    paths += [f"/test-runs/{number}{rest}" for number in (2, 3, 4) for rest in ("", "/compare", "/cases/1", "/cases/3")]

    shown = {path: server.client.get(path) for path in [*paths, "/test-runs/2/change"]}

    assert {
        path for path, one in shown.items() if one.status_code != 200 or marked in one.text or KEY in one.text
    } == set()
    assert "1 case regressed" in shown["/test-runs/2/change"].text
    assert "1 of 3 rules" in shown["/rules"].text


@pytest.mark.sqlite_only
def test_a_target_is_saved_from_its_form_and_a_webhooks_secret_is_shown_once(shop, server, call):
    def post(**fields):
        return server.client.post("/suites/targets", data=fields, follow_redirects=True).text

    refused = post(name="eager", settings="{temperature: 0}", api_key="typed-key")
    post(name="eager", model="other", settings='{"temperature": 0}', api_key="", url="")
    made = post(name="Staging", kind="webhook", url=shop.endpoint.url)

    assert "not valid JSON" in refused and "typed-key" not in refused
    eager = call(test_runs.list_test_targets, agent="support").items[1]
    assert (eager.model, eager.settings, eager.has_secret) == ("other", {"temperature": 0}, True)
    assert "whsec_" in made and "whsec_" not in server.client.get("/suites/targets").text


@pytest.mark.sqlite_only
def test_an_automation_that_fills_a_suite_needs_only_the_suites_name(shop, page, call):
    page.goto("/automations/new?agent=support&errors=true")
    page.get_by_label("Name", exact=True).fill("Keep errors")
    page.get_by_label("Add to a suite").check()
    page.get_by_label("Suite", exact=True).fill("Seen")
    page.get_by_role("button", name="Save automation").click()
    page.wait_for_url("**/automations/1")

    assert call(list_automations, agent="support").items[0].action.most_cases == USUAL_MOST_CASES


@pytest.mark.sqlite_only
def test_a_broken_rule_names_its_turn_and_shows_what_the_agent_did_on_it(shop, server):
    suite = shop.suite(REFUND | {"turns": [*PROMISE["turns"], *REFUND["turns"]]})
    shop.run(suite, "eager")
    shop.call(test_runs.save_test_target, agent="support", name="careful", system_prompt="- Never call issue_refund.")
    shop.run(suite)

    said, called = (fetch(server, f"/test-runs/{number}").one(kind="broken") for number in (1, 2))

    assert "Turn 1" in said.one(kind="rule-quote").text and not said.all(kind="trace-event")
    assert all(words in called.one(kind="rule-quote").text for words in ("Turn 2", "issue_refund"))
    assert len(called.all(kind="trace-event")) == 2
