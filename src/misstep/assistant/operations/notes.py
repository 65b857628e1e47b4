"""The assistant's notes."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.assistant import notes
from misstep.assistant.notes import LONGEST_NOTE, Note
from misstep.infra.store.paging import page_of_list
from misstep.infra.store.transaction import Tx
from misstep.operations.operation import Call, Effect, operation
from misstep.wire.errors import Forbidden
from misstep.wire.shapes import Done, Name, Number, Page, PageRequest, Request


class ListNotes(PageRequest):
    agent: Name | None = Field(None, description="Its notes, and those about every agent.")


class OneNote(Request):
    id: Number = Field(description="The note's id.")


class NewNote(Request):
    agent: Name | None = Field(None, description="Null: the note is about every agent.")
    name: Name
    text: str = Field(max_length=LONGEST_NOTE, description="Markdown.")


class EditNote(OneNote):
    name: Name | None = None
    text: str | None = Field(None, max_length=LONGEST_NOTE, description="All of it, as it is to be.")
    version: Number | None = Field(None, description="The one that was read. A note changed since is not overwritten.")


@operation("GET /notes", Effect.READ, Role.VIEWER)
def list_notes(call: Call, request: ListNotes) -> Page[Note]:
    """List the assistant's notes by name."""
    with call.read() as tx:
        found = notes.notes_of(tx, call.agent_ids(tx, request.agent), with_general=call.caller.agents is None)
    return page_of_list(found, request)


@operation("POST /notes", Effect.WRITE, Role.EDITOR)
def create_note(call: Call, request: NewNote) -> Note:
    """Keep a note, which the assistant can read in later conversations."""
    _admit(call, request.agent)
    with call.write() as tx:
        agent_id = call.agent(tx, request.agent).id if request.agent else None
        return notes.add_note(tx, agent_id, request.name, request.text, author=call.caller.name)


@operation("GET /notes/{id}", Effect.READ, Role.VIEWER)
def get_note(call: Call, request: OneNote) -> Note:
    """Read a note."""
    with call.read() as tx:
        return _reach(call, tx, request.id)


@operation("PATCH /notes/{id}", Effect.WRITE, Role.EDITOR)
def edit_note(call: Call, request: EditNote) -> Note:
    """Rename a note, or replace its text."""
    with call.write() as tx:
        note = _reach(call, tx, request.id)
        return notes.edit_note(tx, note.id, **request.model_dump(exclude={"id"}), author=call.caller.name)


@operation("DELETE /notes/{id}", Effect.DESTRUCTIVE, Role.EDITOR)
def delete_note(call: Call, request: OneNote) -> Done:
    """Delete a note."""
    with call.write() as tx:
        notes.delete_note(tx, _reach(call, tx, request.id).id)
    return Done()


def _reach(call: Call, tx: Tx, note_id: int) -> Note:
    note = notes.get_note(tx, note_id)
    _admit(call, note.agent)
    return note


def _admit(call: Call, agent: str | None) -> None:
    if agent is not None:
        call.reach(agent)
    elif call.caller.agents is not None:
        raise Forbidden("This key is limited to some agents, and a note with no agent is about all of them.")
