"""Moving a SQLite installation to PostgreSQL. The source is only read, and the target is written in one transaction."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import sqlalchemy as sa

import misstep.app.schema  # noqa: F401  (the copy is of every table that is declared)
from misstep import pipeline
from misstep.app.backups.quiet import forget_processes
from misstep.infra.clock import system_clock
from misstep.infra.settings import Settings
from misstep.infra.store.copying import copy_database
from misstep.infra.store.database import Database
from misstep.infra.store.engines import DATABASE_FILE, open_engines, postgres_url
from misstep.infra.store.migrate import is_current, revision_of, upgrade
from misstep.infra.store.presence import alone
from misstep.infra.store.snapshots import damage_in
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import Conflict, InvalidInput, NotFound


def move_to_postgres(settings: Settings, url: str) -> dict[str, int]:
    """Returns the rows by table."""
    try:
        postgres_url(url)
    except InvalidInput:
        raise InvalidInput("The target must look like postgresql://user:password@host/database.") from None
    with (
        _reading_alone(replace(settings, database_url=None)) as source,
        closing(Database(replace(settings, database_url=url), system_clock, pipeline.REACTIONS)) as database,
        database.write() as target,
    ):
        _make_tables(target)
        counts = copy_database(source, target)
        forget_processes(target)
        target.execute(sa.text("ANALYZE"))  # or the first pages would be planned for empty tables
    return counts


@contextmanager
def _reading_alone(settings: Settings) -> Iterator[Tx]:
    file = settings.home / DATABASE_FILE
    if not file.exists():
        raise NotFound(f"There is no SQLite database in {settings.home}. Set MISSTEP_HOME to the data folder.")
    with alone(settings.home) as is_alone:
        if not is_alone:
            raise Conflict(
                f"{file} is in use, and what is written from now on would be left behind. "
                "Stop every `misstep serve`, `worker` and `mcp` that uses it, and run this again."
            )
        if damage := damage_in(file):
            raise Conflict(f"{file} is damaged ({damage}). Run `misstep doctor`.")
        engines = open_engines(settings)
        try:
            with engines.reader.connect() as connection:
                tx = Tx(connection, system_clock(), settings, {})
                if not is_current(revision_of(tx)):
                    raise Conflict(f"{file} is of an older format. Start `misstep serve` on it once, to upgrade it.")
                yield tx
        finally:
            engines.dispose()


def _make_tables(target: Tx) -> None:
    target.lock("migrations")  # a server that starts meanwhile waits, and then finds the data
    if not sa.inspect(target.connection).get_table_names():
        upgrade(target.connection)
    elif not is_current(revision_of(target)):
        raise Conflict("The target holds other tables. Name an empty database. Nothing was changed.")
