from datetime import timedelta

import pytest

from misstep.monitor.health.retention import delete_older_than
from misstep.operations.sessions import get_report_settings, get_session
from misstep.wire import links
from tests.support.browser import assert_accessible
from tests.support.html import fetch
from tests.support.instructed import LOOK_FIRST, instructed_line
from tests.support.reports import let_pass, turn

pytestmark = pytest.mark.sqlite_only

ODD = "<b>a/runs</b>"


@pytest.fixture
def score(call, send, settle, clock):
    """Of the one unhealthy session."""
    lines = [instructed_line(str(number), session_id=name) for number, name in enumerate((ODD, "..", "two\nlines"))]
    send(lines[0], turn(9, ODD, fails=True), *lines[1:])
    let_pass(clock, settle, minutes=31)
    return call(get_session, id=ODD).health_score


def post(server, path, **fields):
    return server.client.post(path, data=fields, headers={"Origin": server.url}, follow_redirects=True)


def test_health_shows_on_home_and_the_overview_and_every_listed_session_opens(server, score):
    rolling = str(round((score + 2 * 100 + 3 * 100) / 6))
    assert fetch(server, "/").one(kind="score").text == f"{rolling} of 100: Healthy, over its last 3 sessions"
    assert fetch(server, links.overview("support")).one("a", "band-green").one(kind="stat-value").text == rolling
    rows = fetch(server, links.sessions("support", sort="worst")).all(kind="row-link")
    shown = [fetch(server, row.attributes["href"]).one(kind="health-score").one("strong").text for row in rows]
    assert shown == [str(score), "100", "100"]
    assert len(fetch(server, links.sessions("support", pattern="tool_misuse")).all(kind="row-link")) == 1
    assert "No session matches" in fetch(server, links.sessions("support", band="red")).text


def test_an_expired_report_says_so_and_can_be_made_anew(server, installation, clock, score):
    with installation.write() as tx:
        delete_older_than(tx, clock.now + timedelta(seconds=1), 10)
    page = fetch(server, links.session("support", ODD))
    assert "The report has expired." in page.text and "Please refund" in page.text and not page.all(kind="finding")
    assert server.client.get(links.export("session", "pdf", id=ODD)).status_code == 410
    assert "Worth a look" in post(server, "/sessions/report", agent="support", id=ODD).text


def test_report_settings_are_saved_from_the_settings_page(server, call):
    assert post(server, "/settings/reports", idle_minutes="5", percent="half").status_code == 400
    assert post(server, "/settings/reports", idle_minutes="5", percent="50", automatic="false").status_code == 200
    assert dict(call(get_report_settings)) == {"idle_minutes": 5, "model_share": 0.5, "automatic": False}


def test_a_report_is_read_exported_and_followed_to_its_step(server, page, score):
    page.goto(server.url + links.session("support", ODD))
    assert_accessible(page)
    assert page.locator(".health-score").inner_text().split("\n") == [str(score), "Worth a look"]
    assert LOOK_FIRST in page.locator(".rule-report").inner_text()
    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    assert download.value.suggested_filename == "session-b-a-runs-b.json"
    assert f'"health_score": {score}' in download.value.path().read_text()
    page.keyboard.press("Escape")
    page.locator(".occurrence .place").first.click()
    assert "A-1009 has been issued" in page.locator(".step.chosen").inner_text()
