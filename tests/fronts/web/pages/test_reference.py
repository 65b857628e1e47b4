import re

import pytest
from playwright.sync_api import expect

from misstep.fronts.registry import OPERATIONS
from misstep.fronts.web.api_reference import api_reference
from misstep.operations.keys import create_key
from tests.support.browser import assert_accessible

pytestmark = pytest.mark.sqlite_only


def test_every_operation_and_every_shape_that_it_names_is_there_for_a_stranger_too(server, call):
    call(create_key, role="admin")
    text = server.client.get("/docs").text
    ids = re.findall(r'\sid="([^"]+)"', text)
    assert len(ids) == len(set(ids))
    assert {operation.name for operation in OPERATIONS} <= set(ids)
    assert "shape-Evidence" in ids and set(re.findall(r'href="#([^"]+)"', text)) <= set(ids)


def test_a_route_is_found_opened_and_followed_to_a_shape(page):
    page.goto("/docs")
    page.keyboard.press("/")
    page.keyboard.type("dry-run")
    expect(page.locator(".api-entry:visible")).to_have_count(1)
    page.locator("#dry_run_judge summary").click()
    expect(page.locator("#dry_run_judge")).to_contain_text("Default: 20")
    assert_accessible(page)
    page.locator("#dry_run_judge").get_by_role("link", name="Projection").click()
    expect(page.locator("#shape-Projection").get_by_text("cost_a_month", exact=True)).to_be_visible()


def test_a_command_has_no_braces_for_curl_to_expand_and_saves_a_pdf():
    commands = {route.id: route.command("http://here") for group in api_reference().groups.values() for route in group}
    assert not [command for command in commands.values() if "{" in command.splitlines()[0]]
    assert "http://here/api/v1/sessions/ID/report.pdf" in commands["export_session"]
    assert commands["export_session"].endswith("-o report.pdf")
