"""Copying one database into another, either way between SQLite and PostgreSQL."""

from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from misstep.infra.store.columns import metadata
from misstep.infra.store.dumps import VERSION_TABLE
from misstep.infra.store.fulltext import WordIndex
from misstep.infra.store.transaction import Row, Tx
from misstep.wire.errors import Conflict

ROWS_FETCHED = 50  # few, since one run may take megabytes
BATCH_ROWS = 2_000
BATCH_SIZE = 8 * 2**20  # characters and bytes

_sqlite_sequence = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


def copy_database(source: Tx, target: Tx) -> dict[str, int]:
    """Returns the rows by table. Both must be of this version's format, and `source` must not have been used yet."""
    if source.on_postgres:
        source.execute(sa.text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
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
    number, words = index.table.c
    text = sa.func.array_to_string(sa.func.tsvector_to_array(words), " ") if source.on_postgres else words
    for batch in _batches(source, sa.select(number, text)):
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
    if column is None or not (reached := _last_number(source, column)):
        return
    if target.on_postgres:
        target.execute(sa.select(sa.func.setval(_sequence_of(column), reached)))
    else:
        target.execute(_sqlite_sequence.delete().where(_sqlite_sequence.c.name == table.name))
        target.execute(_sqlite_sequence.insert().values(name=table.name, seq=reached))


def _last_number(tx: Tx, column: sa.Column[int]) -> int:
    on_sqlite = sa.select(_sqlite_sequence.c.seq).where(_sqlite_sequence.c.name == column.table.name)
    counted = sa.select(sa.func.pg_sequence_last_value(_sequence_of(column))) if tx.on_postgres else on_sqlite
    return max(tx.scalar(counted) or 0, tx.scalar(sa.select(sa.func.max(column))) or 0)


def _sequence_of(column: sa.Column[int]) -> sa.ColumnElement[Any]:
    return sa.func.pg_get_serial_sequence(column.table.name, column.name)
