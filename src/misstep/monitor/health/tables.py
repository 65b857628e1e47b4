"""Where reports are kept. Other features may join these tables; only this package writes them."""

from collections.abc import Iterable

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.store.columns import Id, Text, Time, belongs_to, metadata, serial
from misstep.judging.diagnostics.report import Pattern

# A row for each live session that has been noticed. It outlives its report, to show that the report has expired.
session_reports = sa.Table(
    "session_reports",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id),
    sa.Column("session", Text, nullable=False),
    sa.Column("due_at", Time),  # when the sweep is to look at it. NULL: it is complete and up to date
    sa.Column("last_run_number", Id),
    sa.Column("last_run_at", Time),
    sa.Column("health_score", sa.Integer),  # NULL also where nothing could be assessed
    sa.Column("patterns", sa.Integer),  # see `pattern_bits`
    sa.Column("signature", Text),  # of all that the report was made from
    sa.Column("complete", sa.Boolean),  # the session was, when its report was last looked at
    sa.Column("rule_set_version", sa.Integer),  # once the session is complete, its report keeps these rules
    sa.Column("made_at", Time),
    sa.Column("kept_since", Time),  # retention counts from here: a new turn moves it, and a regrade does not
    sa.Column("expired_at", Time),
    sa.UniqueConstraint("agent_id", "session"),
    sa.Index("ix_session_reports_due", "agent_id", "due_at"),
    sa.Index("ix_session_reports_latest", "agent_id", "last_run_at", "last_run_number", "health_score", "patterns"),
    sa.Index("ix_session_reports_worst", "agent_id", "health_score", "last_run_number", "patterns"),
    sa.Index("ix_session_reports_kept_since", "kept_since"),
    sqlite_autoincrement=True,
)

# All that quotes a run.
report_bodies = sa.Table(
    "report_bodies",
    metadata,
    belongs_to("report_id", session_reports.c.id, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),  # a packed `Diagnosis`
)

# The runs that each report was made from. A run's row does not go with it, since `forget_runs` needs it.
report_runs = sa.Table(
    "report_runs",
    metadata,
    sa.Column("run_number", Id, primary_key=True),
    belongs_to("report_id", session_reports.c.id, primary_key=True, index=True),  # two, if the run changed sessions
    sqlite_with_rowid=False,
)

# The sessions of an agent's runs up to this one have been noticed.
report_marks = sa.Table(
    "report_marks",
    metadata,
    belongs_to("agent_id", agents.c.id, primary_key=True),
    sa.Column("run_number", Id, nullable=False),
)


def pattern_bits(patterns: Iterable[Pattern]) -> int:
    """A bit for each pattern, so that one index serves every filter. A new pattern must come last in its enum."""
    return sum(1 << list(Pattern).index(pattern) for pattern in set(patterns))


def patterns_in(bits: int | None) -> list[Pattern]:
    return [pattern for pattern in Pattern if (bits or 0) & pattern_bits([pattern])]
