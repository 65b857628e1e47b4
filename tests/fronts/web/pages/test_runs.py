import csv
import io
from datetime import timedelta

import pytest

from misstep.monitor.search.filters import RunFilter
from misstep.wire import links
from tests.support.html import fetch
from tests.support.lines import refund_line

AGENT = "shop/support"


@pytest.fixture(autouse=True)
def runs(store, clock):
    def line(order, days, **fields):
        return refund_line(order, order=order, started_at=str(clock() - timedelta(days=days)), **fields)

    return store(
        line("A", 0, fails=True, outcome="success", attributes={"region": "eu"}),
        line("B", 1, fails=False, outcome="failure", attributes={"region": "us"}),
        line("C", 20, fails=True, attributes={"region": "us"}),
    )


def orders(page):
    return "".join(link.text[-2] for link in page.all(kind="row-link"))


@pytest.mark.parametrize(
    ("filters", "shown"),
    [({}, "ABC"), ({"verdict": "fail", "sort": "oldest"}, "CA"), ({"days": 7, "attribute": "region=us"}, "B")],
)
def test_the_address_holds_the_filters(server, filters, shown):
    page = fetch(server, links.runs(AGENT, **filters))
    assert orders(page) == shown
    assert page.one(kind="volume").one("strong").text.startswith(f"{len(shown)} run")


@pytest.mark.sqlite_only
def test_every_filter_of_the_api_has_a_control(server):
    controls = {element.attributes.get("name") for element in fetch(server, links.runs(AGENT)).all()}
    assert RunFilter.model_fields.keys() - controls <= {"behavior"}  # which is offered once there are behaviors


@pytest.mark.sqlite_only
def test_a_chip_takes_its_own_filter_away(server):
    page = fetch(server, links.runs(AGENT, verdict="fail", attribute=["region=us", "tier=gold"]))
    assert orders(fetch(server, page.all(kind="removable")[1].attributes["href"])) == "C"


@pytest.mark.sqlite_only
def test_a_bar_links_to_the_runs_of_its_day(server):
    bars = fetch(server, links.runs(AGENT)).one(kind="chart").all("a")
    assert [orders(fetch(server, bar.attributes["href"])) for bar in bars] == ["C", "B", "A"]


@pytest.mark.sqlite_only
def test_the_next_page_keeps_the_filters(server):
    first = fetch(server, links.runs(AGENT, verdict="fail", limit=1))
    assert orders(first) + orders(fetch(server, first.one(rel="next").attributes["href"])) == "AC"


@pytest.mark.sqlite_only
def test_the_agents_own_failures_are_explained_where_no_judge_failed(server):
    page = fetch(server, links.runs(AGENT, verdict="fail", attribute="region=us", days=7))
    assert "itself reported 1 failure" in page.one(kind="empty").text
    assert orders(fetch(server, page.one(kind="empty").all("a")[0].attributes["href"])) == "B"


@pytest.mark.sqlite_only
def test_the_export_holds_what_the_list_shows(server, runs):
    link = fetch(server, links.runs(AGENT, verdict="fail", days=7)).all("a", download=None)[0]
    rows = csv.DictReader(io.StringIO(server.client.get(link.attributes["href"]).content.decode("utf-8-sig")))
    assert [row["id"] for row in rows] == runs[:1]


def test_a_view_is_saved_replaced_shown_and_deleted(server):
    for query in ("verdict=pass", "verdict=fail&days=30&attribute=region%3Dus"):
        server.client.post(f"/views?{query}", data={"name": "US failures"})
    *_, tab = fetch(server, links.runs(AGENT)).one(kind="views").all("a")
    page = fetch(server, tab.attributes["href"])
    assert (tab.text, orders(page), len(server.get("/views")["items"])) == ("US failures", "C", 1)
    server.client.post(page.one(kind="views").one("form").attributes["action"])
    assert server.get("/views")["items"] == []


@pytest.mark.sqlite_only
def test_a_view_that_could_never_be_shown_is_not_saved(server):
    assert server.client.post("/views?judge=nobody", data={"name": "Broken"}).status_code == 400
    assert server.get("/views")["items"] == []


@pytest.mark.parametrize(
    ("start", "direction", "query", "reached"),
    [
        (0, "next", "", 1),
        (0, "next", "?verdict=fail", 2),
        (1, "previous", "?verdict=fail", 0),
        (1, "next", "?sort=oldest", 0),
        (2, "next", "?sort=cost", 1),
        (2, "next", "", 2),
    ],
)
def test_next_and_previous_follow_the_list(server, runs, start, direction, query, reached):
    response = server.client.get(f"/runs/{runs[start]}/neighbour/{direction}{query}")
    assert response.headers["location"] == links.run(runs[reached]) + query


@pytest.mark.sqlite_only
def test_a_quote_in_the_list_is_what_the_agent_said(server, store):
    line, said = refund_line("D", order="D", fails=True), "Your refund to the card **** has been issued."
    line["messages"][-1]["content"] = said
    store(line)
    assert said in [mark.text for mark in fetch(server, links.runs(AGENT)).all("mark")]
