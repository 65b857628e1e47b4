"""Session reports."""

import sqlalchemy as sa
from alembic import op

from misstep.infra.store.migrations.types import ID, TEXT

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "report_marks",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_report_marks_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_report_marks")),
    )
    op.create_table(
        "session_reports",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("session", TEXT, nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("last_run_number", ID, nullable=True),
        sa.Column("last_run_at", sa.BigInteger(), nullable=True),
        sa.Column("health_score", sa.Integer(), nullable=True),
        sa.Column("patterns", sa.Integer(), nullable=True),
        sa.Column("signature", TEXT, nullable=True),
        sa.Column("complete", sa.Boolean(), nullable=True),
        sa.Column("rule_set_version", sa.Integer(), nullable=True),
        sa.Column("made_at", sa.BigInteger(), nullable=True),
        sa.Column("kept_since", sa.BigInteger(), nullable=True),
        sa.Column("expired_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_session_reports_agent_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_session_reports")),
        sa.UniqueConstraint("agent_id", "session", name=op.f("uq_session_reports_agent_id_session")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_session_reports_due", "session_reports", ["agent_id", "due_at"], unique=False)
    op.create_index("ix_session_reports_kept_since", "session_reports", ["kept_since"], unique=False)
    op.create_index(
        "ix_session_reports_latest",
        "session_reports",
        ["agent_id", "last_run_at", "last_run_number", "health_score", "patterns"],
        unique=False,
    )
    op.create_index(
        "ix_session_reports_worst",
        "session_reports",
        ["agent_id", "health_score", "last_run_number", "patterns"],
        unique=False,
    )
    op.create_table(
        "report_bodies",
        sa.Column("report_id", ID, nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["report_id"], ["session_reports.id"], name=op.f("fk_report_bodies_report_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("report_id", name=op.f("pk_report_bodies")),
    )
    op.create_table(
        "report_runs",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("report_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["report_id"], ["session_reports.id"], name=op.f("fk_report_runs_report_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "report_id", name=op.f("pk_report_runs")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_report_runs_report_id"), "report_runs", ["report_id"], unique=False)
