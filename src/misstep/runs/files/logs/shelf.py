"""What the logs of one reading know of each other: which records were read already, and which files are parts."""

import os
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from misstep.runs.files.items import Problem, Record, Skipped
from misstep.runs.files.records import file_records, passed_over_if_unfinished
from misstep.runs.model import Origin
from misstep.wire.text import clean_text

DEEPEST_SUBAGENT = 8  # levels; clients allow about three


@dataclass(kw_only=True)
class Shelf:
    """It lasts for one command. A file may be read again, as when it has grown."""

    readers: dict[int, "Log"] = field(default_factory=dict)  # by the hash of a record's identity
    wholes: dict[Path, Path] = field(default_factory=dict)  # by a part's full path: the file that it was read with
    sessions: set[str] = field(default_factory=set)  # whose own logs have been read
    named_parts: dict[Path, set[str]] = field(default_factory=dict)  # by folder: the files that its files refer to


@dataclass(kw_only=True, eq=False)
class Log:
    """One reading of one file. An upload has no path, and so no neighbours."""

    name: str
    path: Path | None = None
    shelf: Shelf = field(default_factory=Shelf)
    may_wait: bool = False  # a part of another log may wait, in case that log is read too
    waits: bool = False
    is_known: bool = False  # as a coding agent's log
    whole_session: str | None = None  # that a waiting part says it belongs to
    whole: "Log | None" = None
    depth: int = 0
    session_id: str | None = None
    remarks: list[Problem | Skipped] = field(default_factory=list)  # from reading its parts

    def earlier_reader(self, identity: Hashable) -> "Log | None":
        """The log that has given this record already, which may be this one. A new record becomes this log's."""
        key = hash(identity)
        earlier = self.shelf.readers.get(key)
        if earlier is not None and (earlier is self or earlier.path != self.path):
            return earlier
        self.shelf.readers[key] = self
        return None

    def wait_for_whole(self, session_id: str | None = None) -> bool:
        """This file is a part of another. True if it should be left unread for now."""
        self.waits, self.whole_session = self.may_wait, session_id
        return self.waits

    def part(self, path: Path) -> "Log | None":
        """A file that belongs to this one, such as a sub-agent's. None if it is not there."""
        # Unlike Path.is_file, this does not raise for a name that is too long.
        if self.path is None or self.depth >= DEEPEST_SUBAGENT or not os.path.isfile(path):  # noqa: PTH113
            return None
        whole = self.whole or self
        self.shelf.wholes[path.absolute()] = whole.path or self.path
        name = clean_text(str(path))
        return Log(name=name, path=path, shelf=self.shelf, whole=whole, depth=self.depth + 1, remarks=self.remarks)

    def records(self) -> Iterator[Record]:
        """Those of a part. What cannot be read is added to `remarks`."""
        for item in file_records(self.path or Path(), Origin(file=self.name)):
            if isinstance(item, Record):
                yield item
            else:
                self.remarks.append(passed_over_if_unfinished(item))
