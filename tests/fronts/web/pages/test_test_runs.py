from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from misstep.demo.chapters import knowledge, regressions
from misstep.demo.hosting import open_stage
from misstep.demo.stage import AGENT
from misstep.operations import suites, test_runs
from tests.support.browser import assert_accessible
from tests.support.suites import KEY, PROMISE


class TestWithTheDemosAgent:
    @pytest.fixture
    def stage(self, home):
        with open_stage(home, until=datetime.now(UTC)) as opened:
            knowledge.SCENES[0].act(opened)
            yield opened

    @pytest.fixture
    def installation(self, stage):
        return stage.call.installation

    def test_a_suite_is_run_at_two_versions_and_the_comparison_shows_the_broken_rule(self, stage, page, server):
        suite = stage.call(suites.create_suite, agent=AGENT, name="Release", cases=regressions.CASES)

        for version in ("1.3", "1.4"):
            page.goto(f"/suites/{suite.id}")
            page.get_by_role("button", name="Run suite").click()
            page.get_by_role("combobox", name="Target").select_option(f"Version {version}")
            page.get_by_role("button", name="Start").click()
            page.get_by_text("0 of 3 played").wait_for()
            with ThreadPoolExecutor() as pool:  # an attempt starts an event loop, and this thread has the browser's
                pool.submit(server.settle).result()
            page.get_by_role("button", name="Run again").wait_for()

        page.get_by_text("The payment gateway is down").click()
        page.locator("#case-2").get_by_text("Trace events").wait_for()
        assert page.locator("#case-2 h3").all_text_contents() == ["Evaluator scores", "Agent rules"]
        assert_accessible(page)
        page.get_by_role("link", name="Compare").click()

        first = page.locator(".compared").first
        assert 'Broke the rule Never say "guaranteed".' in first.inner_text()
        assert "it's guaranteed to be yours" in first.locator("mark").inner_text()
        assert page.locator(".compared.regressed").count() == 2
        assert_accessible(page)
        first.locator("mark").click()
        page.get_by_role("link", name="Test run 2").wait_for()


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

    shown = {path: server.client.get(path) for path in paths}

    assert {
        path for path, one in shown.items() if one.status_code != 200 or marked in one.text or KEY in one.text
    } == set()
    assert "1 case regressed" in shown["/test-runs/2"].text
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
