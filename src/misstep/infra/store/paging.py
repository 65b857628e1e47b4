"""Cursors. A page starts after the last row of the one before, so new rows never shift or repeat items."""

import base64
import json
import math
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter
from pydantic_core import to_json

from misstep.infra.store.columns import Time
from misstep.infra.store.transaction import Row, Tx
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import Moment, Page, PageRequest
from misstep.wire.text import clean_text

LARGEST_NUMBER = 2**62  # within what both databases hold

Query = sa.Select[*tuple[Any, ...]]


def page_of(
    tx: Tx, query: Query, order: Sequence[sa.ColumnElement[Any]], request: PageRequest, *, descending: bool = True
) -> tuple[Sequence[Row], str | None]:
    """The rows of one page and the next cursor. `order` must be unique and never NULL."""
    if request.cursor:
        position, after = sa.tuple_(*order), sa.tuple_(*_position(request.cursor, order))
        query = query.where(position < after if descending else position > after)
    query = query.add_columns(*(column.label(f"cursor_{index}") for index, column in enumerate(order)))
    query = query.order_by(*(column.desc() if descending else column for column in order))
    rows = tx.all(query.limit(request.limit + 1))
    if len(rows) <= request.limit:
        return rows, None
    return rows[:-1], _cursor(rows[-2][-len(order) :])


def page_of_list(items: Sequence[Any], request: PageRequest) -> Page[Any]:
    """One page of a list that is short enough to build whole."""
    start = max(0, _position(request.cursor, [sa.literal(0)])[0].value or 0) if request.cursor else 0
    end = start + request.limit
    return Page(items=list(items[start:end]), next_cursor=_cursor([end]) if end < len(items) else None)


def _cursor(values: Sequence[Any]) -> str:
    return base64.urlsafe_b64encode(to_json(list(values))).decode().rstrip("=")


def _position(cursor: str, order: Sequence[sa.ColumnElement[Any]]) -> list[sa.BindParameter[Any]]:
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor + "=="))
        return [_bound(value, column) for value, column in zip(values, order, strict=True)]
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidInput('"cursor" is not from this list. Pass `next_cursor` as it came, or leave it out.') from error


def _bound(value: object, column: sa.ColumnElement[Any]) -> sa.BindParameter[Any]:
    """Raises `TypeError` or `ValueError` for what no row of this column could have held."""
    if isinstance(column.type, Time):
        return sa.literal(TypeAdapter(Moment).validate_python(value), column.type)
    if isinstance(column.type, sa.Integer):
        fits = type(value) is int and abs(value) < LARGEST_NUMBER
    elif isinstance(column.type, sa.Float):
        fits = (type(value) is int and abs(value) < LARGEST_NUMBER) or (type(value) is float and math.isfinite(value))
    else:
        fits = isinstance(value, str) and clean_text(value) == value
    if not fits:
        raise TypeError(value)
    # PostgreSQL casts a parameter to its type, and a narrow one would overflow.
    return sa.literal(value, sa.BigInteger() if isinstance(column.type, sa.Integer) else column.type)
