"""Looking for a text anywhere in a database."""

import sqlalchemy as sa

from misstep.infra.store.columns import metadata
from misstep.memory.tables import MEMORY_WORDS
from misstep.runs.packing import decompress
from misstep.runs.tables import RUN_WORDS


def tables_holding(installation, text):
    """The names of the tables that hold it in any column, compressed or not, in any letter case."""
    names = [*metadata.tables, RUN_WORDS.name, MEMORY_WORDS.name]
    with installation.read() as tx:
        rows = {name: tx.all(sa.text(f"SELECT * FROM {name}")) for name in names}
    return {name for name in names if any(text.lower() in _text(value).lower() for row in rows[name] for value in row)}


def filled_tables(installation):
    with installation.read() as tx:
        return {name for name, table in metadata.tables.items() if tx.count(table)}


def _text(value):
    return decompress(value).decode(errors="replace") if isinstance(value, bytes) else str(value)
