"""Writing, finding and reading the entries of memory."""

from pydantic import Field

from misstep.accounts.agents import lock_agents
from misstep.accounts.callers import Role
from misstep.memory import detail, ledger, search, traces, writing
from misstep.memory.drafts import Draft
from misstep.memory.entries import Entry
from misstep.memory.shifts import Shift
from misstep.memory.steps import write_step
from misstep.operations.memory_access import (
    Where,
    branch_of,
    branch_to_write,
    reach_entry,
    space_to_write,
    spaces_to_read,
)
from misstep.operations.operation import Call, Effect, operation
from misstep.operations.recall import TraceId
from misstep.wire.errors import Forbidden
from misstep.wire.shapes import Name, Number, Page, PageRequest, Request


class WriteEntry(Draft, Where):
    trace_id: TraceId | None = Field(None, description="For agents that export OTLP: the write joins this trace's run.")


class ListEntries(search.EntryFilter, Where, PageRequest):
    pass


class OneEntry(Request):
    id: Number = Field(description="The entry's id.")


class EntryHistory(OneEntry, PageRequest):
    pass


class GetEntry(OneEntry):
    version: Number | None = Field(None, description="Default: the current one.")


class EntryReads(OneEntry, PageRequest):
    version: Number | None = Field(None, description="Default: any.")
    failed: bool | None = Field(None, description="Only runs that count as failures, or only successes.")


class RetireEntry(OneEntry):
    branch: Name | None = Field(None, description="Retire it only for readers of this branch.")


class RestoreEntry(OneEntry):
    version: Number


@operation("POST /memory/entries", Effect.WRITE, Role.INGEST)
def write_entry(call: Call, request: WriteEntry) -> Entry:
    """Remember something under a path and key. It becomes the entry's next version, and earlier ones are kept."""
    signed = {"author": request.author or request.agent, "run_id": request.run_id or request.trace_id}
    with call.write() as tx:
        space, branch = space_to_write(call, tx, request), branch_to_write(call, tx, request)
        if branch and not call.caller.holds(Role.EDITOR):
            raise Forbidden(f"An agent's key writes to main. Writing to a branch takes the {Role.EDITOR} role.")
        tracing = call.agent(tx, request.agent) if request.trace_id and request.agent else None
        lock_agents(tx, [tracing.id] if tracing else [])
        entry = writing.write(tx, space, request.model_copy(update=signed), branch=branch)
        if tracing and request.trace_id:
            traces.note_use(tx, tracing, request.trace_id, traces.Use(steps=[write_step(entry)], environment={}))
        return entry


@operation("GET /memory/entries", Effect.READ, Role.INGEST, Role.VIEWER)
def list_entries(call: Call, request: ListEntries) -> Page[Entry]:
    """List entries by path and key, filtered by text, type, author, session, tier or ref, now or at an earlier time."""
    with call.read() as tx:
        spaces, branch = spaces_to_read(call, tx, request), branch_of(call, tx, request)
        return search.find_entries(tx, spaces, request, request, branch=branch)


@operation("GET /memory/paths", Effect.READ, Role.INGEST, Role.VIEWER)
def list_entry_paths(call: Call, request: Where) -> Page[search.PathCount]:
    """List the paths on main, each with its number of entries."""
    with call.read() as tx:
        return Page(items=search.paths_in(tx, spaces_to_read(call, tx, request)))


@operation("GET /memory/shifts", Effect.READ, Role.VIEWER)
def list_shifts(call: Call, request: Where) -> Page[Shift]:
    """List the long-validated entries that have begun to fail, each with whether the agent or its knowledge changed."""
    with call.read() as tx:
        return Page(items=[one for space in spaces_to_read(call, tx, request) for one in detail.shifts_in(tx, space)])


@operation("GET /memory/entries/{id}", Effect.READ, Role.INGEST, Role.VIEWER)
def get_entry(call: Call, request: GetEntry) -> detail.EntryDetail:
    """Read one version of an entry, with the entries that its refs name and its confidence over time."""
    with call.read() as tx:
        return detail.detail_of(tx, reach_entry(call, tx, request.id), request.id, request.version)


@operation("GET /memory/entries/{id}/runs", Effect.READ, Role.VIEWER)
def list_entry_reads(call: Call, request: EntryReads) -> Page[ledger.EntryRead]:
    """List the runs that read an entry, newest first, with what each counts as."""
    with call.read() as tx:
        reach_entry(call, tx, request.id)
        return ledger.readers_of(
            tx, request.id, request, version=request.version, failed=request.failed, agent_ids=call.agent_ids(tx, None)
        )


@operation("GET /memory/entries/{id}/history", Effect.READ, Role.INGEST, Role.VIEWER)
def get_entry_history(call: Call, request: EntryHistory) -> Page[Entry]:
    """List every version of an entry, on main and on branches, newest first."""
    with call.read() as tx:
        reach_entry(call, tx, request.id)
        return search.history_of(tx, request.id, request)


@operation("POST /memory/entries/{id}/retire", Effect.WRITE, Role.EDITOR)
def retire_entry(call: Call, request: RetireEntry) -> Entry:
    """Take an entry out of recall. Its history stays, and any version can be restored."""
    with call.write() as tx:
        space = reach_entry(call, tx, request.id)
        branch = branch_to_write(call, tx, Where(agent=space.agent, room=space.room, branch=request.branch))
        return writing.retire(tx, space, request.id, by=call.caller.name, branch=branch)


@operation("POST /memory/entries/{id}/restore", Effect.WRITE, Role.EDITOR)
def restore_entry(call: Call, request: RestoreEntry) -> Entry:
    """Make an earlier version of an entry the current one, as a new version."""
    with call.write() as tx:
        return writing.restore(tx, reach_entry(call, tx, request.id), request.id, request.version, by=call.caller.name)
