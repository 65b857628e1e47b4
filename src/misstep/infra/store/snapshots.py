"""Writing a backup so that it is never half there, and copying and checking SQLite files."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from misstep.infra.store.engines import WAIT_SECONDS
from misstep.infra.store.partials import partial_folder
from misstep.wire.errors import InvalidInput, Unavailable

BACKUPS_FOLDER = "backups"
COMPANIONS = ("-wal", "-shm", "-journal")  # what SQLite adds to a database's name for its other files


def connect(path: Path, *, read_only: bool = False) -> closing[sqlite3.Connection]:
    """It never creates the file."""
    uri = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
    return closing(sqlite3.connect(uri, uri=True, timeout=WAIT_SECONDS, isolation_level=None))


def free_name(folder: Path, label: str, now: datetime, suffix: str) -> Path:
    names = (f"{label}-{now:%Y%m%d-%H%M%S}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(folder / name for name in names if not (folder / name).exists())


def place_to_keep(home: Path, label: str, now: datetime, suffix: str = ".db") -> Path:
    (home / BACKUPS_FOLDER).mkdir(mode=0o700, exist_ok=True)
    return free_name(home / BACKUPS_FOLDER, label, now, suffix)


@contextmanager
def writing_whole(path: Path) -> Iterator[Path]:
    """Yields an empty file that only its owner can read. It becomes `path` once it is complete and on disk."""
    try:
        with partial_folder(path.parent) as folder:
            partial = folder / path.name
            partial.touch(mode=0o600)
            yield partial
            put_in_place(partial, path)
    except OSError as error:
        raise InvalidInput(f"Cannot write {path}: {error.strerror}.") from error
    except sqlite3.Error as error:
        raise Unavailable(f"Cannot write {path}: {error}. `misstep doctor` checks the database and disk.") from error


def put_in_place(source: Path, path: Path) -> None:
    with source.open("rb+") as file:
        os.fsync(file.fileno())
    source.replace(path)
    if hasattr(os, "O_DIRECTORY"):
        folder = os.open(path.parent, os.O_DIRECTORY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def copy_pages(source: Path, target: Path) -> None:
    """In one step, so it is the database of one moment. Writers go on meanwhile."""
    with connect(source, read_only=True) as reading, connect(target) as writing:
        reading.backup(writing)
        writing.execute("PRAGMA journal_mode=DELETE")  # one file, which a read-only disk can hold


def snapshot(source: Path, path: Path) -> None:
    with writing_whole(path) as partial:
        copy_pages(source, partial)


def damage_in(path: Path, *, thorough: bool = False) -> str | None:
    """It reads every page. `thorough` also holds each index against its table."""
    try:
        with connect(path) as connection:
            (found,) = connection.execute(f"PRAGMA {'integrity' if thorough else 'quick'}_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if found == "ok" else str(found).splitlines()[-1]
