import base64

import pytest
import sqlalchemy as sa

from misstep.infra.store.paging import page_of
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import PageRequest

NARROW, REAL, TEXT = (sa.cast(sa.literal_column("1"), kind) for kind in (sa.Integer, sa.Float, sa.Text))
REFUSED = [(NARROW, f"[{2**63}]"), (NARROW, "[true]"), (REAL, "[NaN]"), (TEXT, r'["\u0000"]'), (TEXT, r'["\ud800"]')]


def test_a_made_up_cursor_gives_a_page_or_a_clear_error(installation):
    def rows_after(column, position):
        request = PageRequest(cursor=base64.urlsafe_b64encode(position.encode()).decode())
        with installation.read() as tx:
            return page_of(tx, sa.select(column), [column], request)[0]

    assert len(rows_after(NARROW, f"[{2**61}]")) == 1
    for column, position in REFUSED:
        with pytest.raises(InvalidInput, match="cursor"):
            rows_after(column, position)
