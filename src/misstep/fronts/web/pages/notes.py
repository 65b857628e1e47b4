"""The assistant's notes, for people to read and edit."""

from starlette.responses import Response

from misstep.assistant.notes import LONGEST_NOTE, Note
from misstep.assistant.operations import notes
from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.prose import prose_html
from misstep.fronts.web.visit import Visit
from misstep.wire import links


@page("/notes")
def notes_page(visit: Visit) -> Response:
    agent = _agent(visit)
    found = visit.call(notes.list_notes, **visit.fields(notes.list_notes) | {"agent": agent})
    return visit.render("notes/list.html", agent=agent, notes=found)


@page("/notes/{id}")
def note_page(visit: Visit) -> Response:
    note = visit.call(notes.get_note, id=visit.path["id"])
    return visit.render("notes/note.html", agent=_agent(visit, note), note=note, text=prose_html(note.text))


@page("/notes/new")
def new_note_page(visit: Visit) -> Response:
    notes.create_note.admit(visit.call.caller)
    return visit.render("notes/editor.html", agent=_agent(visit), note=None, longest=LONGEST_NOTE)


@page("/notes/{id}/edit")
def edit_note_page(visit: Visit) -> Response:
    notes.edit_note.admit(visit.call.caller)
    note = visit.call(notes.get_note, id=visit.path["id"])
    return visit.render("notes/editor.html", agent=_agent(visit, note), note=note, longest=LONGEST_NOTE)


@form("/notes/new", shown_on=new_note_page)
def add_note(visit: Visit) -> Response:
    note = visit.call(notes.create_note, agent=visit.form.get("about") or None, **_written(visit))
    return _show(visit, note)


@form("/notes/{id}/edit", shown_on=edit_note_page)
def save_note(visit: Visit) -> Response:
    note = visit.call(notes.edit_note, id=visit.path["id"], version=visit.form.get("version", ""), **_written(visit))
    return _show(visit, note)


@form("/notes/{id}/delete")
def remove_note(visit: Visit) -> Response:
    note = visit.call(notes.get_note, id=visit.path["id"])
    visit.call(notes.delete_note, id=note.id)
    return visit.redirect(links.notes(_agent(visit, note)), toast="The note is deleted.")


def _agent(visit: Visit, note: Note | None = None) -> str | None:
    """Whose tabs to show. A note about every agent stays among those of the one through which it was reached."""
    if note and note.agent:
        return note.agent
    return visit.agent if visit.query.get("agent") or len(visit.agent_names) == 1 else None


def _written(visit: Visit) -> dict[str, str]:
    return {name: visit.form.get(name, "") for name in ("name", "text")}


def _show(visit: Visit, note: Note) -> Response:
    through = None if note.agent else _agent(visit)
    return visit.redirect(links.with_query(links.note(note.id), agent=through), toast="The note is saved.")
