"""An agent's memory: its entries, one entry's page, import and export, and what a run read."""

from contextlib import suppress
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.responses import download
from misstep.fronts.rest.fields import from_query
from misstep.fronts.web import charts, formats
from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.typed import lines_of
from misstep.fronts.web.visit import ALL, Visit, text_of
from misstep.memory.detail import EntryDetail
from misstep.memory.entries import Entry
from misstep.memory.ledger import POINTS_SHOWN
from misstep.monitor.search.detail import RunDetail
from misstep.operations import entries, entry_files
from misstep.operations.branches import list_branches
from misstep.operations.rooms import list_rooms
from misstep.wire import links
from misstep.wire.errors import InvalidInput, MisstepError, NotFound
from misstep.wire.memory import ENTRY_ATTRIBUTE, ENVIRONMENT, MAIN, VERSION_ATTRIBUTE, EntryType
from misstep.wire.runs import StepRecord
from misstep.wire.text import parse_json
from misstep.wire.vocabulary import Kind
from misstep.wire.wording import counted

READS_SHOWN = 15
VERSIONS_SHOWN = 20
LOOKED_UP = 12  # of the entries that one run read; its steps show them all


@page("/memory")
def memory_page(visit: Visit) -> Response:
    agent = visit.agent
    known = entries.list_entries.input  # from the query, also when a refused form is drawn on this page
    filters = {name: value for name, value in from_query(known, visit.query).items() if name in known.model_fields}
    filters["agent"] = agent
    where = {"agent": agent, "room": filters.get("room")}
    return visit.render(
        "memory/entries.html",
        agent=agent,
        found=visit.call(entries.list_entries, **filters),
        filters=filters,
        is_filtered=bool(filters.keys() - {"agent", "room", "branch", "limit", "cursor"}),
        paths=visit.call(entries.list_entry_paths, **where).items,
        shifts=visit.call(entries.list_shifts, **where).items,
        rooms=visit.call(list_rooms, agent=agent).items,
        branches=open_branches(visit, agent),
    )


@page("/memory/entries/{id}")
def entry_page(visit: Visit) -> Response:
    entry = _visited_entry(visit)
    agent = _seen_through(visit, entry)
    asked = visit.fields(entries.list_entry_reads) | {"id": entry.id, "version": entry.version, "limit": READS_SHOWN}
    older = visit.query.get("older")
    return visit.render(
        "memory/entry.html",
        agent=agent,
        entry=entry,
        history=visit.call(entries.get_entry_history, id=entry.id, limit=VERSIONS_SHOWN, cursor=older),
        reads=visit.call(entries.list_entry_reads, **asked),
        points=_points(entry),
        branches=open_branches(visit, entry.agent) if entry.agent else [],
    )


@page("/memory/export")
def export(visit: Visit) -> Response:
    fields = visit.fields(entry_files.export_entries) | {"agent": visit.agent}
    return download(visit.call(entry_files.export_entries, **fields))


@form("/memory/entries", shown_on=memory_page)
def add_entry(visit: Visit) -> Response:
    return _save(visit, agent=visit.agent)


@form("/memory/procedures", shown_on=memory_page)
def add_procedure(visit: Visit) -> Response:
    return _save(visit, agent=visit.agent)


@form("/memory/entries/{id}", shown_on=entry_page)
def edit_entry(visit: Visit) -> Response:
    entry = _visited_entry(visit)
    return _save(visit, agent=entry.agent, room=entry.room, path=entry.path, key=entry.key)


@form("/memory/entries/{id}/retire")
def retire_entry(visit: Visit) -> Response:
    entry = visit.call(entries.retire_entry, id=visit.path["id"])
    return _shown(visit, entry, "The entry is retired. Its history stays.")


@form("/memory/entries/{id}/restore")
def restore_entry(visit: Visit) -> Response:
    entry = visit.call(entries.restore_entry, id=visit.path["id"], version=visit.form.get("version"))
    return _shown(visit, entry, f"Restored as version {entry.version}.")


@form("/memory/import", shown_on=memory_page)
def import_file(visit: Visit) -> Response:
    if not visit.files:
        raise InvalidInput("Choose a Markdown or JSON file.")
    file, fields = visit.files[0], visit.fields(entry_files.import_entries) | {"agent": visit.agent}
    content = text_of(file)
    done = visit.call(entry_files.import_entries, **fields | {"content": content, "filename": file.filename or None})
    told = f"Imported {counted(done.written, 'entry', 'entries')}; {done.unchanged:,} were there already."
    back = links.memory(visit.agent, room=fields.get("room"), branch=fields.get("branch"))
    return visit.redirect(back, toast=told if done.unchanged else told.partition(";")[0] + ".")


@section("run.findings", order=30)
def entries_read(visit: Visit, *, run: RunDetail) -> Markup | None:
    steps = (step for step in run.steps if step.kind is Kind.MEMORY_READ)
    read = list({(step.name, step.attributes.get(VERSION_ATTRIBUTE)): step for step in steps}.values())
    if not read:
        return None
    found = [(step, _entry_behind(visit, step)) for step in read[:LOOKED_UP]]
    return visit.fragment("memory/of_run.html", run=run, found=found, more=len(read) - len(found))


def open_branches(visit: Visit, agent: str) -> list[tuple[str, str]]:
    """Those that can be written to, as the options of a select."""
    found = visit.call(list_branches, agent=agent, status="open", limit=ALL).items
    return [(one.name, one.name) for one in found if one.fix_id is None]


def _entry_behind(visit: Visit, step: StepRecord) -> EntryDetail | None:
    """None for a notice, and for an entry of a deleted room or of another installation."""
    with suppress(MisstepError):
        named = {"id": step.attributes.get(ENTRY_ATTRIBUTE), "version": step.attributes.get(VERSION_ATTRIBUTE)}
        entry = visit.call(entries.get_entry, **named)
        return entry if entry.name == step.name else None
    return None


def _visited_entry(visit: Visit) -> EntryDetail:
    if not visit.path["id"].isdecimal():
        raise NotFound("There is no entry at this address. An agent's Memory tab lists them.")
    return visit.call(entries.get_entry, id=visit.path["id"], version=visit.query.get("version") or None)


def _seen_through(visit: Visit, entry: Entry) -> str | None:
    """A room's entry is shown among the pages of one of its members."""
    if entry.agent:
        return entry.agent
    members = [name for room in visit.call(list_rooms).items if room.name == entry.room for name in room.members]
    reached = [name for name in members if name in visit.agent_names]
    return next((name for name in reached if name == visit.query.get("agent")), reached[0] if reached else None)


def _points(entry: EntryDetail) -> list[charts.Point]:
    """It starts where its author set it, unless earlier outcomes have been left out."""
    points = [
        charts.Point(
            label=formats.day(one.at),
            value=one.confidence,
            tip=f"{formats.exact(one.at)}: {formats.percent(one.confidence)} after a {one.outcome.replace('_', ' ')}",
        )
        for one in entry.confidence_over_time
    ]
    written = f"Written with {formats.percent(entry.prior)}"
    start = charts.Point(label=formats.day(entry.provenance.written_at), value=entry.prior, tip=written)
    return [start, *points] if points and len(points) < POINTS_SHOWN else points


def _save(visit: Visit, **where: str | None) -> Response:
    typed = visit.fields(entries.write_entry) | {
        "value": _typed_value(visit),
        "pattern_refs": lines_of(visit.form.get("pattern_refs", "")),
        "author": f"human/{visit.call.caller.name}",
    }
    entry = visit.call(entries.write_entry, **typed | where)
    on_branch = "" if entry.branch == MAIN else f" on the branch {entry.branch}"
    return _shown(visit, entry, f"Saved as version {entry.version}{on_branch}.")


def _shown(visit: Visit, entry: Entry, toast: str) -> Response:
    version, through = None if entry.branch == MAIN else entry.version, visit.query.get("agent") if entry.room else None
    return visit.redirect(links.entry(entry.id, version=version, agent=through), toast=toast)


def _typed_value(visit: Visit) -> Any:
    if visit.form.get("type") == EntryType.PROCEDURE:
        return _typed_procedure(visit)
    text = visit.form.get("value", "").strip()
    try:
        return parse_json(text) if visit.form.get("is_json") == "true" else text
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The value is not JSON: {error}.") from None


def _typed_procedure(visit: Visit) -> dict[str, Any]:
    def typed(name: str) -> str:
        return visit.form.get(f"value.{name}", "").strip()

    listed = {name: lines_of(typed(f"preconditions.{name}").replace(",", "\n")) for name in ENVIRONMENT}
    wanted = {name: values for name, values in listed.items() if values}
    optional = {"verify": typed("verify"), "preconditions": wanted}
    return {"goal": typed("goal"), "steps": lines_of(typed("steps"))} | {
        name: value for name, value in optional.items() if value
    }
