"""Rule sets."""

import sqlalchemy as sa
from alembic import op

from misstep.infra.store.migrations.types import ID, TEXT

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "rule_prompts",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("rule_ids", sa.Text(), nullable=False),
        sa.Column("shared", sa.Boolean(), nullable=False),
        sa.Column("sessions", sa.Integer(), nullable=True),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_rule_prompts_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("agent_id", "fingerprint", name=op.f("pk_rule_prompts")),
    )
    op.create_table(
        "rule_sets",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("based_on", sa.Integer(), nullable=True),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("note", TEXT, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("saved_at", sa.BigInteger(), nullable=False),
        sa.Column("instructions", TEXT, nullable=False),
        sa.Column("rules", sa.Text(), nullable=False),
        sa.Column("edits", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_rule_sets_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("agent_id", "version", name=op.f("pk_rule_sets")),
    )
    op.create_table(
        "rule_books",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("version", sa.Integer(), nullable=True),
        sa.Column("given", sa.Boolean(), nullable=False),
        sa.Column("noticed", TEXT, nullable=True),
        sa.Column("judge_id", ID, nullable=True),
        sa.Column("enforced_version", sa.Integer(), nullable=True),
        sa.Column("follow", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_rule_books_agent_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["judge_id"], ["judges.id"], name=op.f("fk_rule_books_judge_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_rule_books")),
    )
    op.create_table(
        "rule_checks",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("whole_session", sa.Boolean(), nullable=False),
        sa.Column("runs_digest", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("report", sa.Text(), nullable=False),
        sa.Column("evaluation", sa.Text(), nullable=True),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("cost", sa.Float(), nullable=True),
        sa.Column("checked_by", TEXT, nullable=False),
        sa.Column("checked_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_rule_checks_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "whole_session", name=op.f("pk_rule_checks")),
    )
