import threading
from datetime import timedelta

import pytest

from misstep.infra.clock import system_clock
from misstep.infra.jobs import worker, workflows
from misstep.infra.jobs.backlog import Job
from misstep.infra.store import snapshots
from misstep.wire.errors import Unavailable
from tests.support.server import wait_for

REFUSE_ENDS = (
    "CREATE TRIGGER refuse BEFORE UPDATE ON workflow_status WHEN new.status IN ('SUCCESS', 'ERROR') "
    "BEGIN SELECT RAISE(ABORT, 'no room'); END"
)
DAMAGE = (
    "BEGIN IMMEDIATE; PRAGMA writable_schema = ON; "
    "UPDATE sqlite_master SET rootpage = 9999 WHERE name = 'workflow_status'; PRAGMA schema_version = 9999; COMMIT"
)


@pytest.mark.parametrize("minutes", [-5, 5])
def test_a_machine_with_a_wrong_clock_tells_the_living_from_the_dead(installation, monkeypatch, minutes):
    with installation.write() as tx:
        if not tx.on_postgres:
            pytest.skip("SQLite's processes share one machine")
        beats = {"alive": system_clock(), "dead": system_clock() - 2 * worker.DEAD_AFTER}
        tx.upsert(worker.workers, [{"id": name, "seen_at": moment} for name, moment in beats.items()])
        monkeypatch.setattr(worker, "system_clock", lambda: system_clock() + timedelta(minutes=minutes))
        assert worker.live_workers(tx) == 1


@pytest.mark.sqlite_only
def test_a_worker_outlasts_queues_that_cannot_be_written(installation, monkeypatch, caplog):
    """First their file cannot be opened. Then no workflow's end can be recorded, which keeps its one place taken."""
    monkeypatch.setattr(Unavailable, "retry_after_seconds", 0.05)
    monkeypatch.setattr(worker, "HEARTBEAT_SECONDS", 0.1)
    monkeypatch.setattr(workflows, "STRANDED_SECONDS", 0.5)
    done, queues = [], installation.settings.home / workflows.WORKFLOWS_FILE
    job = Job(name="alone", run=lambda _, batch: done.append(batch[0].key), alone=True)

    def have_done(key):
        with installation.write() as tx:
            job.add(tx, [key])
        wait_for(lambda: key in done)

    queues.mkdir()
    working = worker.Worker(installation, [job])
    working.start()
    try:
        wait_for(lambda: "The worker has to wait" in caplog.text)
        queues.rmdir()
        have_done("first")
        with snapshots.connect(queues) as file:
            file.execute(REFUSE_ENDS)
        for key in ("second", "third"):
            have_done(key)
    finally:
        working.stop()


@pytest.mark.sqlite_only
def test_a_stop_waits_for_the_work_in_hand_only_while_the_database_is_there(installation, monkeypatch):
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.05)
    began, may_end, ended = threading.Event(), threading.Event(), []
    job = Job(name="slow", run=lambda *_: began.set() or ended.append(may_end.wait(60)))
    with installation.write() as tx:
        job.add(tx, ["one"])
    working, home = worker.Worker(installation, [job]), installation.settings.home
    working.start()
    assert began.wait(60)
    away = home.rename(home.with_name("away"))
    try:
        installation.database.engines.dispose()
        with monkeypatch.context() as patch:
            patch.setattr(worker, "AWAY_SECONDS", 0.1)
            assert (working.stop(), ended) == (False, [])
    finally:
        away.rename(home)
        threading.Timer(0.2, may_end.set).start()
        assert (working.stop(), ended) == (True, [True])


@pytest.mark.sqlite_only
def test_damaged_queues_are_made_anew_at_the_start_and_later(installation, monkeypatch, caplog):
    monkeypatch.setattr(Unavailable, "retry_after_seconds", 0.05)
    done, queues = [], installation.settings.home / workflows.WORKFLOWS_FILE
    job = Job(name="any", run=lambda _, batch: done.append(batch[0].key))

    def have_done(key):
        with installation.write() as tx:
            job.add(tx, [key])
        wait_for(lambda: key in done)

    queues.write_bytes(b"what a failing disk left" * 500)
    working = worker.Worker(installation, [job])
    working.start()
    try:
        have_done("first")
        with snapshots.connect(queues) as file:
            file.executescript(DAMAGE)
        have_done("second")
    finally:
        working.stop()
    assert caplog.text.count("workflows.db in the data folder is damaged") == 2
