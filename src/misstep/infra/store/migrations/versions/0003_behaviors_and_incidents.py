"""Behaviors and incidents."""

import sqlalchemy as sa
from alembic import op

from misstep.infra.store.migrations.types import ID, TEXT

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "behaviors",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=True),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("counts_as", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("watched", sa.Boolean(), nullable=False),
        sa.Column("general", sa.Boolean(), nullable=False),
        sa.Column("merged_into", sa.BigInteger(), nullable=True),
        sa.Column("judge_id", ID, nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("reviewed_by", TEXT, nullable=True),
        sa.Column("reviewed_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_behaviors_agent_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["judge_id"], ["judges.id"], name=op.f("fk_behaviors_judge_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_behaviors")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_behaviors_agent_id"), "behaviors", ["agent_id"], unique=False)
    op.create_table(
        "failures",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("judge_id", ID, nullable=False),
        sa.Column("part", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("verdict_id", sa.BigInteger(), nullable=False),
        sa.Column("judge_version", sa.Integer(), nullable=False),
        sa.Column("engine", sa.Text(), nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("tool", TEXT, nullable=False),
        sa.Column("detail", TEXT, nullable=False),
        sa.Column("summary", TEXT, nullable=False),
        sa.Column("session", TEXT, nullable=False),
        sa.Column("excused", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["judge_id"], ["judges.id"], name=op.f("fk_failures_judge_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_failures_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "judge_id", "part", name=op.f("pk_failures")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_failures_judge", "failures", ["judge_id", "run_number"], unique=False)
    op.create_table(
        "behavior_choices",
        sa.Column("behavior_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.Column("belongs", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["behavior_id"], ["behaviors.id"], name=op.f("fk_behavior_choices_behavior_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_behavior_choices_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("behavior_id", "run_number", name=op.f("pk_behavior_choices")),
    )
    op.create_index(op.f("ix_behavior_choices_run_number"), "behavior_choices", ["run_number"], unique=False)
    op.create_table(
        "behavior_patterns",
        sa.Column("judge_id", ID, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("tool", TEXT, nullable=False),
        sa.Column("detail", TEXT, nullable=False),
        sa.Column("behavior_id", ID, nullable=False),
        sa.Column("wording", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["behavior_id"], ["behaviors.id"], name=op.f("fk_behavior_patterns_behavior_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["judge_id"], ["judges.id"], name=op.f("fk_behavior_patterns_judge_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("judge_id", "kind", "tool", "detail", name=op.f("pk_behavior_patterns")),
    )
    op.create_index(op.f("ix_behavior_patterns_behavior_id"), "behavior_patterns", ["behavior_id"], unique=False)
    op.create_table(
        "behavior_runs",
        sa.Column("behavior_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.Column("judge_id", sa.BigInteger(), nullable=True),
        sa.Column("judge_version", sa.Integer(), nullable=True),
        sa.Column("engine", sa.Text(), nullable=True),
        sa.Column("verdict_id", sa.BigInteger(), nullable=True),
        sa.Column("part", sa.Integer(), nullable=True),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("session", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["behavior_id"], ["behaviors.id"], name=op.f("fk_behavior_runs_behavior_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_behavior_runs_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("behavior_id", "run_number", name=op.f("pk_behavior_runs")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_behavior_runs_run_number"), "behavior_runs", ["run_number"], unique=False)
    op.create_index("ix_behavior_runs_window", "behavior_runs", ["behavior_id", "started_at"], unique=False)
    op.create_table(
        "incidents",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("behavior_id", ID, nullable=False),
        sa.Column("began_at", sa.BigInteger(), nullable=False),
        sa.Column("opened_at", sa.BigInteger(), nullable=False),
        sa.Column("acknowledged_at", sa.BigInteger(), nullable=True),
        sa.Column("muted_until", sa.BigInteger(), nullable=True),
        sa.Column("resolved_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_incidents_agent_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["behavior_id"], ["behaviors.id"], name=op.f("fk_incidents_behavior_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_incidents")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_incidents_agent_id"), "incidents", ["agent_id"], unique=False)
    op.create_index(op.f("ix_incidents_behavior_id"), "incidents", ["behavior_id"], unique=False)
    op.create_index(
        "uq_incidents_unresolved",
        "incidents",
        ["behavior_id"],
        unique=True,
        sqlite_where=sa.text("resolved_at IS NULL"),
        postgresql_where=sa.text("resolved_at IS NULL"),
    )
    op.create_table(
        "incident_timeline",
        sa.Column("id", ID, nullable=False),
        sa.Column("incident_id", ID, nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("note", TEXT, nullable=True),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["incident_id"], ["incidents.id"], name=op.f("fk_incident_timeline_incident_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_incident_timeline")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_incident_timeline_incident_id"), "incident_timeline", ["incident_id"], unique=False)
    op.create_table(
        "public_reports",
        sa.Column("id", ID, nullable=False),
        sa.Column("incident_id", ID, nullable=False),
        sa.Column("content", TEXT, nullable=False),
        sa.Column("token_hash", TEXT, nullable=True),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.Column("revoked_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["incident_id"], ["incidents.id"], name=op.f("fk_public_reports_incident_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_public_reports")),
        sa.UniqueConstraint("token_hash", name=op.f("uq_public_reports_token_hash")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_public_reports_incident_id"), "public_reports", ["incident_id"], unique=False)
    op.create_table(
        "public_report_quotes",
        sa.Column("report_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.Column("said", TEXT, nullable=False),
        sa.Column("shown", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["report_id"], ["public_reports.id"], name=op.f("fk_public_report_quotes_report_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_public_report_quotes_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("report_id", "run_number", name=op.f("pk_public_report_quotes")),
    )
    op.create_index(op.f("ix_public_report_quotes_run_number"), "public_report_quotes", ["run_number"], unique=False)
