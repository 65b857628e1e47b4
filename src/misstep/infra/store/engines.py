"""Connections to SQLite and PostgreSQL, set up so that a commit survives a power cut."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from misstep.infra.settings import Settings
from misstep.wire.errors import InvalidInput

DATABASE_FILE = "misstep.db"
WAIT_SECONDS = 8  # for a lock or a connection; under the 10 s after which OpenTelemetry exporters give up

_POOL = {"pool_size": 4, "max_overflow": 16, "pool_timeout": WAIT_SECONDS, "hide_parameters": True}
_PRAGMAS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "journal_size_limit=67108864",
    "secure_delete=ON",
)


@dataclass(frozen=True)
class Engines:
    reader: sa.Engine
    writer: sa.Engine

    def dispose(self) -> None:
        self.reader.dispose()
        self.writer.dispose()


def open_engines(settings: Settings) -> Engines:
    try:
        settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise InvalidInput(
            f"Cannot use {settings.home} as the data folder: {error.strerror}. Set MISSTEP_HOME to another folder."
        ) from error
    if settings.database_url:
        engine = sa.create_engine(
            postgres_url(settings.database_url),
            pool_pre_ping=True,
            # A prepared statement's generic plan cannot use the partial indexes.
            connect_args={"connect_timeout": WAIT_SECONDS, "prepare_threshold": None},
            **_POOL,
        )
        sa.event.listen(engine, "connect", _insist_on_utf8, insert=True)  # before SQLAlchemy reads any text
        return Engines(reader=engine, writer=engine)
    path = settings.home / DATABASE_FILE
    with suppress(FileExistsError):  # a folder that someone else made may be open to all
        path.touch(mode=0o600, exist_ok=False)
    # A writer takes the lock as it begins: one that reads first fails as "locked", whatever the timeout.
    return Engines(reader=_sqlite(path, begin="BEGIN"), writer=_sqlite(path, begin="BEGIN IMMEDIATE"))


def postgres_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise InvalidInput(
            "MISSTEP_DATABASE_URL must look like postgresql://user:password@host/database. "
            "Unset it to use SQLite in the data folder."
        )
    return url.set(drivername="postgresql+psycopg")


def _insist_on_utf8(connection: Any, _record: object) -> None:
    """Any other encoding would fail on some run's text, long after the start."""
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        connection.close()
        raise InvalidInput(
            f"The PostgreSQL database is in {encoding}, and Misstep needs UTF8. "
            "Make one with: CREATE DATABASE misstep OWNER misstep ENCODING 'UTF8' TEMPLATE template0"
        )


def _sqlite(path: Path, *, begin: str) -> sa.Engine:
    url = sa.URL.create("sqlite", database=str(path))
    engine = sa.create_engine(url, connect_args={"timeout": WAIT_SECONDS, "isolation_level": None}, **_POOL)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def start(connection: sa.Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine
