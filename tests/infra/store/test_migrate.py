import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from misstep.app.opening import open_installation
from misstep.infra.settings import Settings
from misstep.infra.store.columns import metadata
from misstep.infra.store.migrate import known_revisions
from misstep.operations.runs import list_runs
from misstep.wire.errors import Conflict, InvalidInput
from tests.support.commands import run
from tests.support.formats import ALTERS_AGENTS, add_migration, has_motto, mark_as_later
from tests.support.lines import refund_line


def declared_in_code(item, name, kind, reflected, _other):
    return not (kind == "table" and reflected and "_words" in name)


def test_the_migrations_build_exactly_the_tables_of_the_code(installation):
    with installation.read() as tx:
        context = MigrationContext.configure(tx.connection, opts={"include_object": declared_in_code})
        assert context.get_current_heads() == (known_revisions()[-1],)
        assert compare_metadata(context, metadata) == []


def test_a_database_from_a_newer_version_is_refused_untouched(installation, settings):
    with installation.write() as tx:
        tx.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Conflict, match=r"A newer Misstep wrote this database \(format 9999"):
        open_installation(settings)


@pytest.mark.sqlite_only
def test_every_command_that_opens_a_newer_database_says_so(installation, settings):
    mark_as_later(installation)
    for command in ("keys list", "users list", "ask --agent support why", "backup", "doctor --retry-parked"):
        result = run(settings, *command.split())
        assert (result.exit_code, "A newer Misstep wrote this database" in result.stderr) == (2, True), command


def test_an_upgrade_keeps_every_row_and_on_sqlite_a_copy(settings, send, call, monkeypatch, tmp_path, caplog):
    ids = send(refund_line("1", fails=True))
    older = add_migration(monkeypatch, tmp_path)
    for _ in range(2):
        with closing(open_installation(settings)) as upgraded, upgraded.write() as tx:
            assert has_motto(upgraded)
            assert tx.on_postgres or tx.scalar(sa.text("PRAGMA foreign_keys"))
    assert [one.id for one in call(list_runs, verdict="fail").items] == ids
    assert caplog.text.count("Upgrading the database") == 1
    if not settings.database_url:
        (kept,) = settings.home.glob(f"backups/before-upgrade-from-{older}-*")
        assert str(kept) in caplog.text
        with closing(sqlite3.connect(kept)) as copy:
            assert copy.execute("SELECT version_num, count(*) FROM alembic_version, runs").fetchone() == (older, 1)


def test_an_upgrade_that_fails_changes_nothing(installation, settings, monkeypatch, tmp_path):
    add_migration(monkeypatch, tmp_path, f"{ALTERS_AGENTS}    1 / 0")
    with pytest.raises(ZeroDivisionError):
        open_installation(settings)
    assert not has_motto(installation)


@pytest.mark.sqlite_only
def test_there_is_no_upgrade_without_its_copy(installation, settings, monkeypatch, tmp_path):
    add_migration(monkeypatch, tmp_path)
    (settings.home / "backups").touch()
    result = run(settings, "keys", "list")
    assert (result.exit_code, "backups" in result.stderr, has_motto(installation)) == (2, True, False)


@pytest.mark.parametrize("url", ["mysql://host/db", "not a url", "sqlite:///x.db"])
def test_a_database_url_that_is_not_postgres_says_what_is_expected(home, url):
    with pytest.raises(InvalidInput, match="must look like postgresql://"):
        open_installation(Settings(home=home, database_url=url))


def test_a_data_folder_that_is_a_file_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InvalidInput, match="Set MISSTEP_HOME to another folder"):
        open_installation(Settings(home=tmp_path / "file"))
