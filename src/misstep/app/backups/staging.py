"""Checking a backup and making it ready to run, on a copy: the backup itself is only read."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.app.backups.quiet import forget_processes
from misstep.app.schema import metadata
from misstep.infra.clock import system_clock
from misstep.infra.settings import Settings
from misstep.infra.store import counters
from misstep.infra.store.database import Database
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.migrate import NewerFormat, known_revisions, migrate, revision_of
from misstep.infra.store.partials import partial_folder
from misstep.infra.store.snapshots import damage_in
from misstep.runs.storage import RUNS_COUNTER
from misstep.wire.errors import InvalidInput


@dataclass(frozen=True, kw_only=True)
class Contents:
    runs: int
    agents: int
    older_format: str | None


@contextmanager
def stage(backup: Path, home: Path) -> Iterator[tuple[Path, Contents]]:
    """Yields a sound SQLite database of this version's format, in a folder that is thrown away."""
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with partial_folder(home) as folder:
        file = folder / DATABASE_FILE
        file.touch(mode=0o600)
        shutil.copyfile(backup, file)
        if (log := Path(f"{backup}-wal")).exists():  # of a data folder that was copied whole; it holds the newest rows
            shutil.copyfile(log, f"{file}-wal")
        if damage := damage_in(file, thorough=True):
            raise refused(backup, f"is damaged, or is no backup ({damage})")
        with closing(Database(Settings(home=file.parent), system_clock, {})) as database:
            contents = _prepare(database, backup)
        yield file, contents


def older_format(revision: str | None, backup: Path) -> str | None:
    """None if it is this version's. Any that is neither that nor older is refused."""
    if not (revision and revision.isdecimal()):
        raise refused(backup, "is not a backup of Misstep")
    if revision not in known_revisions():
        raise NewerFormat(revision, str(backup))
    return None if revision == known_revisions()[-1] else revision


def _prepare(database: Database, backup: Path) -> Contents:
    with database.read() as tx:
        older = older_format(revision_of(tx), backup)
    migrate(database, keep_copy=False)
    with database.write() as tx:
        if missing := sorted(set(metadata.tables) - set(sa.inspect(tx.connection).get_table_names())):
            raise refused(backup, f"lacks the table {missing[0]}")
        forget_processes(tx)
        runs = counters.totals(tx).get(RUNS_COUNTER, 0)
        return Contents(runs=runs, agents=tx.count(agents), older_format=older)


def refused(backup: Path, fault: str) -> InvalidInput:
    return InvalidInput(f"{backup} {fault}. Name a file that `misstep backup` wrote. Nothing was changed.")
