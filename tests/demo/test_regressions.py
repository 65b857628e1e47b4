from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from misstep.demo.chapters import knowledge, regressions
from misstep.demo.hosting import open_stage
from misstep.demo.stage import AGENT
from misstep.operations import suites
from tests.support.browser import assert_accessible


@pytest.fixture
def stage(home):
    with open_stage(home, until=datetime.now(UTC)) as opened:
        knowledge.SCENES[0].act(opened)
        yield opened


@pytest.fixture
def installation(stage):
    return stage.call.installation


def test_a_suite_is_run_at_two_versions_and_the_comparison_shows_the_broken_rule(stage, page, server):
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
