"""API keys. Only a hash is stored, so a key is shown once."""

import hashlib
import secrets
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.callers import Caller, Role
from misstep.infra.store.columns import Json, Text, Time, Word, metadata, serial
from misstep.infra.store.transaction import Row, Tx
from misstep.wire.errors import NotFound
from misstep.wire.shapes import Shape

KEY_START = "msk_"
SHOWN_CHARACTERS = 10

keys = sa.Table(
    "keys",
    metadata,
    serial(),
    sa.Column("name", Text, nullable=False),
    sa.Column("start", Text, nullable=False),
    sa.Column("digest", Text, nullable=False, unique=True),
    sa.Column("role", Word(Role), nullable=False),
    sa.Column("agents", Json(list[str])),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("revoked_at", Time),
    sqlite_autoincrement=True,
)

_BY_DIGEST = keys.select().where(keys.c.digest == sa.bindparam("digest"), keys.c.revoked_at.is_(None))


class Key(Shape):
    id: int
    name: str
    start: str = Field(description="The key's first characters, to tell it from others.")
    role: Role
    agents: list[str] | None = Field(description="The agents that it is limited to; null for all.")
    created_at: datetime
    revoked_at: datetime | None


class NewKey(Key):
    key: str = Field(description="The secret. It cannot be shown again.")


def create_key(tx: Tx, *, name: str, role: Role, agents: list[str] | None) -> NewKey:
    secret = KEY_START + secrets.token_hex(24)
    values = {"name": name, "start": secret[:SHOWN_CHARACTERS], "role": role, "agents": agents, "created_at": tx.now}
    row = tx.execute(keys.insert().values(digest=digest_of(secret), **values).returning(keys)).one()
    return NewKey(**row._mapping, key=secret)


def all_keys(tx: Tx) -> list[Key]:
    return [Key.model_validate(row) for row in tx.all(keys.select().order_by(keys.c.id))]


def revoke_key(tx: Tx, key_id: int) -> Key:
    revoked_at = sa.func.coalesce(keys.c.revoked_at, sa.literal(tx.now, Time))
    row = tx.first(keys.update().where(keys.c.id == key_id).values(revoked_at=revoked_at).returning(keys))
    if row is None:
        raise NotFound(f"There is no key {key_id}. `misstep keys list` shows them.")
    return Key.model_validate(row)


def caller_with_key(tx: Tx, secret: str) -> Caller | None:
    row = tx.execute(_BY_DIGEST, {"digest": digest_of(secret)}).first()
    return caller_of_key(row) if row else None


def caller_of_key(row: Row) -> Caller:
    agents = None if row.agents is None else frozenset(row.agents)
    return Caller(name=f"key {row.name}", role=row.role, agents=agents, key_id=row.id)


def digest_of(secret: str) -> str:
    """A random secret of this length needs no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
