"""Memory from and to files."""

from typing import Literal

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.memory import exporting
from misstep.memory.drafts import Segment
from misstep.memory.importing import Format, read_entries
from misstep.memory.search import EntryFilter
from misstep.memory.writing import write_all
from misstep.operations.memory_access import Where, branch_of, branch_to_write, space_to_write, spaces_to_read
from misstep.operations.operation import Call, Download, Effect, operation
from misstep.wire.shapes import Name, Request, Shape

LONGEST_FILE = 20_000_000  # characters

_EXPORTS = {
    "json": (exporting.as_json, "json", "application/json"),
    "jsonl": (exporting.as_json_lines, "jsonl", "application/jsonl"),
    "markdown": (exporting.as_markdown, "md", "text/markdown"),
}


class File(Request):
    content: str = Field(max_length=LONGEST_FILE, description="The file's text.")
    filename: Name | None = None
    format: Format | None = Field(None, description="Default: by the file's name, else by how it starts.")


class ImportEntries(File, Where):
    path: Segment | None = Field(None, description="Where Markdown's headings go, and JSON entries that name no path.")
    author: Name | None = Field(None, description="Of entries that name none. Default: `seed/` and the caller.")


class Imported(Shape):
    written: int
    unchanged: int


class ExportEntries(EntryFilter, Where):
    format: Literal["json", "jsonl", "markdown"] = "json"


@operation("POST /memory/import", Effect.WRITE, Role.EDITOR)
def import_entries(call: Call, request: ImportEntries) -> Imported:
    """Write the entries of a Markdown or JSON file, all or none. Importing the same file again changes nothing."""
    author = request.author or f"seed/{call.caller.name}"[:200]
    drafts = read_entries(
        request.content, filename=request.filename, format=request.format, path=request.path, author=author
    )
    with call.write() as tx:
        written = write_all(tx, space_to_write(call, tx, request), drafts, branch=branch_to_write(call, tx, request))
    return Imported(written=written.added, unchanged=len(drafts) - written.added)


@operation("GET /memory/export", Effect.READ, Role.VIEWER)
def export_entries(call: Call, request: ExportEntries) -> Download:
    """Download the entries that a filter matches, such as only those of the top tiers."""
    with call.read() as tx:
        spaces, branch = spaces_to_read(call, tx, request), branch_of(call, tx, request)
    write, suffix, media_type = _EXPORTS[request.format]
    found = exporting.every_entry(call.installation, spaces, request, branch)
    return Download(filename=f"memory.{suffix}", media_type=media_type, chunks=write(found))
