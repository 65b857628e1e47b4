"""Bringing a database up to this version's schema."""

import logging
from pathlib import Path

import sqlalchemy as sa

from misstep.infra.store.database import Database
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.snapshots import place_to_keep, snapshot
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import Conflict

log = logging.getLogger(__name__)

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "alembic_version"


class NewerFormat(Conflict):
    def __init__(self, revision: str, what: str = "this database") -> None:
        super().__init__(
            f"A newer Misstep wrote {what} (format {revision}; this version knows up to {known_revisions()[-1]}). "
            "Upgrade Misstep, or `misstep restore` a backup from before that version. Nothing was changed."
        )


def known_revisions() -> list[str]:
    """Oldest first. A file's name starts with its revision, so a start need not load Alembic to know them."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def revision_of(tx: Tx) -> str | None:
    """None: Misstep has made no tables here."""
    if not sa.inspect(tx.connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = tx.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def is_current(revision: str | None) -> bool:
    """Refuses a revision that this version does not know."""
    known = known_revisions()
    if revision is not None and revision not in known:
        raise NewerFormat(revision)
    return revision == known[-1]


def migrate(database: Database, *, keep_copy: bool = True) -> None:
    """In one transaction, so a migration that fails leaves the database as it was."""
    with database.read() as tx:
        if is_current(revision_of(tx)):
            return
    with database.write() as tx:
        if not tx.on_postgres:
            _suspend_foreign_keys(tx)
        tx.lock("migrations")
        revision = revision_of(tx)
        if is_current(revision):
            return
        if revision is not None and keep_copy:
            _before_upgrading(tx, revision)
        upgrade(tx.connection)


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command, config

    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(options, revision)


def _before_upgrading(tx: Tx, revision: str) -> None:
    """The write lock is held, so the copy misses nothing. These are warnings so that every command shows them."""
    log.warning("Upgrading the database from format %s to %s", revision, known_revisions()[-1])
    if not tx.on_postgres:
        path = place_to_keep(tx.settings.home, f"before-upgrade-from-{revision}", tx.now)
        snapshot(tx.settings.home / DATABASE_FILE, path)
        log.warning("The database as it was is kept in %s", path)


def _suspend_foreign_keys(tx: Tx) -> None:
    """SQLite alters a table by copying and dropping it, and the drop would delete every row that belongs to it."""
    for statement in ("COMMIT", "PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE"):  # a transaction ignores the pragma
        tx.connection.exec_driver_sql(statement)
    tx.connection.detach()  # so the pool never hands it out again
