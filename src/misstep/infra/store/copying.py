"""Copying a SQLite database into PostgreSQL, row by row, since the two share no file format."""

from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.columns import metadata
from misstep.infra.store.fulltext import WordIndex
from misstep.infra.store.migrate import VERSION_TABLE
from misstep.infra.store.transaction import Row, Tx
from misstep.wire.errors import Conflict

ROWS_FETCHED = 50  # few, since one run may take megabytes
BATCH_ROWS = 2_000
BATCH_SIZE = 8 * 2**20  # characters and bytes

_sqlite_sequence = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


def copy_database(source: Tx, target: Tx) -> dict[str, int]:
    """Returns the rows by table. Both must be of this version's format."""
    tables, indexes = metadata.sorted_tables, _word_indexes(source, target)
    everything = [*tables, *(index.table for index in indexes)]
    if filled := next((table.name for table in everything if target.count(table)), None):
        raise Conflict(f'The target holds data (in "{filled}"). Name an empty database. Nothing was changed.')
    for table in tables:
        _copy_rows(source, target, table)
    for index in indexes:
        _copy_words(source, target, index)
    counts = {table.name: _same_count(source, target, table) for table in everything}
    for table in tables:
        _continue_numbering(source, target, table)
    return counts


def _word_indexes(source: Tx, target: Tx) -> list[WordIndex]:
    """Beside its own version, they are all that both kinds of database have and `metadata` does not describe."""
    in_source, in_target = (set(sa.inspect(tx.connection).get_table_names()) for tx in (source, target))
    return [WordIndex(name) for name in sorted((in_source & in_target) - {*metadata.tables, VERSION_TABLE})]


def _copy_rows(source: Tx, target: Tx, table: sa.Table) -> None:
    stored = sa.table(table.name, *(sa.column(column.name, _stored_type(column)) for column in table.c))
    in_order = sa.select(stored).order_by(*(stored.c[column.name] for column in table.primary_key))
    for batch in _batches(source, in_order):
        target.execute_many(stored.insert(), [row._asdict() for row in batch])


def _stored_type(column: sa.Column[Any]) -> sa.types.TypeEngine[Any]:
    """Values go over as they are held, so JSON is not parsed and written anew."""
    return column.type.impl_instance if isinstance(column.type, sa.TypeDecorator) else column.type


def _copy_words(source: Tx, target: Tx, index: WordIndex) -> None:
    for batch in _batches(source, sa.select(index.table)):
        index.add(target, {row[0]: row[1] for row in batch})


def _batches(tx: Tx, query: sa.Select[*tuple[Any, ...]]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    with tx.execute(query.execution_options(yield_per=ROWS_FETCHED)) as rows:
        for row in rows:
            batch.append(row)
            size += _size(row)
            if len(batch) == BATCH_ROWS or size >= BATCH_SIZE:
                yield batch
                batch, size = [], 0
    yield batch


def _size(values: Iterable[object]) -> int:
    return sum(len(value) for value in values if isinstance(value, str | bytes))


def _same_count(source: Tx, target: Tx, table: sa.TableClause) -> int:
    held, copied = source.count(table), target.count(table)
    if held != copied:
        raise Conflict(f'"{table.name}" has {held} rows, and its copy has {copied}. Nothing was changed.')
    return held


def _continue_numbering(source: Tx, target: Tx, table: sa.Table) -> None:
    """From the last number given out, which may be that of a deleted row."""
    column = table.autoincrement_column
    if column is None:
        return
    counted = source.scalar(sa.select(_sqlite_sequence.c.seq).where(_sqlite_sequence.c.name == table.name))
    if reached := max(counted or 0, source.scalar(sa.select(sa.func.max(column))) or 0):
        target.execute(sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(table.name, column.name), reached)))
