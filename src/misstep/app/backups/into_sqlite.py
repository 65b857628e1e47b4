"""Putting a checked backup in the place of the SQLite database."""

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from misstep.app.backups.quiet import when_quiet
from misstep.infra.clock import system_clock
from misstep.infra.settings import Settings
from misstep.infra.store.database import Database
from misstep.infra.store.engines import DATABASE_FILE
from misstep.infra.store.migrate import known_revisions, revision_of
from misstep.infra.store.presence import alone
from misstep.infra.store.snapshots import (
    COMPANIONS,
    connect,
    damage_in,
    place_to_keep,
    put_in_place,
    snapshot,
    writing_whole,
)
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import Conflict, Unavailable

_STOP_FIRST = "Stop every `misstep serve`, `worker` and `mcp` that uses it, and run this again. Nothing was changed."


def replace_sqlite(settings: Settings, staged: Path) -> Path | None:
    """Returns where the data that was there is kept."""
    live = settings.home / DATABASE_FILE
    kept = place_to_keep(settings.home, "before-restore", system_clock())
    with alone(settings.home) as is_alone:
        if is_alone:
            return _swap_files(staged, live, kept)
    if damage := damage_in(live):
        raise Conflict(f"{live} is damaged ({damage}), and in use. {_STOP_FIRST}")
    with closing(Database(settings, system_clock, {})) as database:
        with database.read() as tx:
            if revision_of(tx) != known_revisions()[-1]:
                raise Conflict(f"Another version of Misstep is using {live}. {_STOP_FIRST}")
        when_quiet(database, partial(_write_pages, database, staged, live, kept))
    return kept


def _swap_files(staged: Path, live: Path, kept: Path) -> Path | None:
    """The old file is kept as it is, so it may be damaged or of any version. It stays until one rename replaces it."""
    existed = live.exists()
    with suppress(sqlite3.DatabaseError):
        _continue_numbering(staged, live)
    for ending in ("", *COMPANIONS):
        if (old := Path(f"{live}{ending}")).exists():
            _keep(old, Path(f"{kept}{ending}"))
    for ending in COMPANIONS:  # only a damaged file still has them: a sound one took them in as it was closed above
        Path(f"{live}{ending}").unlink(missing_ok=True)
    put_in_place(staged, live)
    return kept if existed else None


def _keep(old: Path, kept: Path) -> None:
    """A second name takes no room, and needs no read from a failing disk. Not every file system has them."""
    try:
        kept.hardlink_to(old)
        kept.chmod(0o600)
    except OSError:
        with writing_whole(kept) as copy:
            shutil.copyfile(old, copy)


def _write_pages(database: Database, staged: Path, live: Path, kept: Path, insist: Callable[[Tx], None]) -> None:
    """One transaction, which open connections see like any other. Its first page locks writers out."""

    def after_a_page(status: int, _left: int, _pages: int) -> None:
        if status == sqlite3.SQLITE_BUSY:
            raise Unavailable("The database is busy. Nothing was changed; try again.")
        if not kept.exists():
            with database.read() as tx:
                insist(tx)
            snapshot(live, kept)
            _continue_numbering(staged, live)  # SQLite sees that its source changed, and starts over

    try:
        with connect(staged) as source, connect(live) as target:
            source.backup(target, pages=1, progress=after_a_page)
    except sqlite3.Error as error:
        raise Unavailable(f"Cannot write {live}: {error}. Nothing was changed.") from error


def _continue_numbering(staged: Path, live: Path) -> None:
    """No number is given out twice, so a link that was sent or a request in flight cannot come to mean another row."""
    with connect(live) as old:
        reached = old.execute("SELECT name, seq FROM sqlite_sequence").fetchall()
    with connect(staged) as new:
        for name, number in reached:
            raised = new.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (number, name))
            if not raised.rowcount:
                new.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", (name, number))
