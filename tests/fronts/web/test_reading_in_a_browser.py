import json
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from misstep.wire import links
from tests.support.browser import assert_accessible
from tests.support.lines import chat_line, refund_line

pytestmark = pytest.mark.sqlite_only

AGENT = "shop/support"
CLAIM = "Your refund for order A-1001 has been issued."


def label_of(server, run_id):
    return server.get("/eval/verdicts", run_id=run_id, judge="tool_error_cascade")["items"][0]["label"]


def test_from_an_empty_server_to_a_highlighted_quote(page, server):
    page.goto("/")
    assert_accessible(page)
    drop = page.evaluate_handle(
        "text => { const data = new DataTransfer(); data.items.add(new File([text], 'shop.jsonl')); return data }",
        "\n".join(json.dumps(refund_line(str(index), fails=index == 1)) for index in range(3)),
    )
    page.dispatch_event("body", "drop", {"dataTransfer": drop})
    expect(page.get_by_role("status")).to_contain_text("Imported 3 runs")
    server.settle()
    page.get_by_role("link", name="Overview").click()
    page.get_by_role("link", name="Failed runs").click()
    page.locator(".row-link").click()
    expect(page.locator(".prose mark")).to_have_text(CLAIM)
    expect(page.locator(".prose mark")).to_be_in_viewport()


def test_home_notices_the_first_run(page, store):
    page.goto("/")
    page.get_by_role("tab", name="OpenTelemetry").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("OTEL_EXPORTER_OTLP_ENDPOINT")
    store(refund_line("1", fails=True))
    expect(page.get_by_role("table", name="Agents")).to_contain_text(AGENT)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1600), ("dark", 1024)])
def test_every_page_is_accessible_and_fits_the_window(page, store, clock, scheme, width):
    fields = {"outcome": "success", "model": "gpt-4o", "input_tokens": 900, "attributes": {"region": "eu" * 100}}
    earlier = str(clock() - timedelta(days=2))
    passed, failed = store(
        refund_line("1", fails=False, order="W" * 300, session_id="chat", started_at=earlier, **fields),
        refund_line("2", fails=True, session_id="chat", **fields),
    )
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    for address in [
        *(links.home(), links.overview(AGENT), links.runs(AGENT, model="gpt-4o"), links.sessions(AGENT)),
        *(links.session(AGENT, "chat"), links.run(failed), links.comparison(failed, passed), links.run("nothing")),
    ]:
        page.goto(address)
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address


def test_a_long_run_opens_at_its_failure_and_is_read_by_keyboard(page, server, store):
    line = refund_line("1", fails=True)
    line["messages"][:0] = chat_line("", *(f"Message {number}." for number in range(400)))["messages"]
    line["messages"][-1]["content"] += "\n\n" + "- Thank you for shopping with us.\n" * 60
    (run_id,) = store(line)
    page.goto(links.run(run_id))
    expect(page.locator(".failure .reason")).to_be_in_viewport(ratio=1)
    expect(page.locator(".failure .quote")).to_be_in_viewport(ratio=1)
    expect(page.locator(".tree [aria-current]")).to_be_in_viewport()
    for key, label in (("a", "fail"), ("d", "pass"), ("d", None)):
        page.keyboard.press(key)
        expect(page.locator(".failure [aria-pressed=true]")).to_have_text(
            {"fail": ["AgreeA"], "pass": ["DisagreeD"], None: []}[label]
        )
        assert label_of(server, run_id) == label
    page.keyboard.press("[")
    page.reload()
    expect(page.locator(".chosen .signature")).to_contain_text("issue_refund")
    expect(page.locator(".chosen")).to_be_in_viewport()
    page.locator(".tree a").first.click()
    expect(page.locator(".chosen .prose")).to_have_text("Message 0.")
    page.wait_for_load_state()
    page.keyboard.press("f")
    expect(page.locator(".failure")).to_be_in_viewport()


def test_a_large_result_is_fetched_when_it_is_opened(page, store):
    line = refund_line("1", fails=False)
    line["messages"][2]["content"] = json.dumps({"status": "refunded", "lines": [f"item {n}" for n in range(3_000)]})
    page.goto(links.run(*store(line)))
    page.locator(".call > summary").click()
    page.get_by_role("link", name="Show all").click()
    expect(page.locator(".call .json").last).to_contain_text('"item 1500"')


def test_filtering_saving_grading_and_stepping_through_a_list(page, server, store):
    ids = store(*(refund_line(order, order=order, fails=order != "B-2") for order in ("A-1", "B-2", "C-3")))
    page.goto(links.runs(AGENT))
    page.get_by_label("Verdict", exact=True).select_option("fail")
    expect(page.locator(".row-link")).to_have_count(2)
    page.get_by_role("button", name="More").click()
    assert_accessible(page)
    page.get_by_label("Calls the tool").fill("issue_refund")
    page.keyboard.press("Enter")
    page.wait_for_url("**/runs?*verdict=fail&tool=issue_refund")
    page.get_by_role("button", name="Save view").click()
    page.keyboard.type("Refunds\n")
    expect(page.locator(".views [aria-current]")).to_have_text("Refunds")
    page.get_by_role("button", name="Grade").first.click()
    expect(page.get_by_role("status")).to_contain_text("5 verdicts, 1 failed")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/runs/{ids[0]}?*")
    page.keyboard.press("k")
    page.wait_for_url(f"**/runs/{ids[2]}?*")
    page.keyboard.press("u")
    page.get_by_label("Newest first").select_option("oldest")
    expect(page.locator(".row-link")).to_have_text(["Please refund order A-1.", "Please refund order C-3."])


def test_the_chosen_theme_outlasts_the_page(page):
    page.goto("/connect")
    page.get_by_role("button", name="Switch theme").click()
    page.reload()
    assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"
