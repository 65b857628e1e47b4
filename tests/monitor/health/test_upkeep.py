from datetime import timedelta

import pytest
import sqlalchemy as sa

from misstep.infra.jobs.runner import run_due
from misstep.monitor.health import retention, upkeep
from misstep.monitor.health.reports import ReportExpired
from misstep.monitor.health.tables import report_bodies, session_reports
from misstep.operations.ingest import send_runs
from misstep.operations.labels import label_run, unlabel_run
from misstep.operations.overview import get_status, get_summary, list_agents
from misstep.operations.retention import delete_run
from misstep.operations.sessions import get_session, list_sessions, renew_report, set_report_settings
from tests.support.reports import let_pass, scores, turn


def health(call):
    return call(get_summary, agent="support").health


def test_the_latest_ten_are_scored_within_seconds_and_the_rest_once_complete(call, send, settle, clock):
    replay = {"session_id": "s0", "traffic": "replay", "task_input": "Again.", "steps": []}
    send(*(turn(number, f"s{number}", fails=number in (0, 11)) for number in range(12)), replay)
    assert (health(call), call(get_status).pending) == (None, 0)

    let_pass(clock, settle)
    failing = call(get_session, id="s11").health_score
    assert failing < 85
    assert list(scores(call).values()) == [failing, *[100] * 9, None, None]
    assert health(call).score == round((45 * 100 + 10 * failing) / 55) == call(list_agents).items[0].health.score
    assert {one.status for one in call(list_sessions).items} == {"in_progress"}

    let_pass(clock, settle, minutes=30)
    assert {one.status for one in call(list_sessions).items} == {"completed"}
    assert health(call).score_before == round((failing + 2 * 100) / 3)
    found = call(get_session, id="s0").findings[0].pattern
    band = call(get_session, id="s0").band
    assert list(scores(call, band=band)) == list(scores(call, pattern=found, agent="support")) == ["s11", "s0"]
    assert scores(call, pattern="refusal_loop") == {}
    assert len(scores(call, band="green")) == 10
    first = call(list_sessions, sort="worst", limit=1)
    assert [first.items[0].id, *scores(call, sort="worst", limit=2, cursor=first.next_cursor)] == ["s0", "s11", "s1"]


def test_a_late_turn_a_new_revision_and_a_label_each_reach_the_stored_report(call, send, settle, clock):
    send(turn(1, "old"), *(turn(number, f"s{number}") for number in range(2, 13)))
    let_pass(clock, settle, minutes=31)
    assert scores(call)["old"] == 100

    long_ago = (clock.now - timedelta(days=1)).isoformat()
    (late,) = send(turn(20, "old", fails=True, started_at=long_ago))
    assert call(get_session, id="old").findings[0].quotes[0].run_id == late  # before any job has run
    failing = scores(call)["old"]
    assert failing < 85

    judge = call(get_session, id="old").findings[0].judge
    for label, score in (("pass", 100), (None, failing)):
        call(label_run, id=late, judge=judge, result=label) if label else call(unlabel_run, id=late, judge=judge)
        let_pass(clock, settle)
        assert scores(call)["old"] == score

    send(turn(20, "moved", fails=True, started_at=long_ago))
    let_pass(clock, settle)
    assert (scores(call)["old"], scores(call)["moved"]) == (100, failing)


def test_an_expired_report_stays_gone_until_someone_asks(installation, call, send, settle, clock):
    first, _ = send(turn(1, "a", fails=True), turn(2, "b"))
    let_pass(clock, settle, minutes=31)
    moment = clock.now + timedelta(seconds=1)
    let_pass(clock, settle, minutes=1)
    call(label_run, id=first, judge="retry_storm", result="fail")  # it does not lengthen the report's life
    send(turn(3, "b"))  # it does
    let_pass(clock, settle)
    with installation.write() as tx:
        assert [retention.delete_older_than(tx, moment, 5) for _ in range(2)] == [1, 0]

    call(unlabel_run, id=first, judge="retry_storm")
    let_pass(clock, settle, minutes=31)
    assert scores(call) == {"b": 100, "a": None}
    assert [one.report_expired for one in call(list_sessions).items] == [False, True]
    with pytest.raises(ReportExpired, match="retention"):
        call(get_session, id="a")
    assert call(renew_report, id="a").health_score == call(get_session, id="a").health_score == scores(call)["a"] < 85


def test_no_stored_report_outlives_a_run_that_it_was_made_from(installation, call, send, settle, clock):
    failing, last = send(turn(1, "a", fails=True), turn(2, "a"))
    let_pass(clock, settle, minutes=31)

    def rows():
        with installation.read() as tx:
            return tx.count(session_reports), tx.count(report_bodies)

    assert rows() == (1, 1)
    call(delete_run, id=failing)
    assert rows() == (1, 0)
    let_pass(clock, settle)
    assert scores(call) == {"a": 100}
    call(delete_run, id=last)
    assert rows() == (0, 0)


@pytest.mark.sqlite_only
def test_a_backlog_is_swept_in_batches_and_only_while_reports_are_on(call, send, settle, clock):
    call(set_report_settings, automatic=False)
    send(*(turn(number, None) for number in range(upkeep.SESSIONS_AT_ONCE + 20)))
    let_pass(clock, settle)
    assert set(scores(call, limit=200).values()) == {None}

    call(set_report_settings, automatic=True)
    let_pass(clock, settle)
    assert None in scores(call, limit=200).values()
    clock.advance(upkeep.REST)
    settle()
    assert set(scores(call, limit=200).values()) == {100}


@pytest.mark.sqlite_only
def test_a_run_that_waits_for_its_checks_does_not_count_as_healthy(installation, call, settle, clock):
    call(send_runs, agent="support", runs=[turn(1, "a", fails=True)])
    clock.advance(upkeep.FRESHEN_EVERY)
    run_due(installation, [upkeep.FRESHEN])
    assert health(call) is None
    settle()
    let_pass(clock, settle)
    assert health(call).score < 85


@pytest.mark.sqlite_only
def test_a_shorter_idle_time_completes_the_sessions_in_progress(call, send, settle, clock):
    send(*(turn(number, f"s{number}") for number in range(11)))
    let_pass(clock, settle, minutes=2)
    assert (scores(call)["s0"], call(get_session, id="s0").status) == (None, "in_progress")
    call(set_report_settings, idle_minutes=1)
    let_pass(clock, settle)
    assert (scores(call)["s0"], call(get_session, id="s0").status) == (100, "completed")


@pytest.mark.sqlite_only
def test_a_session_that_cannot_be_diagnosed_holds_up_no_other(installation, call, send, settle, clock, caplog):
    send(turn(1, "damaged"), turn(2, "sound"))
    let_pass(clock, settle, minutes=31)
    with installation.write() as tx:
        damaged = sa.select(session_reports.c.id).filter_by(session="damaged").scalar_subquery()
        tx.execute(report_bodies.update().filter_by(report_id=damaged).values(body=b"garbage"))
    send(turn(3, "damaged", fails=True), turn(4, "sound", fails=True))
    let_pass(clock, settle, minutes=31)
    assert scores(call)["sound"] < 85 and "'damaged' could not be diagnosed" in caplog.text
