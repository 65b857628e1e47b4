import io
import json
from datetime import timedelta

import pytest

from misstep.operations.alerts import list_alerts
from misstep.operations.automations import create_automation, list_firings
from misstep.operations.behaviors import list_behaviors, review_behavior
from misstep.operations.importing import import_runs
from misstep.operations.incidents import get_incident, list_incidents, resolve_incident, set_incident_thresholds
from misstep.runs.files import read_stream
from tests.support.lines import chat_line, refund_line


@pytest.fixture
def load(call, settle):
    def import_file(*lines):
        file = io.BytesIO("\n".join(map(json.dumps, lines)).encode())
        import_runs(call, "support", read_stream(file, "runs.jsonl"), on_problem=pytest.fail)
        settle()

    return import_file


@pytest.fixture
def firings(call, send):
    send(chat_line("hello", "Hello", "Hello. How can I help?"))
    spec = {"name": "Failures", "action": {"type": "notify"}, "filters": [{"verdict": "fail"}]}
    automation = call(create_automation, agent="support", **spec)
    return lambda: call(list_firings, id=automation.id).items


def failures(name, count=3, **fields):
    return [refund_line(f"{name}-{index}", fails=True, **fields) for index in range(count)]


def kinds(call):
    return {alert.kind for alert in call(list_alerts).items}


def test_imported_runs_with_no_time_form_a_behavior_and_page_nobody(call, load, send, firings, clock):
    load(*failures("file"))
    (behavior,), (incident,) = call(list_behaviors).items, call(list_incidents).items
    call(review_behavior, id=behavior.id, watched=True)
    call(resolve_incident, id=incident.id)
    clock.advance(timedelta(minutes=1))
    load(*failures("next"), *failures("file", attributes={"revised": True}))
    assert call(list_behaviors).items[0].run_count == 6
    assert (kinds(call), firings()) == (set(), [])
    (live,) = send(*failures("live", 1))
    assert [firing.run_id for firing in firings()] == [live]


def test_an_incident_from_an_undated_import_says_so_and_becomes_news_when_live_runs_bear_it_out(call, load, send):
    load(*failures("file"))
    (incident,) = call(list_incidents).items
    call(review_behavior, id=incident.behavior_id, watched=True)
    send(*failures("live", 2))
    assert (call(get_incident, id=incident.id).undated, kinds(call)) == (True, set())

    send(*failures("third", 1))
    send(*failures("fourth", 1))
    incident = call(get_incident, id=incident.id)
    assert (incident.undated, kinds(call)) == (False, {"incident"})
    assert [line.text for line in incident.timeline] == [
        "Opened at 3 sessions, counting imported runs that carry no time",
        "Still happening: 3 sessions within 24 hours",
    ]


def test_a_large_undated_import_does_not_hide_a_live_incident(call, load, send):
    call(set_incident_thresholds, percent=50)
    load(*(refund_line(f"good-{index}", fails=False) for index in range(10)))
    send(*failures("live"))
    assert [incident.undated for incident in call(list_incidents).items] == [False]


def test_imported_runs_that_began_just_now_are_news(call, load, firings, clock):
    load(*failures("file", started_at=(clock.now - timedelta(minutes=5)).isoformat()))
    assert kinds(call) == {"novel_behavior", "automation"}
    assert len(firings()) == 3


def test_a_file_of_failures_is_no_drift_when_a_live_one_follows(call, load, send, clock):
    starts = [(clock.now - timedelta(days=2, hours=2 * index)).isoformat() for index in range(100)]
    send(*(refund_line(at, fails=index % 25 == 0, started_at=at) for index, at in enumerate(starts)))
    load(*failures("file", 30))
    clock.advance(timedelta(minutes=1))
    send(*failures("live", 1))
    assert kinds(call) == set()
