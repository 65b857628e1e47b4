"""Looking at the database itself. Nothing is created, upgraded or repaired."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC

import sqlalchemy as sa

from misstep.app.doctor.finding import Finding, fine, problem, warning
from misstep.app.doctor.work import clock_finding
from misstep.app.schema import metadata
from misstep.infra.clock import system_clock
from misstep.infra.discretion import in_full
from misstep.infra.settings import Settings
from misstep.infra.store.database import Database
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.migrate import NewerFormat, is_current, known_revisions, revision_of
from misstep.infra.store.snapshots import damage_in
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import MisstepError

_RESTORE = "Stop Misstep, then run `misstep restore` with your latest backup. The damaged file is kept."
# Upgrades and restores make tables too, and the first worker makes a schema for its queues.
_MAY_CREATE = """SELECT has_schema_privilege(current_schema(), 'CREATE')
    AND (has_database_privilege(current_database(), 'CREATE') OR to_regnamespace('dbos') IS NOT NULL)"""
_NOT_YET = warning("database", "There is no database yet.", "`misstep serve` makes one.")


def look_at_database(settings: Settings) -> list[Finding]:
    file = settings.home / DATABASE_FILE
    if not settings.database_url:
        if not file.exists():
            return [_NOT_YET]
        if damage := damage_in(file, thorough=True):
            return [problem("integrity", f"{file} is damaged: {damage}.", _RESTORE)]
    try:
        with closing(Database(settings, system_clock, {})) as database, database.read() as tx:
            return list(_look(tx))
    except (MisstepError, sa.exc.DBAPIError) as error:
        advice = "Check MISSTEP_DATABASE_URL, that PostgreSQL is running, and that it lets this user in."
        detail = in_full(getattr(error, "orig", error)).partition("\n")[0]
        return [problem("database", detail, advice if settings.database_url else "Run this again in a moment.")]


def _look(tx: Tx) -> Iterator[Finding]:
    version = ".".join(map(str, tx.connection.dialect.server_version_info or ()))
    yield fine("database", f"{'PostgreSQL' if tx.on_postgres else 'SQLite'} {version} answers.")
    if tx.on_postgres:
        yield clock_finding("PostgreSQL", tx.scalar(sa.select(sa.func.clock_timestamp())).astimezone(UTC))
        if not tx.scalar(sa.text(_MAY_CREATE)):
            advice = "Make it the owner: ALTER DATABASE name OWNER TO user"
            yield problem("privileges", "This user may not create Misstep's tables in PostgreSQL.", advice)
    revision, newest = revision_of(tx), known_revisions()[-1]
    try:
        current = is_current(revision)
    except NewerFormat:
        detail = f"A newer Misstep wrote this database (format {revision}; this version knows up to {newest})."
        yield problem("format", detail, "Upgrade Misstep, or `misstep restore` a backup from before that version.")
        return
    if current:
        yield from (fine("format", f"{revision}, which is this version's."), _integrity(tx))
    elif revision:
        yield warning("format", f"{revision}, and this version's is {newest}.", "The next start upgrades it.")
    else:
        yield _NOT_YET


def _integrity(tx: Tx) -> Finding:
    if missing := sorted(set(metadata.tables) - set(sa.inspect(tx.connection).get_table_names())):
        return problem(
            "integrity", f"Tables are missing: {', '.join(missing)}.", "`misstep restore` your latest backup."
        )
    return fine("integrity", "Every table is there." if tx.on_postgres else "Every table, page and index is sound.")
