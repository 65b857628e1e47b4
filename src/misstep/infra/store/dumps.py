"""A PostgreSQL database as a zip file: each table as COPY writes it, and a manifest. It needs no pg_dump.

The schema is not in it. Migrations rebuild that, up to the format that the manifest names.
"""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.migrate import VERSION_TABLE, revision_of
from misstep.infra.store.snapshots import writing_whole
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import Unavailable
from misstep.wire.shapes import Shape

MANIFEST = "misstep.json"
BLOCK = 2**20


class Table(Shape):
    columns: list[str]
    rows: int


class Manifest(Shape):
    revision: str
    tables: dict[str, Table]  # each after those that it refers to
    sequences: dict[str, int]


def table_names(tx: Tx) -> list[str]:
    return [name for name, _ in sa.inspect(tx.connection).get_sorted_table_and_fkc_names() if name]


def sequences(tx: Tx) -> dict[str, int]:
    used = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema() AND last_value > 0"
    return {row.sequencename: row.last_value for row in tx.all(sa.text(used))}


def dump(tx: Tx, path: Path) -> None:
    """The transaction must see one moment: by its isolation, or by its locks."""
    with writing_whole(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        tables = {name: _dump_table(tx, name, file) for name in table_names(tx) if name != VERSION_TABLE}
        manifest = Manifest(revision=str(revision_of(tx)), tables=tables, sequences=sequences(tx))
        file.writestr(MANIFEST, manifest.model_dump_json())


def read_manifest(path: Path) -> Manifest | None:
    """None: this is no dump, or some part of it fails its checksum."""
    try:
        with zipfile.ZipFile(path) as file:
            manifest = Manifest.model_validate_json(file.read(MANIFEST))
            return manifest if set(manifest.tables) <= set(file.namelist()) and not file.testzip() else None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError):
        return None


def load(tx: Tx, path: Path, manifest: Manifest, names: Collection[str]) -> None:
    """Fill those of the dump's tables that are named. They must be empty, and of the dump's format."""
    with zipfile.ZipFile(path) as file:
        for name, table in manifest.tables.items():
            if name in names:
                statement = f"COPY {_target(tx, name, table.columns)} FROM STDIN"
                with _cursor(tx) as cursor, cursor.copy(statement) as rows, file.open(name) as member:
                    while block := member.read(BLOCK):
                        rows.write(block)


def advance_sequences(tx: Tx, reached: Mapping[str, int]) -> None:
    """None goes back, and one that does not exist is passed over."""
    advance = sa.text(
        "SELECT setval(quote_ident(sequencename), greatest(last_value, :value)) FROM pg_sequences "
        "WHERE schemaname = current_schema() AND sequencename = :name"
    )
    for name, value in reached.items():
        tx.execute(advance, {"name": name, "value": value})


def _dump_table(tx: Tx, name: str, file: zipfile.ZipFile) -> Table:
    columns = [column["name"] for column in sa.inspect(tx.connection).get_columns(name)]
    with _cursor(tx) as cursor, file.open(name, "w", force_zip64=True) as member:
        with cursor.copy(f"COPY {_target(tx, name, columns)} TO STDOUT") as rows:
            member.writelines(rows)
        return Table(columns=columns, rows=cursor.rowcount)


def _target(tx: Tx, name: str, columns: list[str]) -> str:
    quoted = tx.connection.dialect.identifier_preparer.quote_identifier
    return f"{quoted(name)} ({', '.join(map(quoted, columns))})"


@contextmanager
def _cursor(tx: Tx) -> Iterator[Any]:
    """The driver's own, since SQLAlchemy has no COPY."""
    import psycopg

    driver: Any = tx.connection.connection.driver_connection
    try:
        with driver.cursor() as cursor:
            yield cursor
    except psycopg.Error as error:
        raise Unavailable(
            f"PostgreSQL could not copy a table ({type(error).__name__}). Nothing was changed."
        ) from error
