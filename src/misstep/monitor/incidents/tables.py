"""Where incidents are kept. Other features may join these tables; only this package writes them."""

from enum import StrEnum

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.store.columns import Text, Time, Word, belongs_to, metadata, serial
from misstep.monitor.behaviors.tables import behaviors
from misstep.runs.tables import runs


class Happening(StrEnum):
    """What a line of an incident's timeline tells of."""

    OPENED = "opened"
    IMPORTED = "imported"  # it was opened on runs that carry no time
    ACKNOWLEDGED = "acknowledged"
    MUTED = "muted"
    UNMUTED = "unmuted"
    RESOLVED = "resolved"
    MERGED = "merged"
    SHARED = "shared"
    UNSHARED = "unshared"


# The status follows from the times, so a mute ends by itself.
incidents = sa.Table(
    "incidents",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id, index=True),
    belongs_to("behavior_id", behaviors.c.id, index=True),
    sa.Column("began_at", Time, nullable=False),  # when the first of the runs that opened it started
    sa.Column("opened_at", Time, nullable=False),
    sa.Column("acknowledged_at", Time),
    sa.Column("muted_until", Time),
    sa.Column("resolved_at", Time),
    sa.Index(
        "uq_incidents_unresolved",
        "behavior_id",
        unique=True,
        sqlite_where=sa.text("resolved_at IS NULL"),
        postgresql_where=sa.text("resolved_at IS NULL"),
    ),
    sqlite_autoincrement=True,
)

incident_timeline = sa.Table(
    "incident_timeline",
    metadata,
    serial(),
    belongs_to("incident_id", incidents.c.id, index=True),
    sa.Column("what", Word(Happening), nullable=False),
    sa.Column("text", Text, nullable=False),
    sa.Column("note", Text),
    sa.Column("author", Text, nullable=False),
    sa.Column("at", Time, nullable=False),
    sqlite_autoincrement=True,
)

# A report is written once, as its preview. Publishing only gives it a link.
public_reports = sa.Table(
    "public_reports",
    metadata,
    serial(),
    belongs_to("incident_id", incidents.c.id, index=True),
    sa.Column("content", Text, nullable=False),
    sa.Column("token_hash", Text, unique=True),  # NULL until it is published
    sa.Column("author", Text, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("expires_at", Time),
    sa.Column("revoked_at", Time),
    sqlite_autoincrement=True,
)

# Apart from the report, so that a quote is deleted with its run.
public_report_quotes = sa.Table(
    "public_report_quotes",
    metadata,
    belongs_to("report_id", public_reports.c.id, primary_key=True),
    belongs_to("run_number", runs.c.number, primary_key=True, index=True),
    sa.Column("said", Text, nullable=False),
    sa.Column("shown", Text),
)
