import pytest

from misstep.operations import suites
from tests.support.browser import assert_accessible
from tests.support.lines import chat_line, refund_line
from tests.support.replays import AGENT, MENDED

pytestmark = pytest.mark.sqlite_only


def test_a_run_becomes_a_case_and_a_change_is_tried_on_it(desk, page, call):
    failing, passing = desk.live(901, 17)
    desk.receive()
    desk.branch(MENDED)

    page.goto(f"/runs/{failing}")
    page.get_by_text("Add to suite").click()
    page.get_by_role("link", name="New suite").click()
    page.get_by_label("Name").fill("Refunds")
    page.get_by_role("button", name="Create").click()
    page.wait_for_url("**/suites/1")
    page.goto(f"/runs/{passing}")
    page.get_by_text("Add to suite").click()
    page.get_by_role("button", name="Refunds").click()
    page.get_by_label("More").click()
    page.get_by_role("button", name="Try a change").click()
    page.get_by_label("Memory branch").select_option("fix-1")
    page.get_by_role("button", name="Play the cases").click()
    page.get_by_text("Playing the cases").wait_for()
    desk.finish(call(suites.list_tried_changes, id=1).items[0].id)

    page.get_by_text("1 of 1 failing case recovered").wait_for()
    without, changed = page.locator("details[open] .arm").all_inner_texts()
    assert "has been issued" in without
    assert "Read the change" in changed
    assert page.locator("details[open] mark").count() == 1
    assert_accessible(page)


def test_pasted_addresses_are_taken_and_text_stays_text(server, send):
    ids = send(*(chat_line(str(number), f"<b>Hello {number}</b>", "Hi") for number in range(2)), agent=AGENT)
    pasted = f"{server.url}/runs/{ids[0]}?step=1,\r\n\r\n {ids[1].upper()}"

    shown = server.client.post(
        "/suites", params={"agent": AGENT}, data={"name": "<i>All</i>", "run_ids": pasted}, follow_redirects=True
    ).text

    assert "2 cases in version 2" in shown
    assert "no agent to put these cases to" in shown
    assert "<b>Hello" not in shown
    assert "<i>All" not in shown + server.client.get("/suites", params={"agent": AGENT}).text


def test_a_refused_form_keeps_what_was_typed_and_an_old_version_is_read_only(server, send, call):
    suite = call(suites.create_suite, agent="support", name="All", run_ids=send(chat_line("1", "Hello", "Hi")))

    refused = server.client.post(f"/suites/{suite.id}/cases", data={"run_ids": "no-such-run"}).text
    old = server.client.get(f"/suites/{suite.id}", params={"version": 1}).text

    assert "There is no run" in refused
    assert "no-such-run</textarea>" in refused
    assert "This is version 1 of 2" in old
    assert "Add runs" not in old


def test_a_case_is_written_refused_mended_and_edited(page, call):
    suite = call(suites.create_suite, agent=AGENT, name="All")

    page.goto(f"/suites/{suite.id}")
    page.get_by_role("link", name="Write a case").click()
    page.get_by_label("What the person says").fill("Refund <b>it</b>.")
    page.get_by_role("button", name="Add a turn").click()
    page.keyboard.type("Order 17.")
    page.locator("[name=calls]").fill("get_order {id: 17}")
    page.get_by_role("button", name="Add a result").click()
    page.keyboard.type("get_order")
    page.get_by_label("What it returns").fill('{"total": 5}')
    page.get_by_role("button", name="Save case").click()
    page.get_by_text("The arguments of get_order are not JSON").wait_for()
    assert_accessible(page)
    page.locator("[name=calls]").fill('get_order {"id": 17}')
    page.get_by_role("button", name="Save case").click()
    page.get_by_role("link", name="Refund <b>it</b>.").click()
    page.get_by_role("radio", name="Persona").check()
    page.get_by_label("What they want").fill("Their money.")
    page.get_by_role("button", name="Save case").click()
    page.get_by_text("1 case in version 3").wait_for()

    case = call(suites.get_suite_case, id=suite.id, case_id=call(suites.get_suite, id=suite.id).cases[0].id)
    assert (case.turns, case.goal) == (["Refund <b>it</b>.", "Order 17."], "Their money.")
    assert (case.calls[0].arguments, case.tool_results[0].output) == ({"id": 17}, {"total": 5})


def test_a_file_is_imported_or_refused_and_the_suite_is_exported(server, send, call):
    suite = call(suites.create_suite, agent="support", name="All", run_ids=send(refund_line("1", fails=True)))
    its = f"/suites/{suite.id}"

    refused = server.client.post(f"{its}/import", files={"file": ("a.csv", "input\nCafé".encode("latin-1"))}).text
    taken = server.client.post(f"{its}/import", files={"file": ("a.csv", b"input\nHello")}, follow_redirects=True).text

    assert "a.csv line 2 is not UTF-8" in refused
    assert "2 cases in version 3" in taken
    assert server.client.get(f"{its}/export").text.count("[[case]]") == 2
