"""Saying exactly what a write will change, for the person who has to approve it."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from misstep.assistant.operations import notes
from misstep.assistant.shapes import Change, Proposal
from misstep.assistant.sources import own_page
from misstep.assistant.things import name_of
from misstep.assistant.tools import Tool
from misstep.operations import behaviors, entries, fixes, labels, runs, saved_views, suites
from misstep.operations.operation import AnyOperation, Call, Effect

Fields = Mapping[str, Any]

_NOT_STATE = ("note", "version")  # arguments about the write itself, which a subject may also have
# Arguments that hold the id of another thing, which nobody could check without its name.
_NAMING: dict[str, AnyOperation] = {
    "into": behaviors.get_behavior,
    "behavior": behaviors.get_behavior,
    "run_id": runs.get_run,
    "suite_id": suites.get_suite,
}


def propose(call: Call, tool: Tool, fields: Fields) -> Proposal:
    """Every argument is shown, beside what it replaces. Raises if the thing to change cannot be read."""
    subject = _subject(call, tool, fields)
    state = subject.model_dump(mode="json", exclude_none=True) if subject else {}
    state |= state.get("spec") or {}
    changes = {
        name: _change(name, None if name in _NOT_STATE else state.get(name), _named(call, name, value))
        for name, value in fields.items()
        if not (name == "id" and tool.subject)
    }
    if effects := _EFFECTS.get(tool.name):
        changes |= {change.field: change for change in effects(call, subject, fields)}
    return Proposal(
        does=tool.operation.description.partition("\n\n")[0].replace("\n", " "),
        subject=subject and name_of(subject),
        url=subject and own_page(subject),
        changes=list(changes.values()),
        irreversible=tool.operation.effect is Effect.DESTRUCTIVE,
    )


def _subject(call: Call, tool: Tool, fields: Fields) -> Any:
    """Some writes name no id, and replace what has the same name."""
    if tool.subject:
        return call(tool.subject, id=fields["id"])
    if tool.operation is entries.write_entry:
        address = {name: fields[name] for name in ("agent", "room", "branch", "path", "key") if name in fields}
        found = call(entries.list_entries, **address).items
        return next((entry for entry in found if (entry.path, entry.key) == (fields["path"], fields["key"])), None)
    if tool.operation is saved_views.save_view:
        views = call(saved_views.list_views, agent=fields["agent"], limit=1000).items
        return next((view for view in views if view.name == fields["name"]), None)
    return None


def _named(call: Call, name: str, value: Any) -> Any:
    return f"{name_of(call(_NAMING[name], id=value))} ({value})" if name in _NAMING else value


def _change(field: str, before: Any, after: Any) -> Change:
    return Change(field=field, before=_text(before), after=_text(after))


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=1)


def _of_shipping(call: Call, fix: Any, fields: Fields) -> Iterator[Change]:
    yield from (_change(f"entry {entry.name}", entry.before, entry.text) for entry in fix.draft.entries)
    if fix.draft.handoff:
        yield _change("handoff", None, fix.draft.handoff.change)


def _of_rolling_back(call: Call, fix: Any, fields: Fields) -> Iterator[Change]:
    return (_change(f"entry {entry.name}", entry.text, entry.before) for entry in fix.draft.entries)


def _of_redrafting(call: Call, fix: Any, fields: Fields) -> Iterator[Change]:
    """The whole draft is replaced, so a part that is left out goes."""
    kept = {"entries": {"__all__": {"path", "key", "type", "value"}}, "handoff": True}
    draft = fix.draft.model_dump(mode="json", include=kept, exclude_defaults=True)
    return (_change(name, draft.get(name), fields.get(name)) for name in kept if name in draft)


def _of_labelling(call: Call, run: Any, fields: Fields) -> Iterator[Change]:
    given = (one.label for one in run.verdicts if one.judge == fields["judge"])
    yield _change("result", next(given, None), fields["result"])


def _of_saving_a_view(call: Call, view: Any, fields: Fields) -> Iterator[Change]:
    yield _change("filter", view and view.filter.model_dump(mode="json", exclude_defaults=True), fields["filter"])


def _of_restoring(call: Call, entry: Any, fields: Fields) -> Iterator[Change]:
    yield _change("value", entry.value, call(entries.get_entry, id=entry.id, version=fields["version"]).value)


# What a write does that its arguments and its subject's fields of the same names do not show.
_EFFECTS: dict[str, Callable[[Call, Any, Fields], Iterator[Change]]] = {
    fixes.ship_fix.name: _of_shipping,
    fixes.start_canary.name: _of_shipping,
    fixes.roll_back_fix.name: _of_rolling_back,
    fixes.edit_fix.name: _of_redrafting,
    labels.label_run.name: _of_labelling,
    saved_views.save_view.name: _of_saving_a_view,
    entries.restore_entry.name: _of_restoring,
    entries.retire_entry.name: lambda call, entry, fields: iter([_change("value", entry.value, None)]),
    notes.delete_note.name: lambda call, note, fields: iter([_change("text", note.text, None)]),
}
