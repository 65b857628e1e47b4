import re
from datetime import timedelta

import pytest

from misstep.operations import behaviors, incidents
from misstep.operations.overview import get_summary
from misstep.operations.users import add_user
from tests.support.browser import assert_accessible
from tests.support.faults import listed, tool_lines
from tests.support.html import fetch

pytestmark = pytest.mark.sqlite_only

MARKUP = "<script>alert(1)</script>"


@pytest.fixture
def failed_ids(send):
    ids = send(*tool_lines(8, agent_version="1.4", attributes={"plan": MARKUP}))
    send(*tool_lines(12, fails=False, agent_version="1.3", attributes={"plan": MARKUP}))
    return ids


def article(response):
    return re.search(r"<article.*</article>", response.text, re.DOTALL)[0]


def test_every_page_shows_the_behavior_and_keeps_text_as_text(failed_ids, call, server):
    call(behaviors.review_behavior, id=1, name=MARKUP)
    pages = ["/behaviors", "/behaviors/1?dimension=plan", "/incidents", "/incidents/1", "/overview", "/runs?behavior=1"]
    for path in [*pages, f"/runs/{failed_ids[0]}"]:
        response = server.client.get(path)
        assert (response.status_code, MARKUP in response.text, "&lt;script&gt;" in response.text) == (200, False, True)


@pytest.mark.parametrize(
    ("path", "status", "text"),
    [
        ("/behaviors", 200, "No behaviors yet"),
        ("/incidents", 200, "No incident is open"),
        ("/behaviors/7", 404, "no behavior 7"),
        ("/incidents/seven", 400, "valid integer"),
        ("/behaviors?status=odd", 400, "status"),
        ("/public/wrong", 404, "not available"),
    ],
)
def test_an_empty_or_wrong_page_says_why(send, server, path, status, text):
    send(*tool_lines(1, fails=False))
    response = server.client.get(path)
    assert (response.status_code, text in response.text) == (status, True)


def test_forms_merge_dismiss_and_set_thresholds(failed_ids, send, call, server):
    send(*tool_lines(3, "cancel_order"))
    server.client.post("/behaviors/2/merge", data={"into": 1})
    assert server.client.get("/behaviors/2", follow_redirects=False).headers["location"] == "/behaviors/1"
    refused = server.client.post("/incidents/1/mute", data={"until": "2020-01-01"})
    assert (refused.status_code, "has passed" in refused.text) == (400, True)
    server.client.post("/behaviors/1/dismiss")
    server.client.post("/behaviors/rediscover")
    assert listed(call) == []
    assert "Restore" in server.client.get("/behaviors/1").text
    server.client.post("/settings/incidents", data={"sessions": 9, "percent": 2, "hours": 6})
    assert call(incidents.get_incident_thresholds).sessions == 9
    assert 'name="sessions"' in server.client.get("/settings").text


def test_the_public_report_is_the_preview_needs_no_key_and_leads_nowhere(failed_ids, call, server):
    form = {"message": MARKUP, "quotes": "true"}
    preview = server.client.post("/incidents/1/reports/new", data=form, follow_redirects=True)
    published = server.client.post(preview.url.path, data={"lifetime": "week"})
    path = re.search(r"/public/[\w-]+", published.text)[0]
    call(add_user, name="admin", role="admin", password="a long enough password")
    public = server.client.get(path)
    assert server.client.get("/incidents/1", follow_redirects=False).status_code == 303
    assert article(public) == article(preview)
    assert "agent_version 1.4" in public.text
    assert not re.search(r"<a\b|<form|<script>|support", public.text.replace("supporting", ""))
    assert (public.headers["referrer-policy"], public.headers["x-robots-tag"]) == ("no-referrer", "noindex, nofollow")


def test_a_person_flags_a_run_reviews_a_behavior_and_works_its_incident(failed_ids, call, page):
    page.goto(f"/runs/{failed_ids[0]}")
    page.get_by_role("button", name="Flag a behavior").click()
    page.get_by_label("Name", exact=True).fill("Sounds curt")
    page.get_by_label("What to look for").fill("It answers in one line.")
    page.get_by_role("button", name="Flag", exact=True).click()
    page.get_by_text("Nothing is looking for this behavior.").wait_for()
    page.goto("/behaviors")
    assert_accessible(page)
    page.get_by_role("link", name="issue_refund").click()
    page.get_by_role("button", name="Mark as reviewed").click()
    page.get_by_text("Seen only on agent_version 1.4").wait_for()
    assert_accessible(page)
    page.get_by_role("link", name="Open incident").click()
    page.get_by_role("button", name="Mute").click()
    page.get_by_role("dialog").get_by_role("button", name="Mute").click()
    page.get_by_role("button", name="Unmute").wait_for()
    assert_accessible(page)
    assert [(one.run_count, one.novel) for one in listed(call)] == [(8, False), (1, False)]


def test_a_count_in_a_list_links_to_exactly_its_runs(failed_ids, send, server, clock):
    send(*tool_lines(2, started_at=(clock.now - timedelta(days=20)).isoformat()))
    for path, expected in [("/behaviors", [8, 10]), ("/behaviors?days=30", [10]), ("/incidents", [8])]:
        counts = [link for link in fetch(server, path).all("tbody")[0].all("a") if link.text[0].isdigit()]
        behind = [len(fetch(server, link.attributes["href"]).all(kind="row-link")) for link in counts]
        assert [int(link.text.split()[0]) for link in counts] == behind == expected


def test_the_overview_shows_the_largest_incidents_however_many_opened_since(failed_ids, send, call):
    for tool in ("cancel_order", "send_email", "book_flight", "update_address", "close_account"):
        send(*tool_lines(4, tool))
    assert [one.session_count for one in call(get_summary, agent="support").open_incidents] == [8, 4, 4, 4, 4]


def test_long_names_stay_within_a_narrow_window_and_keys_move_through_every_list(send, page):
    send(*tool_lines(4, "issue_refund_" + "w" * 60, agent_version="W" * 150))
    page.set_viewport_size({"width": 1024, "height": 800})
    for path in ("/behaviors", "/incidents"):
        page.goto(path)
        page.keyboard.press("j")
        page.keyboard.press("Enter")
        page.wait_for_url(f"**{path}/1")
        assert page.evaluate("document.documentElement.scrollWidth") == 1024


def test_the_explorer_shows_the_behavior_that_is_chosen(failed_ids, send, page):
    send(*tool_lines(3, "cancel_order"))
    page.goto("/incidents")
    page.get_by_role("combobox", name="Behavior").select_option("2")
    page.wait_for_url(re.compile(r"\?agent=support&behavior=2#segments$"))
    assert page.get_by_role("link", name="Open the behavior").get_attribute("href") == "/behaviors/2"
