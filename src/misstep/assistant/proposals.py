"""Saying exactly what a write will change, for the person who has to approve it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from misstep.assistant.shapes import Change, Proposal
from misstep.assistant.sources import own_page
from misstep.assistant.things import name_of
from misstep.assistant.tools import Tool
from misstep.operations import entries, fixes
from misstep.operations.operation import Call, Effect
from misstep.repair.fixes.views import FixDetail

_NOT_STATE = ("note", "version")  # arguments about the write itself, which a subject may also have


def propose(call: Call, tool: Tool, fields: Mapping[str, Any]) -> Proposal:
    """Every argument is shown, beside what it replaces. Raises if the thing to change cannot be read."""
    subject = _subject(call, tool, fields)
    state = subject.model_dump(mode="json") if subject else {}
    state |= state.get("spec") or {}
    changes = [
        Change(field=name, before=None if name in _NOT_STATE else _text(state.get(name)), after=_text(value))
        for name, value in fields.items()
        if not (name == "id" and tool.subject)
    ]
    if isinstance(subject, FixDetail):
        changes += _of_the_draft(tool, subject)
    return Proposal(
        does=tool.operation.description.partition("\n\n")[0].replace("\n", " "),
        subject=subject and name_of(subject),
        url=subject and own_page(subject),
        changes=changes,
        irreversible=tool.operation.effect is Effect.DESTRUCTIVE,
    )


def _subject(call: Call, tool: Tool, fields: Mapping[str, Any]) -> Any:
    if tool.subject:
        return call(tool.subject, id=fields["id"])
    if tool.operation is entries.write_entry:
        address = {name: fields[name] for name in ("agent", "room", "branch", "path", "key") if name in fields}
        found = call(entries.list_entries, **address).items
        return next((entry for entry in found if (entry.path, entry.key) == (fields["path"], fields["key"])), None)
    return None


def _of_the_draft(tool: Tool, fix: FixDetail) -> Iterator[Change]:
    """These moves take no text, but put the draft's text before the live agent."""
    for entry in fix.draft.entries:
        if tool.operation in (fixes.ship_fix, fixes.start_canary):
            yield Change(field=entry.name, before=entry.before, after=entry.text)
        elif tool.operation is fixes.roll_back_fix:
            yield Change(field=entry.name, before=entry.text, after=entry.before)


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)
