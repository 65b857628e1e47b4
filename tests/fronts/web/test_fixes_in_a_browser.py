import pytest
from playwright.sync_api import expect

from misstep.operations import fixes
from tests.support.browser import assert_accessible
from tests.support.fixes import AGENT, SHORT, STALE, TOO_LONG
from tests.support.lines import refund_line

pytestmark = pytest.mark.sqlite_only


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_failing_run_becomes_a_fix_that_ships_and_is_rolled_back(page, lender):
    lender.receive()
    _, failing = lender.live(SHORT, TOO_LONG)
    page.goto(f"/runs/{failing}")
    press(page, "Propose a fix")
    status = page.locator("#fix-status")
    expect(status).to_have_text("Proposed")
    expect(page.locator(".fix-change ins")).to_have_text("14")

    press(page, "Edit")
    page.locator("#edit-entries").get_by_label("What it should say").fill("A loan can be extended by <b>14</b> days.")
    press(page, "Save the draft")
    expect(page.locator(".fix-change")).to_contain_text("<b>")
    press(page, "Test it")
    expect(status).to_have_text("Testing")
    lender.finish(lender.call(fixes.list_fixes).items[0])
    expect(status).to_have_text("Test passed", timeout=30_000)

    press(page, "Start a canary")
    expect(page.locator("dialog[open]")).to_contain_text("expect about")
    press(page, "Start the canary")
    expect(status).to_have_text("Canary")
    lender.live(*[TOO_LONG] * 4)
    lender.wait(minutes=31)
    page.reload()
    expect(page.locator(".canary-chart")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Ship anyway")
    expect(status).to_have_text("Memory shipped")
    assert "14" in lender.entry().value
    assert_accessible(page)
    press(page, "Roll back")
    expect(status).to_have_text("Rolled back")
    assert lender.entry().value == STALE


def test_copying_a_handoff_hands_it_off(page, send, call):
    fix = call(fixes.propose_fix, run_id=send(refund_line("1", fails=True))[0])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"/fixes/{fix.id}")
    press(page, "Copy the handoff")
    expect(page.locator("#fix-status")).to_have_text("Handed off")
    assert page.evaluate("navigator.clipboard.readText()") == fix.handoff_text
    press(page, "Mark as deployed")
    expect(page.locator(".fix-next")).to_contain_text("Live since")
    expect(page.get_by_role("button", name="Mark as deployed")).to_have_count(0)


def test_a_conflict_is_resolved_on_the_page(page, lender):
    fix = lender.passed(failing=1)
    lender.write("A loan can be extended by up to 10 days.")
    page.goto(f"/fixes/{fix.id}")
    page.get_by_label("Take the fix's").check()
    press(page, "Ship it")
    expect(page.locator("#fix-status")).to_have_text("Memory shipped")


def test_the_overview_leads_to_waiting_fixes_and_to_the_policy(page, lender):
    fix = lender.propose(failing=1)
    page.goto(f"/overview?agent={AGENT}")
    expect(page.locator(f'a[href="/fixes/{fix.id}"]')).to_contain_text("Proposed")
    page.get_by_role("link", name="Repair policy").click()
    page.get_by_label("Auto after replay").check()
    page.get_by_label("Address").fill("http://127.0.0.1:9/replay")
    press(page, "Save")
    expect(page.locator("main")).to_contain_text("whsec_")
    expect(page.locator("main")).to_contain_text("Warming up")
    assert_accessible(page)
