import pytest

from misstep.operations import rules
from misstep.operations.keys import create_key
from tests.support.browser import assert_accessible
from tests.support.instructed import BE_KIND, LOOK_FIRST, instructed_line, instructions, rule_saying
from tests.support.lines import chat_line

pytestmark = pytest.mark.sqlite_only

MARKUP = "Never write <b>bold</b> claims & such."


def test_a_person_binds_a_rule_tries_it_enforces_it_and_finds_the_broken_line(page, server, send):
    _, hasty = send(instructed_line("1"), instructed_line("2", looks_first=False))
    page.goto("/rules")
    assert_accessible(page)
    page.get_by_role("link", name=BE_KIND).click()
    page.get_by_label("Binding").fill("never shout")
    page.locator("#reading").get_by_text("column 7").wait_for()
    page.get_by_label("Binding").fill('never say "issued"')
    page.locator("#reading .good").wait_for()
    page.get_by_role("button", name="Try on recent runs").click()
    page.locator("#trial").get_by_text("2 broken").wait_for()
    page.get_by_role("button", name="Save").click()
    assert "2 broken" in page.locator(".rule-row:target").inner_text()

    page.get_by_role("button", name="Enforce these rules").click()
    page.get_by_role("button", name="Start backfill").click()
    page.get_by_text("Checking 2 past runs").wait_for()
    page.goto(f"/runs/{hasty}")  # first, since the list reloads itself when the backfill ends
    server.settle()
    page.reload()
    assert LOOK_FIRST in page.locator(".failure").inner_text()
    page.get_by_role("link", name="Rule by rule").click()
    page.get_by_text("Trace events").click()
    assert_accessible(page)
    page.locator(".broken .rule-quote a").first.click()
    assert f"/runs/{hasty}?step=" in page.url


def test_the_report_puts_broken_rules_first_and_says_whose_strictness_counts(server, call, send):
    hasty, idle = send(instructed_line("1", instructions(MARKUP), looks_first=False), chat_line("2", "Hi", "Hello"))
    html = server.client.get("/rules/check", params={"run_id": hasty}).text
    places = [html.index(f'rule-result {status}"') for status in ("broken", "not_checked", "followed")]
    assert places == sorted(places)
    assert "Used as this run" in html
    assert "&lt;b&gt;bold" in html
    assert "<b>bold" not in html
    assert f"session_id={hasty}" in server.client.get(f"/sessions/{hasty}").text

    call(rules.give_instructions, agent="support", instructions=f"- {LOOK_FIRST}\n- {BE_KIND}\n- {MARKUP}")
    assert "For review only" in server.client.get("/rules/check", params={"run_id": hasty}).text
    call(rules.give_instructions, agent="support", instructions=LOOK_FIRST)
    send(chat_line("2", "Hi", "Hello", tools=[]))
    assert "No rule applied to this conversation" in server.client.get("/rules/check", params={"run_id": idle}).text


def test_instructions_are_uploaded_and_the_history_shows_what_each_version_changed(server, call, send):
    send(chat_line("1", "Hi", "Hello"))
    assert "No rules yet" in server.client.get("/rules").text

    def upload(content):
        return server.client.post("/rules/instructions", files={"file": ("a.md", content)}, follow_redirects=True).text

    assert "Save it as UTF-8" in upload(instructions().encode("utf-16"))
    assert "Version 1 has 3 rules" in upload(instructions().replace("\n", "\r\n").encode("utf-8-sig"))
    assert "Version 2 has 4 rules" in upload(instructions(MARKUP).encode())
    history = server.client.get("/rules/history").text
    assert "&lt;b&gt;bold" in history
    assert BE_KIND not in history.partition("<dialog")[0]
    assert MARKUP in server.client.get("/rules/file").text


def test_a_stale_form_undoes_no_later_edit_and_a_refused_one_keeps_what_was_typed(server, call, send):
    send(instructed_line("1"))
    rule = rule_saying(call(rules.get_rules, agent="support"), BE_KIND)
    call(rules.edit_rule, agent="support", id=rule.id, binding='never say "fool"')
    address = f"/rules/edit?agent=support&rule={rule.id}&version=1"
    typed = {"text": BE_KIND, "step": "Tone", "when": "", "binding": "", "enabled": "true", "required": "false"}
    refused = server.client.post(address, data=typed | {"binding": "never shout"})
    assert (refused.status_code, "never shout</textarea>" in refused.text) == (400, True)
    server.client.post(address, data=typed)
    saved = rule_saying(call(rules.get_rules, agent="support"), BE_KIND)
    assert (saved.step, saved.binding) == ("Tone", 'never say "fool"')


def test_a_viewer_reads_and_tries_rules_but_changes_none(server, call, send):
    send(instructed_line("1"))
    rule = rule_saying(call(rules.get_rules, agent="support"), LOOK_FIRST)
    viewer = {"Authorization": f"Bearer {call(create_key, role='viewer').key}"}
    assert "Enforce these rules" not in server.client.get("/rules", headers=viewer).text
    assert "Code checked the latest 1 run" in server.client.get(f"/rules/edit?rule={rule.id}", headers=viewer).text
    assert (
        server.client.put("/api/v1/eval/rule-sets/judge", json={"agent": "support"}, headers=viewer).status_code == 403
    )
