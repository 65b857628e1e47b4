"""Where memory is kept. Other features may join these tables; only this package writes them."""

from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.store.columns import Json, Text, Time, Word, belongs_to, metadata, serial
from misstep.infra.store.fulltext import WordIndex
from misstep.runs.model import Step
from misstep.runs.tables import runs
from misstep.wire.memory import ENVIRONMENT, EntryType
from misstep.wire.vocabulary import Outcome, Traffic


def _only(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


# An agent's own memory, or a room's.
spaces = sa.Table(
    "memory_spaces",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id, nullable=True, unique=True),
    sa.Column("room", Text, unique=True),
    sa.Column("description", Text),
    sqlite_autoincrement=True,
)

members = sa.Table(
    "memory_members",
    metadata,
    belongs_to("agent_id", agents.c.id, primary_key=True),
    belongs_to("space_id", spaces.c.id, primary_key=True, index=True),
)

notices = sa.Table(
    "memory_notices",
    metadata,
    belongs_to("space_id", spaces.c.id, primary_key=True),
    sa.Column("key", Text, primary_key=True, index=True),
    sa.Column("title", Text, nullable=False),
    sa.Column("text", Text, nullable=False),
    sa.Column("url", Text),
    sa.Column("posted_by", Text, nullable=False),
    sa.Column("posted_at", Time, nullable=False),
)

branches = sa.Table(
    "memory_branches",
    metadata,
    serial(),
    belongs_to("space_id", spaces.c.id),
    sa.Column("name", Text, nullable=False),
    sa.Column("description", Text),
    sa.Column("status", Text, nullable=False),
    sa.Column("forked_after", sa.BigInteger, nullable=False),  # versions with a higher id were written since the fork
    sa.Column("fix_id", sa.BigInteger),  # fixes are a layer above, so this is only passed on
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("moved_by", Text),  # who gave it its present status
    sa.Column("moved_at", Time),
    sa.UniqueConstraint("space_id", "name"),
    sqlite_autoincrement=True,
)

entries = sa.Table(
    "memory_entries",
    metadata,
    serial(),
    belongs_to("space_id", spaces.c.id),
    sa.Column("path", Text, nullable=False),
    sa.Column("key", Text, nullable=False),
    sa.Column("last_version", sa.Integer, nullable=False),  # one sequence for main and all branches
    sa.Column("head_id", sa.BigInteger),  # its latest version on main; NULL while only branches have it
    sa.UniqueConstraint("space_id", "path", "key"),
    sa.Index("ix_memory_entries_key", "key", "space_id"),
    sqlite_autoincrement=True,
)

# What a version says never changes. Only `superseded_at` does, and the standing that is derived from `reads`.
versions = sa.Table(
    "memory_versions",
    metadata,
    serial(),
    belongs_to("entry_id", entries.c.id),
    sa.Column("space_id", sa.BigInteger, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    belongs_to("branch_id", branches.c.id, nullable=True),  # NULL: main
    sa.Column("value", Json()),
    sa.Column("type", Word(EntryType), nullable=False),
    sa.Column("retired", sa.Boolean, nullable=False),  # from this version on, the entry is not recalled
    sa.Column("prior", sa.Float, nullable=False),
    sa.Column("words", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("session_id", Text),
    sa.Column("run_id", Text),
    sa.Column("pattern_refs", Json(list[str]), nullable=False),
    sa.Column("note", Text),
    sa.Column("write_id", Text),
    sa.Column("replaces_id", sa.BigInteger),  # the version that its readers saw before
    sa.Column("merged_from", sa.BigInteger),  # the branch whose merge wrote it
    sa.Column("written_at", Time, nullable=False),
    sa.Column("superseded_at", Time),
    sa.Column("confidence", sa.Float, nullable=False),
    sa.Column("discredited", sa.Boolean, nullable=False),
    sa.Column("successes", sa.Integer, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    # The part of those two that a copy took over from its original, and that `reads` therefore does not hold.
    sa.Column("inherited_successes", sa.Integer, nullable=False),
    sa.Column("inherited_failures", sa.Integer, nullable=False),
    sa.UniqueConstraint("entry_id", "version"),
    sa.Index("ix_memory_versions_branch", "branch_id", **_only("branch_id IS NOT NULL")),
    sa.Index("ix_memory_versions_merge", "merged_from", **_only("merged_from IS NOT NULL")),
    sa.Index("ix_memory_versions_write", "write_id", **_only("write_id IS NOT NULL")),
    sa.Index("ix_memory_versions_proven", "space_id", "successes", "id", **_only("superseded_at IS NULL")),
    sqlite_autoincrement=True,
)

refs = sa.Table(
    "memory_refs",
    metadata,
    belongs_to("version_id", versions.c.id, primary_key=True),
    sa.Column("ref", Text, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# The versions that stand on main, by id, and how many of a space's hold each word or lie in each path.
MEMORY_WORDS = WordIndex("memory_words")

term_counts = sa.Table(
    "memory_term_counts",
    metadata,
    belongs_to("space_id", spaces.c.id, primary_key=True),
    sa.Column("term", Text, primary_key=True),
    sa.Column("holders", sa.Integer, nullable=False),
    sqlite_with_rowid=False,
)

# The ledger: which run read which version, and what that run counts as. Confidence is derived from it.
reads = sa.Table(
    "memory_reads",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    belongs_to("version_id", versions.c.id, primary_key=True),
    sa.Column("entry_id", sa.BigInteger, nullable=False),
    sa.Column("started_at", Time, nullable=False),
    sa.Column("outcome", Word(Outcome)),  # NULL: the run moves nothing
    sa.Column("source", Text),  # whose word the outcome is
    sa.Column("cited", sa.Integer, nullable=False),  # the entries that share the outcome
    *(sa.Column(name, Text) for name in ENVIRONMENT),
    sa.Index("ix_memory_reads_version", "version_id", "started_at", "run_number"),
    sa.Index("ix_memory_reads_entry", "entry_id", "started_at", "run_number"),
    sa.Index("ix_memory_reads_outcomes", "version_id", "started_at", "run_number", **_only("outcome IS NOT NULL")),
    sqlite_with_rowid=False,
)

freezes = sa.Table(
    "memory_freezes",
    metadata,
    belongs_to("entry_id", entries.c.id, primary_key=True),
    sa.Column("holder", Text, primary_key=True, index=True),
)

# Who reads which: while an agent has a row here, that share of its live sessions read the branch.
routes = sa.Table(
    "memory_routes",
    metadata,
    belongs_to("agent_id", agents.c.id, primary_key=True),
    belongs_to("branch_id", branches.c.id),
    sa.Column("share", sa.Float, nullable=False),
    sa.Column("salt", Text, nullable=False),
)

assignments = sa.Table(
    "memory_assignments",
    metadata,
    belongs_to("branch_id", branches.c.id, primary_key=True),
    sa.Column("session_id", Text, primary_key=True),
    sa.Column("on_branch", sa.Boolean, nullable=False),
    sa.Column("assigned_at", Time, nullable=False),
    sqlite_with_rowid=False,
)

# What an agent that only exports traces read and wrote. It is put into the run each time that the trace is sealed.
trace_uses = sa.Table(
    "memory_trace_uses",
    metadata,
    serial(),
    sa.Column("trace_id", Text, nullable=False, index=True),
    belongs_to("agent_id", agents.c.id),
    belongs_to("run_number", runs.c.number, nullable=True, index=True),  # NULL until the trace is a run
    sa.Column("steps", Json(list[Step]), nullable=False),
    sa.Column("branch", Text),
    sa.Column("traffic", Word(Traffic), nullable=False),
    sa.Column("environment", Json(dict[str, str]), nullable=False),
    sa.Column("used_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

profiles = sa.Table(
    "memory_profiles",
    metadata,
    belongs_to("agent_id", agents.c.id, primary_key=True),
    sa.Column("model", Text),
    sa.Column("client", Text),
    sa.Column("tools", Json(list[str])),
    sa.Column("declared_at", Time, nullable=False),
)
