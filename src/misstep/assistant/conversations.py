"""Conversations. Each is its asker's alone: not even an admin reads another's."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.accounts.callers import LOCAL, Caller
from misstep.accounts.keys import caller_of_key, keys
from misstep.accounts.users import users
from misstep.assistant.shapes import Conversation
from misstep.assistant.tables import conversation_runs, conversations
from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Row, Tx, chunks
from misstep.runs.deleting import RunsGoing
from misstep.runs.tables import runs
from misstep.wire.errors import Forbidden, NotFound
from misstep.wire.shapes import Page, PageRequest

_CONVERSATIONS = sa.select(conversations, agents.c.name.label("agent")).outerjoin_from(conversations, agents)


def start_conversation(tx: Tx, caller: Caller, **values: Any) -> Row:
    owner = {"user_id": caller.user_id, "key_id": caller.key_id}
    return conversation_by_id(tx, tx.add(conversations, **owner, **values, pins=[], updated_at=tx.now))


def conversation_by_id(tx: Tx, conversation_id: int, *conditions: sa.ColumnElement[bool]) -> Row:
    if row := tx.first(_CONVERSATIONS.where(conversations.c.id == conversation_id, *conditions)):
        return row
    raise NotFound(f"You have no conversation {conversation_id}. It may have been deleted, or a run that it read.")


def own_conversation(tx: Tx, caller: Caller, conversation_id: int) -> Row:
    return conversation_by_id(tx, conversation_id, *_owned_by(caller))


def conversations_of(tx: Tx, caller: Caller, request: PageRequest) -> Page[Conversation]:
    order = [conversations.c.updated_at, conversations.c.id]
    rows, cursor = page_of(tx, _CONVERSATIONS.where(*_owned_by(caller)), order, request)
    return Page(items=[Conversation.model_validate(row) for row in rows], next_cursor=cursor)


def update_conversation(tx: Tx, conversation_id: int, **values: Any) -> None:
    tx.execute(conversations.update().where(conversations.c.id == conversation_id).values(updated_at=tx.now, **values))


def delete_conversation(tx: Tx, conversation_id: int) -> None:
    tx.execute(conversations.delete().where(conversations.c.id == conversation_id))


def lock_conversation(tx: Tx, conversation_id: int) -> None:
    tx.lock(f"conversation:{conversation_id}")


def owner_of(tx: Tx, conversation: Row) -> Caller:
    """With the role that they have now, which need not be the one that they asked with."""
    if conversation.user_id:
        user = tx.execute(users.select().where(users.c.id == conversation.user_id)).one()
        return Caller(name=user.name, role=user.role, user_id=user.id)
    if not conversation.key_id:
        return LOCAL
    if key := tx.first(keys.select().where(keys.c.id == conversation.key_id, keys.c.revoked_at.is_(None))):
        return caller_of_key(key)
    raise Forbidden("The key that asked has been revoked.")


def note_runs(tx: Tx, conversation_id: int, run_ids: Iterable[str]) -> None:
    for chunk in chunks(sorted(run_ids)):
        found = sa.select(sa.literal(conversation_id), runs.c.number).where(runs.c.id.in_(chunk))
        insert = tx.insert(conversation_runs).from_select(["conversation_id", "run_number"], found)
        tx.execute(insert.on_conflict_do_nothing())


def delete_those_quoting(tx: Tx, event: RunsGoing) -> None:
    """Any later answer may repeat what a tool once returned, so the whole conversation goes."""
    quoting = sa.select(conversation_runs.c.conversation_id).where(conversation_runs.c.run_number.in_(event.numbers))
    tx.execute(conversations.delete().where(conversations.c.id.in_(quoting)))


def _owned_by(caller: Caller) -> list[sa.ColumnElement[bool]]:
    owner = conversations.c
    return [owner.user_id == caller.user_id, owner.key_id == caller.key_id, sa.not_(owner.passing)]
