"""Checking a backup and making it ready to run, on a copy: the backup itself is only read."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.clock import system_clock
from misstep.infra.jobs.backlog import tasks
from misstep.infra.jobs.worker import workers
from misstep.infra.settings import Settings
from misstep.infra.spend import reservations
from misstep.infra.store import counters
from misstep.infra.store.columns import metadata
from misstep.infra.store.database import Database
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.migrate import NewerFormat, known_revisions, migrate, revision_of
from misstep.infra.store.snapshots import damage_in
from misstep.infra.store.transaction import Tx
from misstep.runs.storage import RUNS_COUNTER
from misstep.wire.errors import InvalidInput


@dataclass(frozen=True, kw_only=True)
class Staged:
    """A sound database of this version's format, in a folder that is thrown away."""

    file: Path
    runs: int
    agents: int
    upgraded_from: str | None


@contextmanager
def scratch_database(folder: Path) -> Iterator[Database]:
    with closing(Database(Settings(home=folder), system_clock, {})) as database:
        yield database


@contextmanager
def stage(backup: Path, home: Path) -> Iterator[Staged]:
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(prefix=".misstep-partial-", dir=home) as folder:
        file = Path(folder, DATABASE_FILE)
        file.touch(mode=0o600)
        shutil.copyfile(backup, file)
        if (log := Path(f"{backup}-wal")).exists():  # of a data folder that was copied whole; it holds the newest rows
            shutil.copyfile(log, f"{file}-wal")
        if damage := damage_in(file, thorough=True):
            raise _refused(backup, f"is damaged, or is no backup ({damage})")
        with scratch_database(file.parent) as database:
            staged = _prepare(database, file, backup)
        yield staged


def _prepare(database: Database, file: Path, backup: Path) -> Staged:
    with database.read() as tx:
        revision = revision_of(tx)
    if not (revision and revision.isdecimal()):
        raise _refused(backup, "is not a backup of Misstep")
    if revision not in known_revisions():
        raise NewerFormat(revision, str(backup))
    migrate(database, keep_copy=False)
    with database.write() as tx:
        if missing := sorted(set(metadata.tables) - set(sa.inspect(tx.connection).get_table_names())):
            raise _refused(backup, f"lacks the table {missing[0]}")
        _forget_processes(tx)
        older = None if revision == known_revisions()[-1] else revision
        runs = counters.totals(tx).get(RUNS_COUNTER, 0)
        return Staged(file=file, runs=runs, agents=tx.count(agents), upgraded_from=older)


def _forget_processes(tx: Tx) -> None:
    """What they had in hand when the backup was made is owed again."""
    tx.execute(tasks.update().where(tasks.c.claimed_by.is_not(None)).values(claimed_by=None, claimed_at=None))
    tx.execute(workers.delete())
    tx.execute(reservations.delete())


def _refused(backup: Path, fault: str) -> InvalidInput:
    return InvalidInput(f"{backup} {fault}. Name a file that `misstep backup` wrote, unpacked. Nothing was changed.")
