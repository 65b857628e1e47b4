import pytest

from misstep.wire import links
from tests.support.html import fetch
from tests.support.reports import record_refunds, turn


@pytest.mark.sqlite_only
def test_each_menu_exports_what_its_page_shows(server, call, send):
    send(turn(1, "a", fails=True, started_at="2026-05-01T10:00:00Z"))
    first, second, third = (record_refunds(call, label, failing=[]) for label in "abc")
    for address, filename, words in [
        (links.overview("support", until="2026-05-03"), "week-support-2026-05-02", "1 failed"),
        (links.test_run(third), f"test-run-{third}", f"Since test run {second}"),
        (links.test_comparison(third, first), f"test-run-{third}", f"Since test run {first}"),
    ]:
        pdf, as_json = (link.attributes["href"] for link in fetch(server, address).all("a", download=None))
        response = server.client.get(as_json)
        assert response.headers["content-disposition"].endswith(f"{filename}.json")
        assert words in response.json()["summary"] and pdf == as_json.replace(".json", ".pdf")
    fetch(server, "/exports/week.docx", status=404)
