from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from misstep.judging.grading.continuous import CHECK
from misstep.operations.keys import create_key
from tests.support.lines import refund_line


def scrape(server):
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_the_figures_follow_a_run_from_arrival_to_verdict(server, clock):
    server.post("/runs", agent="support", runs=[refund_line("1", fails=True), refund_line("2", fails=False)])
    clock.advance(timedelta(seconds=90))
    waiting = scrape(server)
    assert (waiting["misstep_tasks_due", CHECK.name], waiting["misstep_oldest_task_seconds", CHECK.name]) == (2, 90)
    assert waiting["misstep_http_requests_total", "POST", "/api/v1/runs", "200"] == 1
    assert waiting["misstep_http_request_seconds_count", "api"] == 1
    assert not [name for name, *_ in waiting if name.endswith("_created")]
    server.settle()
    graded, failed = scrape(server), server.get("/eval/verdicts", verdict="fail")["items"]
    assert graded["misstep_verdicts_total", "check", "fail"] == len(failed) > 0
    assert graded["misstep_tasks_due", CHECK.name] == graded["misstep_tasks_parked", CHECK.name] == 0
    plain = ("ingested_runs_total", "stored_runs", "workers", "spend_dollars", "spend_cap_dollars")
    assert [graded[f"misstep_{name}",] for name in plain] == [2, 2, 0, 0, 50]


@pytest.mark.sqlite_only
def test_no_request_can_add_a_series_of_its_own_choosing(server):
    def series_after(word, method):
        for path in (f"/{word}", f"/api/{word}", f"/api/v1/runs/{word}?q={word}", f"/public/{word}", "/metrics"):
            server.client.get(path)
        server.client.request(method, "/healthz")
        return set(scrape(server))

    assert series_after("first", "PURGE") == series_after("second", "LOCK")


@pytest.mark.sqlite_only
def test_with_accounts_it_takes_a_viewers_key(server, call):
    keys = [{"Authorization": f"Bearer {call(create_key, role=role).key}"} for role in ("ingest", "viewer")]
    assert [server.client.get("/metrics", headers=one).status_code for one in ({}, *keys)] == [401, 403, 200]
