"""Making a backup. The database is only read: it is neither created nor upgraded."""

from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from misstep.infra.clock import system_clock
from misstep.infra.jobs.queue_file import WORKFLOWS_FILE
from misstep.infra.settings import Settings
from misstep.infra.store.database import Database
from misstep.infra.store.dumps import dump
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.migrate import is_current, revision_of
from misstep.infra.store.presence import LOCK_FILE
from misstep.infra.store.snapshots import copy_pages, damage_in, free_name, place_to_keep, writing_whole
from misstep.wire.errors import Conflict, InvalidInput, NotFound

_OWN_FILES = (DATABASE_FILE, WORKFLOWS_FILE, LOCK_FILE)


def make_backup(settings: Settings, where: Path | None, *, overwrite: bool = False) -> Path:
    """`where` is a file or a folder. Default: the data folder's own."""
    live = settings.home / DATABASE_FILE
    if not (settings.database_url or live.exists()):
        raise _nothing_there(f"in {settings.home}")
    with closing(Database(settings, system_clock, {})) as database, database.read() as tx:
        if tx.on_postgres:
            tx.execute(sa.text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
        revision = revision_of(tx)
        if revision is None:
            raise _nothing_there("at MISSTEP_DATABASE_URL" if tx.on_postgres else f"in {settings.home}")
        is_current(revision)  # refuses a newer one
        path = _destination(settings.home, where, ".zip" if tx.on_postgres else ".db", overwrite=overwrite)
        if tx.on_postgres:
            dump(tx, path)
        else:
            _copy_and_check(live, path)
    return path


def _copy_and_check(live: Path, path: Path) -> None:
    with writing_whole(path) as partial:
        copy_pages(live, partial)
        if damage := damage_in(partial):
            raise Conflict(f"The database is damaged ({damage}), so no backup was made. Run `misstep doctor`.")


def _destination(home: Path, where: Path | None, suffix: str, *, overwrite: bool) -> Path:
    if where is None:
        return place_to_keep(home, "misstep", system_clock(), suffix)
    if where.is_dir():
        return free_name(where, "misstep", system_clock(), suffix)
    if where.resolve().parent == home.resolve() and where.resolve().name.startswith(_OWN_FILES):
        raise InvalidInput(f"{where} is the database itself, or one of its files. Name another file.")
    if where.exists() and not (overwrite and where.is_file()):
        raise InvalidInput(f"{where} exists. Name another file{', or pass --overwrite' if where.is_file() else ''}.")
    if not (where.suffix or where.exists()):  # likely a folder that is not made or mounted yet
        raise InvalidInput(f"There is no folder {where}. Make it first, or name a file that ends in {suffix}.")
    return where


def _nothing_there(place: str) -> NotFound:
    return NotFound(
        f"There is no Misstep database {place}. Run this on the server, "
        "with the MISSTEP_HOME and MISSTEP_DATABASE_URL that `misstep serve` has."
    )
