"""Notes: files that the assistant keeps and people can edit. The monitored agents never read them."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import agents
from misstep.assistant.tables import notes
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import Conflict, NotFound
from misstep.wire.shapes import Shape

MOST_NOTES = 200  # of one agent; the assistant is told the name of each with every question
LONGEST_NOTE = 20_000

_NOTES = sa.select(notes, agents.c.name.label("agent")).outerjoin_from(notes, agents)


class Note(Shape):
    id: int
    agent: str | None = Field(description="Null: it is about every agent.")
    name: str
    text: str
    version: int
    author: str
    saved_at: datetime


def notes_of(tx: Tx, agent_ids: Sequence[int] | None, *, with_general: bool) -> list[Note]:
    own = notes.c.agent_id.is_not(None) if agent_ids is None else notes.c.agent_id.in_(agent_ids)
    query = _NOTES.where(own | notes.c.agent_id.is_(None) if with_general else own)
    return [Note.model_validate(row) for row in tx.all(query.order_by(sa.func.lower(notes.c.name), notes.c.id))]


def get_note(tx: Tx, note_id: int) -> Note:
    if row := tx.first(_NOTES.where(notes.c.id == note_id)):
        return Note.model_validate(row)
    raise NotFound(f"There is no note {note_id}. It may have been deleted.")


def add_note(tx: Tx, agent_id: int | None, name: str, text: str, *, author: str) -> Note:
    tx.lock("notes")
    _require_free(tx, agent_id, name)
    if tx.count(notes, notes.c.agent_id.is_not_distinct_from(agent_id)) >= MOST_NOTES:
        raise Conflict(f"There are {MOST_NOTES} notes already. Add to one of them, or delete some.")
    values = {"name": name, "text": text, "version": 1, "author": author, "saved_at": tx.now}
    return get_note(tx, tx.add(notes, agent_id=agent_id, **values))


def edit_note(tx: Tx, note_id: int, *, name: str | None, text: str | None, version: int | None, author: str) -> Note:
    tx.lock("notes")
    note = get_note(tx, note_id)
    if version not in (None, note.version):
        raise Conflict(f"{note.author} has changed this note since you read it. Copy your text, and read it again.")
    if name and name.casefold() != note.name.casefold():
        _require_free(tx, tx.scalar(sa.select(notes.c.agent_id).where(notes.c.id == note_id)), name)
    values = {"name": name or note.name, "text": note.text if text is None else text, "version": note.version + 1}
    tx.execute(notes.update().where(notes.c.id == note_id).values(author=author, saved_at=tx.now, **values))
    return get_note(tx, note_id)


def delete_note(tx: Tx, note_id: int) -> None:
    tx.execute(notes.delete().where(notes.c.id == note_id))


def _require_free(tx: Tx, agent_id: int | None, name: str) -> None:
    for other in tx.all(sa.select(notes.c.id, notes.c.name).where(notes.c.agent_id.is_not_distinct_from(agent_id))):
        if other.name.casefold() == name.casefold():
            raise Conflict(f'Note {other.id} is named "{other.name}" already. Edit it, or choose another name.')
