"""A space holds entries. Each agent has its own, and each room is one."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from misstep.accounts.agents import Agent, agents
from misstep.infra.store.transaction import Tx
from misstep.memory.tables import MEMORY_WORDS, entries, members, spaces


@dataclass(frozen=True, kw_only=True)
class Space:
    id: int
    agent: str | None
    room: str | None


_SPACES = sa.select(spaces.c.id, agents.c.name.label("agent"), spaces.c.room).outerjoin_from(spaces, agents)
_READABLE = _SPACES.where(
    (spaces.c.agent_id == sa.bindparam("agent_id"))
    | spaces.c.id.in_(sa.select(members.c.space_id).where(members.c.agent_id == sa.bindparam("agent_id")))
)


def spaces_where(tx: Tx, *conditions: sa.ColumnElement[bool]) -> list[Space]:
    return [Space(**row._asdict()) for row in tx.all(_SPACES.where(*conditions).order_by(spaces.c.id))]


def space_by_id(tx: Tx, space_id: int) -> Space:
    return spaces_where(tx, spaces.c.id == space_id)[0]


def spaces_of(tx: Tx, agent_ids: Sequence[int] | None) -> list[Space]:
    """These agents' own spaces; with None, every agent's."""
    return spaces_where(tx, spaces.c.agent_id.is_not(None) if agent_ids is None else spaces.c.agent_id.in_(agent_ids))


def ensure_space(tx: Tx, agent: Agent) -> Space:
    if not (found := spaces_of(tx, [agent.id])):
        tx.execute(tx.insert(spaces).values(agent_id=agent.id).on_conflict_do_nothing())
        found = spaces_of(tx, [agent.id])
    return found[0]


def readable_spaces(tx: Tx, agent_id: int) -> list[Space]:
    """The agent's own space, if it has one, and its rooms."""
    return [Space(**row._asdict()) for row in tx.execute(_READABLE, {"agent_id": agent_id})]


def delete_space(tx: Tx, space: Space) -> None:
    lock_spaces(tx, space.id)
    MEMORY_WORDS.remove(tx, tx.scalars(sa.select(entries.c.head_id).where(entries.c.space_id == space.id)))
    tx.execute(spaces.delete().where(spaces.c.id == space.id))


def lock_spaces(tx: Tx, *space_ids: int) -> None:
    """One writer at a time. Whoever also needs an agent's lock takes that one first."""
    tx.lock(*(f"memory:{space_id}" for space_id in space_ids))
