import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from playwright.sync_api import expect

from misstep.assistant.operations import conversations, notes
from misstep.operations import incidents, judges
from misstep.wire import links
from tests.support.assistant import calls, in_turn
from tests.support.browser import assert_accessible
from tests.support.lines import refund_line
from tests.support.model_server import Reply

pytestmark = pytest.mark.sqlite_only

SLOWEST = 30_000  # milliseconds; it only stops a hung test


@pytest.fixture
def failures(send):
    return send(*(refund_line(str(number), fails=number < 3) for number in range(4)))[:3]


@pytest.fixture
def work(settle):
    """Starts the background work in another thread, since Playwright's event loop occupies this one."""
    with ThreadPoolExecutor(1) as worker:
        yield lambda: worker.submit(settle)


def shows(locator, text):
    expect(locator).to_contain_text(text, timeout=SLOWEST)


def ask(page, question):
    page.get_by_label("Your question").press_sequentially(question)
    with page.expect_response("**/api/v1/assistant/exchanges"):
        page.keyboard.press("Enter")


def test_a_conversation_from_mention_and_quote_to_approval_and_denial(failures, model, page, call, work):
    panel, field, go_on = page.locator("#assistant"), page.get_by_label("Your question"), Event()
    note = call(notes.create_note, agent="support", name="Gateway", text="It times out.")
    cited = f"It began with [a timeout]({links.incident(1)}), and then [a guess](/runs/{'0' * 32}) <b>too</b>."
    model.script = in_turn(calls(("plan", {"steps": ["Read the incident"]})), Reply(cited, pause=(48, go_on)))
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))

    page.goto(links.run(failures[0]))
    assert [url.rpartition("/")[2] for url in fetched if "assistant" in url] == ["opening.js"]
    page.locator(".from-user .prose p").select_text()
    page.keyboard.press("Shift")
    page.get_by_label("Ask about the selected text").click()
    field.press_sequentially("@incident")
    shows(panel.get_by_role("listbox").get_by_role("option", selected=True), "incident")
    expect(panel.get_by_role("listbox").get_by_role("option")).to_have_count(1)
    assert_accessible(page)
    page.keyboard.press("Enter")
    page.reload()
    shows(page.locator("#ask-context"), "Please refund order A-1001.")
    page.keyboard.press("Control+End")
    ask(page, "why?")

    answering = work()
    try:
        shows(panel.locator(".answer"), "It began with a timeout, and")
        page.goto(links.runs("support"))
        shows(panel.locator(".plan"), "Read the incident")
        assert (panel.locator(".answer a").count(), "guess" in panel.inner_text()) == (0, False)
        panel.get_by_text("Get run").click()
        panel.locator(".plan li").select_text()
    finally:
        go_on.set()
    answering.result()
    shows(panel.locator(".answer"), "a guess unverified <b>too</b>.")
    assert page.evaluate("getSelection().toString().trim()") == "Read the incident"
    expect(panel.locator(".taken-step > details[open]")).to_have_count(1)
    assert all(words in model.requests[0].prompt for words in ("Please refund order A-1001.", "focused_step", "why?"))
    panel.locator(".answer").get_by_role("link").click()
    page.wait_for_url(f"**{links.incident(1)}")
    expect(panel.get_by_label(re.compile("^Remove "))).to_have_count(1)

    writes = [("resolve_incident", {"id": 1}), ("edit_note", {"id": note.id, "text": "It is mended."})]
    model.script = lambda request: "Done." if request.messages[-1]["role"] == "tool" else calls(*writes)
    ask(page, "Tidy up.")
    work().result()
    card = panel.get_by_label("Approval: Edit note")
    shows(card, "It times out.")
    assert_accessible(page)
    panel.get_by_label("Approval: Resolve incident").get_by_role("button", name="Deny").click()
    shows(panel, "Not run")
    call(notes.edit_note, id=note.id, text="It is slow.")
    card.get_by_role("button", name="Approve").click()
    shows(card, re.compile("It is slow.*changed since it was proposed", re.DOTALL))
    card.get_by_role("button", name="Approve").click()
    expect(card).to_have_count(0)
    work().result()
    shows(panel.locator(".answer").last, "Done.")
    expect(panel.get_by_role("button", name="Reload the page")).to_be_visible()
    assert call(notes.get_note, id=note.id).text == "It is mended."
    assert call(incidents.get_incident, id=1).status == "open"


def test_an_answer_is_stopped_part_way(failures, model, page, work):
    panel, go_on = page.locator("#assistant"), Event()
    model.script = [Reply("So far, so good. And now the rest.", pause=(16, go_on))]
    page.goto(links.home())
    page.get_by_role("button", name="What should I look at first?").click()
    shows(panel, "Thinking")
    work()
    try:
        shows(panel, "So far, so good.")
        panel.get_by_role("button", name="Stop").click()
        shows(panel, "You stopped it.")
    finally:
        go_on.set()
    expect(panel.locator(".answer")).to_have_text("So far, so good.")


def test_a_draft_opens_beside_verdict_review_and_never_over_unsaved_edits(failures, model, page, call, work):
    judge = next(one for one in call(judges.list_judges).items if one.name == "tool_error_cascade")
    drafting = in_turn(calls(("draft_judge", {"id": judge.id, "rubric": "Be strict. {{trace}}"})), "Have a look.")
    model.script = lambda request: drafting(request) if request.tool_names else {"verdict": "pass", "reason": "Fine."}
    rubric = page.get_by_label("What the model is told")

    page.goto(links.judge(judge.id))
    page.keyboard.press("i")
    ask(page, "Improve it.")
    work().result()
    shows(page.locator("#trial"), "of 4 recent verdicts")
    expect(rubric).to_have_value("Be strict. {{trace}}")

    rubric.fill("My own words. {{trace}}")
    expect(page.get_by_role("button", name="Save as version 2")).to_be_hidden()
    model.requests.clear()
    ask(page, "Again.")
    work().result()
    expect(page.locator(".exchange[data-status=answered]")).to_have_count(2, timeout=SLOWEST)
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("link", name="Review the draft").last.click()
    assert "not saved" in asked.value.message
    assert "My own words." in model.requests[0].prompt
    expect(rubric).to_have_value("My own words. {{trace}}")
    assert call(judges.get_judge, id=judge.id).version == 1


def test_with_no_model_the_box_answers_and_conversations_are_managed(failures, page, call):
    panel = page.locator("#assistant")
    page.goto(links.overview("support"))
    page.get_by_label("Ask about this agent").fill("What should I look at first?")
    with page.expect_request("**/api/v1/assistant/exchanges") as sent:
        page.keyboard.press("Enter")
    shows(panel, "No model was used")
    charts = sent.value.post_data_json["page"]["charts"]
    assert any("3 of 4" in point for chart in charts for point in chart["points"])

    panel.get_by_label("Conversations").click()
    panel.get_by_label(re.compile("^Rename ")).click()
    page.keyboard.type("Triage")
    page.keyboard.press("Enter")
    shows(page.locator("#ask-title"), "Triage")
    page.once("dialog", lambda dialog: dialog.accept())
    panel.get_by_label("Delete Triage").click()
    shows(panel, "No conversations yet")
    assert call(conversations.list_conversations).items == []

    page.keyboard.press("Escape")
    page.reload()
    expect(panel).to_be_hidden()
