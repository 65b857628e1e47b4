"""Filters of the list of runs that have been given a name."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent, agents, lock_agents
from misstep.infra.store.columns import Json, Text, Time, belongs_to, metadata, serial
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.catalog import JudgeRenamed
from misstep.monitor.search.filters import RunFilter
from misstep.monitor.search.runs import Sort
from misstep.monitor.search.window import MOST_DAYS
from misstep.wire.errors import NotFound
from misstep.wire.shapes import Shape


class ViewFilter(RunFilter):
    days: int | None = Field(None, ge=1, le=MOST_DAYS, description="The last so many days, as of each visit.")
    sort: Sort = "newest"


class SavedView(Shape):
    id: int
    agent: str
    name: str
    filter: ViewFilter
    author: str
    saved_at: datetime


saved_views = sa.Table(
    "saved_views",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id),
    sa.Column("name", Text, nullable=False),
    sa.Column("filter", Json(), nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("saved_at", Time, nullable=False),
    sa.UniqueConstraint("agent_id", "name"),
    sqlite_autoincrement=True,
)

_VIEWS = sa.select(saved_views, agents.c.name.label("agent")).join_from(saved_views, agents)


def views_of(tx: Tx, agent_ids: Sequence[int] | None) -> list[SavedView]:
    query = _VIEWS if agent_ids is None else _VIEWS.where(saved_views.c.agent_id.in_(agent_ids))
    return [SavedView(**row._mapping) for row in tx.all(query.order_by(saved_views.c.id))]


def get_view(tx: Tx, view_id: int) -> SavedView:
    if row := tx.first(_VIEWS.where(saved_views.c.id == view_id)):
        return SavedView(**row._mapping)
    raise NotFound(f"There is no saved view {view_id}. It may have been deleted.")


def save_view(tx: Tx, agent: Agent, name: str, wanted: ViewFilter, *, author: str) -> SavedView:
    """A view of the same name is replaced, and keeps its id."""
    lock_agents(tx, [agent.id])
    values = {"filter": wanted.model_dump(mode="json", exclude_defaults=True), "author": author, "saved_at": tx.now}
    same = saved_views.update().where(saved_views.c.agent_id == agent.id, saved_views.c.name == name)
    view_id = tx.scalar(same.values(values).returning(saved_views.c.id))
    return get_view(tx, view_id or tx.add(saved_views, agent_id=agent.id, name=name, **values))


def delete_view(tx: Tx, view_id: int) -> None:
    tx.execute(saved_views.delete().where(saved_views.c.id == view_id))


def follow_rename(tx: Tx, event: JudgeRenamed) -> None:
    for row in tx.all(saved_views.select().where(saved_views.c.agent_id == event.agent_id)):
        if row.filter.get("judge", "").casefold() == event.old.casefold():
            tx.execute(saved_views.update().filter_by(id=row.id).values(filter=row.filter | {"judge": event.new}))
