"""Finding, reading and exporting runs."""

from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from misstep.accounts.callers import Role
from misstep.monitor.search import exports
from misstep.monitor.search.detail import RunDetail, detail_of
from misstep.monitor.search.filters import RunFilter
from misstep.monitor.search.runs import RunQuery, RunSummary, count_runs, find_runs
from misstep.operations.operation import Call, Download, Effect, operation
from misstep.runs.loading import load_run
from misstep.wire.shapes import Name, Page, Request, Shape


class OneRun(Request):
    id: Name = Field(description="The run's id.")


class CountRuns(RunFilter):
    agent: Name | None = None


class Count(Shape):
    count: int


class ExportRuns(RunQuery):
    # An export has no pages, so the reference does not offer these.
    limit: SkipJsonSchema[int] = 1
    cursor: SkipJsonSchema[str | None] = None
    format: Literal["jsonl", "csv"] = Field("jsonl", description="`misstep import` reads `jsonl` back.")


@operation("GET /runs", Effect.READ, Role.VIEWER)
def list_runs(call: Call, request: RunQuery) -> Page[RunSummary]:
    """List runs with their current verdicts, newest first. Steps are left out; read one run for those."""
    with call.read() as tx:
        return find_runs(tx, call.agent_ids(tx, request.agent), request)


@operation("GET /runs/count", Effect.READ, Role.VIEWER)
def count_matching_runs(call: Call, request: CountRuns) -> Count:
    """Count the runs that a filter matches."""
    with call.read() as tx:
        return Count(count=count_runs(tx, call.agent_ids(tx, request.agent), request))


@operation("GET /runs/export", Effect.READ, Role.VIEWER)
def export_runs(call: Call, request: ExportRuns) -> Download:
    """Download every run that a filter matches."""
    with call.read() as tx:
        agent_ids = call.agent_ids(tx, request.agent)
        count_runs(tx, agent_ids, request)  # a bad filter must be refused before the download has begun
    write, media_type = (
        (exports.as_csv, "text/csv") if request.format == "csv" else (exports.as_json_lines, "application/jsonl")
    )
    return Download(
        filename=f"runs.{request.format}", media_type=media_type, chunks=write(call.installation, agent_ids, request)
    )


@operation("GET /runs/{id}", Effect.READ, Role.VIEWER)
def get_run(call: Call, request: OneRun) -> RunDetail:
    """Read one run whole: its steps, its verdicts with their quotes, and why any judge gave none."""
    with call.read() as tx:
        ref = call.run(tx, request.id)
        return detail_of(tx, ref, load_run(tx, ref))
