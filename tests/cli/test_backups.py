import gzip
import math
import shutil
import sqlite3
import sys
import threading
import zipfile
from contextlib import closing, nullcontext
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

from misstep.accounts.callers import LOCAL
from misstep.app.backups import into_sqlite, quiet
from misstep.app.opening import open_installation
from misstep.infra.clock import system_clock
from misstep.infra.jobs import backlog
from misstep.infra.jobs.pausing import Pause
from misstep.infra.jobs.runner import INLINE_CLAIM
from misstep.infra.jobs.worker import workers
from misstep.infra.settings import Settings
from misstep.infra.store.dumps import read_manifest
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.partials import partial_folder
from misstep.judging.grading.continuous import CHECK
from misstep.operations.ingest import send_runs
from misstep.operations.operation import Call
from misstep.operations.runs import list_runs
from tests.support.commands import run
from tests.support.databases import postgres_database
from tests.support.fixtures import POSTGRES_URL
from tests.support.formats import LATER, add_migration, has_motto, mark_as_later
from tests.support.lines import refund_line
from tests.support.server import wait_for


def back_up(settings, *arguments):
    result = run(settings, "backup", *arguments)
    assert result.exit_code == 0, result.stderr
    return Path(result.stdout.strip())


def restore(settings, file):
    """Returns the copy that was kept."""
    result = run(settings, "restore", file, "--yes")
    assert result.exit_code == 0, result.stderr
    return Path(result.stdout.partition("is kept in ")[2].strip())


def column(file, query):
    with closing(sqlite3.connect(file)) as connection:
        return [row[0] for row in connection.execute(query)]


def in_backup(file, table, name):
    if not zipfile.is_zipfile(file):
        return [str(value) for value in column(file, f"SELECT {name} FROM {table} NOT INDEXED")]  # in one order
    place = read_manifest(file).tables[table].columns.index(name)
    with zipfile.ZipFile(file) as dump:
        return [line.split("\t")[place] for line in dump.read(table).decode().splitlines()]


def names(call, **filters):
    return {one.source_id for one in call(list_runs, limit=1000, **filters).items}


def test_under_load_a_backup_is_of_one_moment_and_a_restore_loses_nothing(settings, server, call, settle, tmp_path):
    acknowledged, done = [], threading.Event()

    def load():
        for number in range(2_000):
            server.post("/runs", agent="support", runs=[refund_line(str(number), fails=True)])
            acknowledged.append(str(number))
            if done.wait(0.02):
                return

    def wait_for_more():
        count = len(acknowledged)
        wait_for(lambda: len(acknowledged) > count + 2)
        return set(acknowledged)

    sender = threading.Thread(target=load)
    sender.start()
    try:
        before = wait_for_more()
        file = back_up(settings, tmp_path / "monday.db")
        wait_for_more()
        kept = restore(settings, file)
        wait_for_more()
    finally:
        done.set()
        sender.join()
    saved, replaced = (set(in_backup(one, "runs", "source_id")) for one in (file, kept))
    assert before <= saved < replaced
    counters = zip(in_backup(file, "counters", "name"), in_backup(file, "counters", "value"), strict=True)
    assert sum(int(value) for name, value in counters if name == "runs") == len(saved)
    assert [one.stat().st_mode & 0o777 for one in (file, kept)] == [0o600, 0o600]
    settle()
    after = set(acknowledged) - replaced
    assert after and names(call, verdict="fail") == names(call, text="gateway") == saved | after
    with call.read() as tx:
        numbers = tx.scalars(sa.text("SELECT number FROM runs"))
    assert sum(number > max(map(int, in_backup(kept, "runs", "number"))) for number in numbers) == len(after)
    assert not [*tmp_path.rglob(".misstep-partial-*"), *tmp_path.glob("monday.db-*")]


def test_an_older_backup_is_upgraded_into_an_empty_database_and_a_newer_one_refused(
    settings, send, monkeypatch, tmp_path, caplog
):
    send(refund_line("1", fails=True))
    file = back_up(settings)
    content, older = file.read_bytes(), add_migration(monkeypatch, tmp_path)
    with postgres_database(POSTGRES_URL) if settings.database_url else nullcontext() as url:
        result = run(elsewhere := Settings(home=tmp_path / "new", database_url=url), "restore", file, "--yes")
        assert f"1 run of 1 agent, to be upgraded from format {older}" in result.stderr
        assert ("is kept" in result.stdout, file.read_bytes()) == (False, content)
        with closing(open_installation(elsewhere)) as restored:
            Call(restored, LOCAL)(send_runs, agent="other", runs=[refund_line("2", fails=False)])
            assert has_motto(restored) and names(Call(restored, LOCAL), verdict="fail") == {"1"}
        assert "Upgrading" not in caplog.text
        later = back_up(elsewhere)
    monkeypatch.undo()
    assert "A newer Misstep wrote" in run(settings, "restore", later, "--yes").stderr
    file.write_bytes(content[: len(content) // 2])
    assert "is damaged" in run(settings, "restore", file, "--yes").stderr


@pytest.mark.sqlite_only
def test_a_file_that_is_no_sound_backup_changes_nothing(settings, send, call, tmp_path):
    sound = back_up(settings).read_bytes()
    send(refund_line("1", fails=True))
    middle = len(sound) // 8192 * 4096
    for content, statement, cause in [
        (b"", "", "is not a backup of Misstep"),
        (b"", "CREATE TABLE recipes (name)", "is not a backup of Misstep"),
        (gzip.compress(sound), "", "is damaged, or is no backup"),
        (sound[:middle], "", "is damaged"),
        (sound[:middle] + b"\xff" * 4096 + sound[middle + 4096 :], "", "is damaged"),
        (sound, "DROP TABLE labels", "lacks the table labels"),
        (sound, f"UPDATE alembic_version SET version_num = '{LATER}'", "A newer Misstep wrote"),
    ]:
        (file := tmp_path / "given.db").write_bytes(content)
        if statement:
            with closing(sqlite3.connect(file, isolation_level=None)) as connection:
                connection.execute(statement)
        result = run(settings, "restore", file, "--yes")
        assert (result.exit_code, cause in result.stderr, str(file) in result.stderr) == (2, True, True), result.stderr
    assert "No such file" in run(settings, "restore", tmp_path / "absent.db", "--yes").stderr
    assert "Pass --yes" in run(settings, "restore", back_up(settings)).stderr
    assert names(call) == {"1"} and not list(settings.home.glob("backups/before-*"))


@pytest.mark.sqlite_only
def test_a_backup_overwrites_nothing_unasked_and_makes_no_database(settings, tmp_path):
    file = back_up(settings, tmp_path)
    assert back_up(settings, tmp_path) != file
    assert back_up(settings, file, "--overwrite") == file
    for whose, arguments, cause in [
        (settings, [file], "pass --overwrite"),
        (settings, [settings.home / DATABASE_FILE, "--overwrite"], "is the database itself"),
        (settings, [settings.home / "workflows.db", "--overwrite"], "one of its files"),
        (settings, [settings.home / "in-use.lock", "--overwrite"], "one of its files"),
        (settings, [tmp_path / "no/such.db"], "Cannot write"),
        (settings, [f"{tmp_path}/nightly/"], "There is no folder"),
        (replace(settings, home=tmp_path / "typo"), [], "There is no Misstep database"),
    ]:
        result = run(whose, "backup", *arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "typo").exists()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("fault", ["damaged", "Another version"])
def test_a_damaged_or_newer_database_is_replaced_only_when_nothing_uses_it(settings, fault):
    live = settings.home / DATABASE_FILE
    with closing(open_installation(settings)) as running:
        Call(running, LOCAL)(send_runs, agent="support", runs=[refund_line("1", fails=True)])
        file = back_up(settings)
        mark_as_later(running)
        running.database.engines.dispose()
        if fault == "damaged":
            live.write_bytes(b"what a failing disk left" * 500)
        content, refused = live.read_bytes(), run(settings, "restore", file, "--yes")
        assert (refused.exit_code, fault in refused.stderr, "Stop every" in refused.stderr) == (2, True, True)
    assert restore(settings, file).read_bytes() == content
    with closing(open_installation(settings)) as restored:
        assert names(Call(restored, LOCAL)) == {"1"}


def test_a_restore_gives_way_to_work_in_hand_and_frees_what_it_held(settings, call, settle, monkeypatch):
    call(send_runs, agent="support", runs=[refund_line("1", fails=True)])
    with call.write() as tx:
        tx.upsert(workers, [{"id": "busy", "seen_at": system_clock() + timedelta(minutes=5)}])
        assert backlog.claim(tx, CHECK, "its workflow")
    file = back_up(settings)
    with monkeypatch.context() as patch:
        patch.setattr(quiet, "QUIET_SECONDS", 0.1)
        assert "still in hand" in run(settings, "restore", file, "--yes").stderr
    with call.write() as tx:
        assert set(tx.scalars(sa.select(backlog.tasks.c.claimed_by))) == {None, "its workflow"}
        backlog.release(tx, "its workflow")
    restore(settings, file)
    settle()
    assert names(call, verdict="fail") == {"1"}  # the claim in the backup did not come back


@pytest.mark.sqlite_only
def test_the_tasks_that_a_killed_restore_held_go_to_the_next_or_soon_expire(settings, call):
    call(send_runs, agent="support", runs=[refund_line("1", fails=True)])
    file = back_up(settings)
    assert Pause(call.installation.database).wait(math.inf)
    with call.write() as tx:
        tx.upsert(workers, [{"id": "idle", "seen_at": system_clock() + timedelta(minutes=5)}])
        expiry = tx.now - INLINE_CLAIM
        assert not backlog.claimants(tx, since_before=expiry + timedelta(seconds=quiet.QUIET_SECONDS))
        assert backlog.claimants(tx, since_before=expiry + timedelta(minutes=1))
    restore(settings, file)
    with call.read() as tx:
        assert set(tx.scalars(sa.select(backlog.tasks.c.claimed_by))) == {None}


@pytest.mark.sqlite_only
def test_the_old_database_stays_in_place_until_the_last_step(settings, monkeypatch):
    def cut_off(*_paths):
        raise OSError("cut off")

    with closing(open_installation(settings)) as running:
        file = back_up(settings)
        Call(running, LOCAL)(send_runs, agent="support", runs=[refund_line("1", fails=True)])
    with monkeypatch.context() as patch:
        patch.setattr(into_sqlite, "put_in_place", cut_off)
        assert run(settings, "restore", file, "--yes").exit_code == 2
    assert in_backup(settings.home / DATABASE_FILE, "runs", "source_id") == ["1"]
    assert in_backup(restore(settings, file), "runs", "source_id") == ["1"]
    assert in_backup(settings.home / DATABASE_FILE, "runs", "source_id") == []


@pytest.mark.skipif(sys.platform == "win32", reason="its folders cannot be locked")
def test_an_unfinished_copy_is_removed_unless_its_maker_lives(tmp_path):
    with partial_folder(tmp_path) as in_use:
        (in_use / "copy").touch()
        abandoned = shutil.copytree(in_use, f"{in_use}-abandoned")
        with partial_folder(tmp_path):
            assert (Path(abandoned).exists(), (in_use / "copy").exists()) == (False, True)
