"""Where runs are kept. Other features may join these tables; only this package writes them."""

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.store.columns import Json, Text, Time, Word, belongs_to, metadata, serial
from misstep.infra.store.fulltext import WordIndex
from misstep.runs.model import Attributes
from misstep.wire.vocabulary import Outcome, Traffic

runs = sa.Table(
    "runs",
    metadata,
    serial("number"),  # what other tables refer to; it also orders runs that began at the same time
    sa.Column("id", Text, nullable=False, unique=True),
    belongs_to("agent_id", agents.c.id),
    sa.Column("source_id", Text),
    sa.Column("session_id", Text),
    sa.Column("revision", sa.Integer, nullable=False),  # rises when the run or an earlier turn changes
    sa.Column("body_revision", sa.Integer, nullable=False),  # the revision at which its own content last changed
    sa.Column("digest", Text, nullable=False),
    sa.Column("traffic", Word(Traffic), nullable=False),
    sa.Column("branch", Text),
    sa.Column("arm", Text),
    sa.Column("started_at", Time, nullable=False),  # its own, else its arrival: windows use this
    sa.Column("arrived_at", Time, nullable=False),  # retention uses this
    sa.Column("undated", sa.Boolean, nullable=False),  # imported with no time of its own: history of unknown age
    sa.Column("outcome", Word(Outcome)),
    sa.Column("model", Text),
    sa.Column("agent_version", Text),
    sa.Column("duration_ms", sa.BigInteger),
    sa.Column("input_tokens", sa.BigInteger),
    sa.Column("output_tokens", sa.BigInteger),
    sa.Column("cost", sa.Float),
    sa.Column("step_count", sa.Integer, nullable=False),
    sa.Column("error_count", sa.Integer, nullable=False),
    sa.Column("request_preview", Text),
    sa.Column("response_preview", Text),
    sa.Column("attributes", Json(Attributes), nullable=False),
    # `number` keeps the order of lists. With the columns after it, a fix's rates are counted without reading the runs.
    sa.Index(
        "ix_runs_window", "agent_id", "traffic", "started_at", "number", "revision", "undated", "arm", "agent_version"
    ),
    # It has the first columns of the index above too, or SQLite would walk that one to find a session's earlier turns.
    sa.Index("ix_runs_session", "session_id", "agent_id", "traffic", "started_at"),
    sa.Index(
        "ix_runs_version",
        "agent_id",
        "traffic",
        "agent_version",
        "started_at",
        sqlite_where=sa.text("agent_version IS NOT NULL"),
        postgresql_where=sa.text("agent_version IS NOT NULL"),
    ),
    sa.Index("ix_runs_started_at", "started_at"),
    sa.Index("ix_runs_arrived_at", "arrived_at"),
    sqlite_autoincrement=True,
)

run_bodies = sa.Table(
    "run_bodies",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    sa.Column("revision", sa.Integer, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

# What runs are filtered and segmented by: their attributes, and "model", "agent_version" and each "tool".
run_facets = sa.Table(
    "run_facets",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    sa.Column("key", Text, primary_key=True),
    sa.Column("value", Text, primary_key=True),
    sa.Column("agent_id", sa.BigInteger, nullable=False),
    sa.Index("ix_run_facets_value", "agent_id", "key", "value", "run_number"),
    sqlite_with_rowid=False,
)

RUN_WORDS = WordIndex("run_words")

traces = sa.Table(
    "traces",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("has_root", sa.Boolean, nullable=False),
    sa.Column("is_run", sa.Boolean),  # NULL until it is first sealed
    sa.Column("repeated_spans", sa.Integer, nullable=False),
    sa.Column("seen_at", Time, nullable=False),
    sa.Index("ix_traces_is_run", "is_run", "seen_at"),
    sqlite_with_rowid=False,
)

# The spans as they came, one compressed blob for each trace and request, so a better reader can read them again.
trace_pieces = sa.Table(
    "trace_pieces",
    metadata,
    sa.Column("trace_id", Text, sa.ForeignKey(traces.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("digest", Text, primary_key=True),
    sa.Column("signal", Text, nullable=False),
    sa.Column("span_count", sa.Integer, nullable=False),
    sa.Column("payload", sa.LargeBinary, nullable=False),
)

# Outcomes confirmed from outside. They name ids, not rows, since one may come before its trace is sealed.
confirmations = sa.Table(
    "confirmations",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id, nullable=True),
    sa.Column("run_id", Text, index=True),
    sa.Column("session_id", Text, index=True),
    sa.Column("outcome", Word(Outcome), nullable=False),
    sa.Column("source", Text, nullable=False),
    sa.Column("note", Text),
    sa.Column("confirmed_at", Time, nullable=False),
    sqlite_autoincrement=True,
)
