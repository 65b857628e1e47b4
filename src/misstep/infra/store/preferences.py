"""Settings that people change while Misstep runs. Each feature declares its own, with defaults."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, ValidationError

from misstep.infra.store.columns import Text, metadata
from misstep.infra.store.transaction import Tx
from misstep.wire.shapes import InvalidFields

Value = TypeVar("Value", bound=BaseModel)

preferences = sa.Table(
    "preferences",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("value", Text, nullable=False),
)

_STORED = sa.select(preferences.c.value).where(preferences.c.name == sa.bindparam("name"))


@dataclass(frozen=True)
class Preference(Generic[Value]):
    name: str
    shape: type[Value]

    def get(self, tx: Tx) -> Value:
        return self.shape.model_validate_json(tx.execute(_STORED, {"name": self.name}).scalar() or "{}")

    def set(self, tx: Tx, value: Value) -> Value:
        tx.upsert(preferences, [{"name": self.name, "value": value.model_dump_json()}])
        return value

    def change(self, tx: Tx, changes: Value) -> Value:
        """The fields that `changes` leaves out keep their values."""
        given = changes.model_dump(include=changes.model_fields_set)
        try:
            return self.set(tx, self.shape.model_validate(self.get(tx).model_dump() | given))
        except ValidationError as error:
            raise InvalidFields(error) from None
