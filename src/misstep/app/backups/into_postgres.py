"""Putting a backup in the place of the PostgreSQL database, in one transaction."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from misstep.accounts.keys import keys
from misstep.app.backups.quiet import QUIET_SECONDS, forget_processes, when_quiet
from misstep.app.schema import metadata
from misstep.infra.clock import system_clock
from misstep.infra.settings import Settings
from misstep.infra.store import dumps
from misstep.infra.store.database import Database
from misstep.infra.store.migrate import VERSION_TABLE, known_revisions, revision_of, upgrade
from misstep.infra.store.snapshots import place_to_keep
from misstep.infra.store.transaction import Tx
from misstep.memory.tables import MEMORY_WORDS
from misstep.runs.tables import RUN_WORDS
from misstep.wire.errors import Conflict, Unavailable

LOCK_WAIT = "300ms"  # under the second after which PostgreSQL would end a deadlock by failing someone's request
LOCK_NOT_AVAILABLE = "55P03"


def replace_postgres(settings: Settings, backup: Path, manifest: dumps.Manifest) -> Path | None:
    """Returns where the data that was there is kept."""
    with closing(Database(settings, system_clock, {})) as database:
        with database.read() as tx:
            revision = revision_of(tx)
        if revision not in (None, known_revisions()[-1]):
            raise Conflict(
                f"Another version of Misstep wrote this database (format {revision}). "
                "Point MISSTEP_DATABASE_URL at an empty database, and restore into that. Nothing was changed."
            )
        kept = place_to_keep(settings.home, "before-restore", system_clock(), ".zip") if revision else None
        replace = partial(_replace, database, backup, manifest, kept)
        if revision:
            when_quiet(database, replace)
        else:
            replace(lambda _tx: None)
    return kept


def _replace(
    database: Database, backup: Path, manifest: dumps.Manifest, kept: Path | None, insist: Callable[[Tx], None]
) -> None:
    with database.write() as tx:
        tx.lock("migrations")
        reached = {}
        if kept:
            own = ", ".join(f'"{name}"' for name in (*metadata.tables, RUN_WORDS.name, MEMORY_WORDS.name))
            _lock(tx, own)
            insist(tx)
            dumps.dump(tx, kept)
            reached = dumps.sequences(tx)
            tx.execute(sa.text(f"DROP TABLE {own}, {VERSION_TABLE}"))
        others = set(dumps.table_names(tx))
        upgrade(tx.connection, manifest.revision)
        dumps.load(tx, backup, manifest, set(dumps.table_names(tx)) - others)
        dumps.advance_sequences(tx, manifest.sequences)
        upgrade(tx.connection)
        dumps.advance_sequences(tx, reached)  # no number is given out twice, so no link comes to mean another row
        forget_processes(tx)


def _lock(tx: Tx, tables: str) -> None:
    """Every request starts by reading the keys. With those locked, none starts and the ones in hand run out."""
    tx.execute(sa.text(f"SET LOCAL lock_timeout = '{QUIET_SECONDS}s'"))
    tx.execute(sa.text(f"LOCK {keys.name}"))
    deadline = time.monotonic() + QUIET_SECONDS
    tx.execute(sa.text(f"SET LOCAL lock_timeout = '{LOCK_WAIT}'"))
    while not _try_lock(tx, tables):
        if time.monotonic() > deadline:
            raise Unavailable("The database stayed busy. Stop the servers and workers first. Nothing was changed.")
    tx.execute(sa.text("SET LOCAL lock_timeout = DEFAULT"))


def _try_lock(tx: Tx, tables: str) -> bool:
    try:
        with tx.connection.begin_nested():
            tx.execute(sa.text(f"LOCK {tables}"))
    except sa.exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != LOCK_NOT_AVAILABLE:
            raise
        return False
    return True
