import json
import socket
from dataclasses import replace
from datetime import timedelta

import pytest

from misstep.app.doctor.machine import MEGABYTE, disk_finding, font_finding
from misstep.infra.clock import system_clock
from misstep.infra.jobs.backlog import tasks
from misstep.infra.jobs.worker import workers
from misstep.infra.settings import Settings
from misstep.infra.store.engines import DATABASE_FILE
from misstep.judging.grading.continuous import CHECK
from misstep.operations.ingest import send_runs
from misstep.operations.keys import create_key
from misstep.operations.runs import list_runs
from tests.support.commands import run
from tests.support.formats import add_migration, has_motto, mark_as_later
from tests.support.lines import refund_line
from tests.support.model_server import error


def troubles(settings, *arguments, **environment):
    """The findings that are not fine, by check. Fonts and the disk are the testing machine's own."""
    result = run(settings, "doctor", "--format", "json", *arguments, **environment)
    report = json.loads(result.stdout)
    found = [one for one in report["findings"] if one["status"] != "ok"]
    assert all(one["advice"] for one in found)
    assert result.exit_code == (not report["ok"]) == any(one["status"] == "problem" for one in found)
    found = [one for one in found if one["check"] not in ("fonts", "disk")]
    return {one["check"]: f"{one['status']}: {one['detail']}" for one in found}


@pytest.fixture
def healthy(settings, installation):
    settings.home.chmod(0o700)
    with installation.write() as tx:
        tx.upsert(workers, [{"id": "alive", "seen_at": system_clock() + timedelta(minutes=5)}])
    return settings


def test_parked_and_late_tasks_are_named_and_parked_ones_can_be_retried(healthy, call, settle, clock):
    assert troubles(healthy) == {}
    call(send_runs, agent="support", runs=[refund_line("1", fails=True)])
    with call.write() as tx:
        tx.execute(tasks.update().values(due_at=tx.now - timedelta(hours=1)))
        tx.execute(tasks.update().where(tasks.c.job == CHECK.name).values(due_at=None, error="KeyError"))
    found = troubles(healthy)
    assert found["parked tasks"] == f"problem: Given up on: 1 of {CHECK.name} (KeyError)."
    assert "has waited 60 minutes" in found["backlog"]
    assert "parked tasks" not in troubles(healthy, "--retry-parked")
    clock.advance(timedelta(minutes=1))
    settle()
    assert call(list_runs, verdict="fail").items


@pytest.mark.sqlite_only
def test_the_model_is_tried(healthy, model):
    model.script = [{"ready": True}]
    assert (troubles(healthy), len(model.requests)) == ({}, 1)
    model.script = [error(401, "wrong key")]
    assert troubles(healthy)["model"].startswith("problem: openai:scripted")


def test_another_format_is_reported_and_left_alone(healthy, installation, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        add_migration(patch, tmp_path)
        assert troubles(healthy)["format"].startswith("warning") and not has_motto(installation)
    mark_as_later(installation)
    assert troubles(healthy)["format"].startswith("problem: A newer Misstep")


def test_faults_of_the_folder_and_the_database(home):
    settings = Settings(home=home)
    assert troubles(settings) == {"database": "warning: There is no database yet."} and not home.exists()
    home.mkdir()
    home.chmod(0o755)
    (home / DATABASE_FILE).write_text("not a database" * 100)
    assert set(troubles(settings)) == {"permissions", "integrity"}
    assert "chmod 700" in run(settings, "doctor").stdout
    assert "is not a folder" in troubles(Settings(home=home / DATABASE_FILE / "below"))["data folder"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://misstep:hunter2@127.0.0.1:{closed.getsockname()[1]}/misstep"
        detail = troubles(replace(settings, database_url=url))["database"]
    assert detail.startswith("problem") and "hunter2" not in detail


@pytest.mark.sqlite_only
def test_the_server_in_the_environment_is_asked(healthy, server, call, clock, tmp_path):
    def seen(role=None, url=server.url):
        key = call(create_key, role=role).key if role else "wrong"
        return troubles(Settings(home=tmp_path / "laptop"), MISSTEP_URL=url, MISSTEP_API_KEY=key)

    clock.now = system_clock() + timedelta(seconds=2)
    assert "workers" not in seen("viewer")
    assert "can only send runs" in seen("ingest")["workers"]
    assert "unknown or revoked" in seen()["server"]
    assert seen("viewer", f"{server.url}/elsewhere")["server"].startswith(f"problem: {server.url}/elsewhere")
    with_login = seen("viewer", server.url.replace("//", "//me:hunter2@"))["server"]
    assert "no password" in with_login and "hunter2" not in with_login
    clock.advance(timedelta(minutes=2))
    assert "seconds apart" in seen("admin")["clock"]


@pytest.mark.parametrize(
    ("free", "used", "status"), [(100, 1, "problem"), (900, 1, "warning"), (5000, 4500, "warning"), (5000, 1, "ok")]
)
def test_the_disk_needs_room_for_a_copy(free, used, status):
    assert disk_finding(free=free * MEGABYTE, database=used * MEGABYTE).status == status


def test_missing_scripts_are_named():
    families = ["DejaVu Sans", "Noto Sans CJK SC", "Noto Color Emoji"]
    assert font_finding(families).detail.endswith("for: Thai; Devanagari.")
    assert font_finding([*families, "Noto Sans Thai", "Noto Sans Devanagari"]).status == "ok"
