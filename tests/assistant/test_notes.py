import pytest

from misstep.accounts.callers import Caller, Role
from misstep.assistant.operations import conversations, notes
from misstep.operations.operation import Call
from misstep.wire.errors import Conflict, Forbidden


def test_notes_are_edited_without_overwriting_and_held_to_a_key_s_agents(failures, call, installation):
    general = call(notes.create_note, name="Team", text="We ship on Mondays.")
    own = call(notes.create_note, agent="support", name="Refunds", text="One.")
    with pytest.raises(Conflict, match="already"):
        call(notes.create_note, agent="support", name="REFUNDS", text="Two.")

    assert call(notes.edit_note, id=own.id, text="Two.", version=1).version == 2
    with pytest.raises(Conflict, match="since you read it"):
        call(notes.edit_note, id=own.id, text="Three.", version=1)

    limited = Call(installation, Caller(name="key", role=Role.EDITOR, agents=frozenset({"support"})))
    assert [note.name for note in call(notes.list_notes, agent="support").items] == ["Refunds", "Team"]
    assert [note.text for note in limited(notes.list_notes).items] == ["Two."]
    with pytest.raises(Forbidden):
        limited(notes.get_note, id=general.id)


@pytest.mark.sqlite_only
def test_whatever_is_offered_after_an_at_sign_can_be_pinned(failures, call, chat):
    call(notes.create_note, name="Refund rules", text="")

    offered = call(conversations.find_mentions, agent="support", run_id=failures[0], limit=40).items
    named = call(conversations.find_mentions, agent="support", text="note refund").items

    assert {pin.kind for pin in offered} >= {"step", "incident", "behavior", "fix", "judge", "note", "session", "run"}
    assert [pin.label for pin in named] == ["Refund rules"]
    assert chat.ask(mentions=[pin.model_dump(include={"kind", "id", "agent"}) for pin in offered]).mentions == offered
