"""A room is a memory space that its member agents share. Its notices head their briefings."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent, agents
from misstep.infra.store.transaction import Row, Tx
from misstep.memory import index
from misstep.memory.spaces import Space, lock_spaces, spaces_where
from misstep.memory.tables import members, notices, spaces
from misstep.runs.privacy import current_redactor
from misstep.wire.errors import NotFound
from misstep.wire.shapes import Shape


class Notice(Shape):
    room: str
    key: str = Field(description="What it is about, such as `incident-7`. Posting it again replaces it.")
    title: str
    text: str
    url: str | None = Field(description="A page of the web app.")
    posted_by: str
    posted_at: datetime


class Room(Shape):
    id: int
    name: str
    description: str | None
    members: list[str]
    entries: int
    notices: list[Notice]


_NOTICES = sa.select(notices, spaces.c.room).join_from(notices, spaces)


def find_room(tx: Tx, name: str) -> Space | None:
    return next(iter(spaces_where(tx, spaces.c.room == name)), None)


def room_named(tx: Tx, name: str) -> Space:
    if room := find_room(tx, name):
        return room
    raise NotFound(f'There is no room named "{name}". Create it first, with its members.')


def save_room(tx: Tx, name: str, member_agents: Sequence[Agent], description: str | None) -> Space:
    """Create the room, or replace its members and description. Its entries stay."""
    tx.execute(tx.insert(spaces).values(room=name).on_conflict_do_nothing())
    room = room_named(tx, name)
    lock_spaces(tx, room.id)
    tx.execute(spaces.update().where(spaces.c.id == room.id).values(description=description))
    tx.execute(members.delete().where(members.c.space_id == room.id))
    agent_ids = sorted({agent.id for agent in member_agents})
    tx.execute_many(members.insert(), [{"space_id": room.id, "agent_id": agent_id} for agent_id in agent_ids])
    return room


def members_of(tx: Tx, room: Space) -> list[str]:
    query = sa.select(agents.c.name).join_from(members, agents).where(members.c.space_id == room.id)
    return tx.scalars(query.order_by(agents.c.name))


def rooms_of(tx: Tx, agent_ids: Sequence[int] | None) -> list[Room]:
    """Those that any of these agents is in, by name; with None, all."""
    query = spaces.select().where(spaces.c.room.is_not(None))
    if agent_ids is not None:
        query = query.where(spaces.c.id.in_(sa.select(members.c.space_id).where(members.c.agent_id.in_(agent_ids))))
    return [_room(tx, row) for row in tx.all(query.order_by(spaces.c.room))]


def describe_room(tx: Tx, room: Space) -> Room:
    return _room(tx, tx.execute(spaces.select().where(spaces.c.id == room.id)).one())


def post_notice(tx: Tx, room: Space, key: str, *, title: str, text: str, by: str, url: str | None = None) -> Notice:
    redactor = current_redactor(tx)
    said = {"title": redactor.text(title), "text": redactor.text(text), "url": url}
    tx.upsert(notices, [{"space_id": room.id, "key": key, **said, "posted_by": by, "posted_at": tx.now}])
    return Notice.model_validate(tx.first(_NOTICES.where(notices.c.space_id == room.id, notices.c.key == key)))


def withdraw_notice(tx: Tx, key: str, room: Space | None = None) -> None:
    """From one room, or from all."""
    tx.execute(notices.delete().where(notices.c.key == key, notices.c.space_id == room.id if room else sa.true()))


def notices_in(tx: Tx, rooms: Sequence[Space]) -> list[Notice]:
    """Newest first."""
    query = _NOTICES.where(notices.c.space_id.in_([room.id for room in rooms]))
    return [Notice.model_validate(row) for row in tx.all(query.order_by(notices.c.posted_at.desc(), notices.c.key))]


def _room(tx: Tx, row: Row) -> Room:
    room = Space(id=row.id, agent=None, room=row.room)
    return Room(
        id=row.id,
        name=row.room,
        description=row.description,
        members=members_of(tx, room),
        entries=index.count_entries(tx, row.id),
        notices=notices_in(tx, [room]),
    )
