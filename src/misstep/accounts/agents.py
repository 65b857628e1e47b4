"""Agents. One comes into being with the first thing that names it."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from misstep.infra.store.columns import Text, Time, metadata, serial
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import NotFound

agents = sa.Table(
    "agents",
    metadata,
    serial(),
    sa.Column("name", Text, nullable=False, unique=True),
    sa.Column("created_at", Time, nullable=False),
    sqlite_autoincrement=True,
)


@dataclass(frozen=True, kw_only=True)
class Agent:
    id: int
    name: str
    created_at: datetime


@dataclass(frozen=True)
class AgentCreated:
    agent: Agent


def find_agent(tx: Tx, name: str) -> Agent | None:
    row = tx.first(agents.select().where(agents.c.name == name))
    return Agent(**row._asdict()) if row else None


def get_agent(tx: Tx, name: str) -> Agent:
    if agent := find_agent(tx, name):
        return agent
    raise NotFound(f'There is no agent named "{name}". An agent appears with its first run.')


def agent_by_id(tx: Tx, agent_id: int) -> Agent:
    if row := tx.first(agents.select().where(agents.c.id == agent_id)):
        return Agent(**row._asdict())
    raise NotFound("The agent has been deleted.")


def ensure_agent(tx: Tx, name: str) -> Agent:
    if agent := find_agent(tx, name):
        return agent
    added = tx.first(tx.insert(agents).values(name=name, created_at=tx.now).on_conflict_do_nothing().returning(agents))
    if added:
        tx.emit(AgentCreated(Agent(**added._asdict())))
    return get_agent(tx, name)


def all_agents(tx: Tx) -> list[Agent]:
    return [Agent(**row._asdict()) for row in tx.all(agents.select().order_by(agents.c.name))]


def lock_agents(tx: Tx, agent_ids: Iterable[int]) -> None:
    """One writer at a time for these agents' runs, verdicts and all that follows from them."""
    tx.lock(*(f"agent:{agent_id}" for agent_id in agent_ids))
