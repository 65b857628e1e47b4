"""Replays and suites."""

import sqlalchemy as sa
from alembic import op

from misstep.infra.store.migrations.types import ID, TEXT

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "replay_webhooks",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("url", TEXT, nullable=False),
        sa.Column("secret", TEXT, nullable=False),
        sa.Column("turn_seconds", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_replay_webhooks_agent_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_replay_webhooks")),
    )
    op.create_table(
        "replays",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("fix_id", sa.BigInteger(), nullable=True),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("players", sa.Text(), nullable=False),
        sa.Column("judges", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", TEXT, nullable=True),
        sa.Column("started_by", TEXT, nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_replays_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_replays")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_replays_agent_id"), "replays", ["agent_id"], unique=False)
    op.create_index(op.f("ix_replays_fix_id"), "replays", ["fix_id"], unique=False)
    op.create_table(
        "suites",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_suites_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_suites")),
        sa.UniqueConstraint("agent_id", "name", name=op.f("uq_suites_agent_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "replay_cases",
        sa.Column("id", ID, nullable=False),
        sa.Column("replay_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=True),
        sa.Column("expectation", sa.Text(), nullable=False),
        sa.Column("request", TEXT, nullable=True),
        sa.Column("content", sa.Text(), nullable=True),
        sa.Column("unplayable", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["replay_id"], ["replays.id"], name=op.f("fk_replay_cases_replay_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_replay_cases_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_replay_cases")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_replay_cases_replay_id"), "replay_cases", ["replay_id"], unique=False)
    op.create_index(op.f("ix_replay_cases_run_number"), "replay_cases", ["run_number"], unique=False)
    op.create_table(
        "suite_cases",
        sa.Column("id", ID, nullable=False),
        sa.Column("suite_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=True),
        sa.Column("fix_id", sa.BigInteger(), nullable=True),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("expectation", sa.Text(), nullable=True),
        sa.Column("outline", sa.Text(), nullable=False),
        sa.Column("judge_id", sa.BigInteger(), nullable=True),
        sa.Column("judge_version", sa.Integer(), nullable=True),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("added_in", sa.Integer(), nullable=False),
        sa.Column("removed_in", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_suite_cases_run_number"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["suite_id"], ["suites.id"], name=op.f("fk_suite_cases_suite_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_suite_cases")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_suite_cases_fix_id"), "suite_cases", ["fix_id"], unique=False)
    op.create_index(op.f("ix_suite_cases_run_number"), "suite_cases", ["run_number"], unique=False)
    op.create_index(op.f("ix_suite_cases_suite_id"), "suite_cases", ["suite_id"], unique=False)
    op.create_table(
        "suite_replays",
        sa.Column("replay_id", ID, nullable=False),
        sa.Column("suite_id", ID, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["replay_id"], ["replays.id"], name=op.f("fk_suite_replays_replay_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["suite_id"], ["suites.id"], name=op.f("fk_suite_replays_suite_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("replay_id", name=op.f("pk_suite_replays")),
    )
    op.create_index(op.f("ix_suite_replays_suite_id"), "suite_replays", ["suite_id"], unique=False)
    op.create_table(
        "test_targets",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("url", TEXT, nullable=False),
        sa.Column("secret", TEXT, nullable=True),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("system_prompt", TEXT, nullable=True),
        sa.Column("tools", sa.Text(), nullable=True),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_test_targets_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_test_targets")),
        sa.UniqueConstraint("agent_id", "name", name=op.f("uq_test_targets_agent_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "test_runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("suite_id", ID, nullable=False),
        sa.Column("suite_version", sa.Integer(), nullable=True),
        sa.Column("label", TEXT, nullable=True),
        sa.Column("agent_version", TEXT, nullable=True),
        sa.Column("target", TEXT, nullable=True),
        sa.Column("target_id", sa.BigInteger(), nullable=True),
        sa.Column("repeats", sa.Integer(), nullable=False),
        sa.Column("turn_seconds", sa.Float(), nullable=True),
        sa.Column("judges", sa.Text(), nullable=False),
        sa.Column("rule_pins", sa.Text(), nullable=False),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("note", TEXT, nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("attempts_done", sa.Integer(), nullable=False),
        sa.Column("counts", sa.Text(), nullable=False),
        sa.Column("reach", sa.Text(), nullable=False),
        sa.Column("usage", sa.Text(), nullable=False),
        sa.Column("started_by", TEXT, nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_test_runs_agent_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["suite_id"], ["suites.id"], name=op.f("fk_test_runs_suite_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_test_runs")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_test_runs_agent_id"), "test_runs", ["agent_id"], unique=False)
    op.create_index(op.f("ix_test_runs_suite_id"), "test_runs", ["suite_id"], unique=False)
    op.create_table(
        "test_attempts",
        sa.Column("id", ID, nullable=False),
        sa.Column("test_run_id", ID, nullable=False),
        sa.Column("case_id", ID, nullable=True),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=True),
        sa.Column("rule_version", sa.Integer(), nullable=True),
        sa.Column("run_number", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["case_id"], ["suite_cases.id"], name=op.f("fk_test_attempts_case_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_test_attempts_run_number"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["test_run_id"], ["test_runs.id"], name=op.f("fk_test_attempts_test_run_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_test_attempts")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_test_attempts_case_id"), "test_attempts", ["case_id"], unique=False)
    op.create_index(op.f("ix_test_attempts_run_number"), "test_attempts", ["run_number"], unique=False)
    op.create_index(op.f("ix_test_attempts_test_run_id"), "test_attempts", ["test_run_id"], unique=False)
    op.create_table(
        "suite_versions",
        sa.Column("suite_id", ID, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=True),
        sa.Column("note", TEXT, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("saved_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["suite_id"], ["suites.id"], name=op.f("fk_suite_versions_suite_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("suite_id", "version", name=op.f("pk_suite_versions")),
    )
    op.create_table(
        "replay_plays",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("replay_id", ID, nullable=False),
        sa.Column("case_id", ID, nullable=False),
        sa.Column("player", sa.Text(), nullable=False),
        sa.Column("arm", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("deadline", sa.BigInteger(), nullable=True),
        sa.Column("will_report", sa.Boolean(), nullable=False),
        sa.Column("report", sa.Text(), nullable=True),
        sa.Column("assessment", sa.Text(), nullable=True),
        sa.Column("run_number", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["case_id"], ["replay_cases.id"], name=op.f("fk_replay_plays_case_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["replay_id"], ["replays.id"], name=op.f("fk_replay_plays_replay_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_replay_plays_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_replay_plays")),
    )
    op.create_index(op.f("ix_replay_plays_case_id"), "replay_plays", ["case_id"], unique=False)
    op.create_index(op.f("ix_replay_plays_replay_id"), "replay_plays", ["replay_id"], unique=False)
    op.create_index(op.f("ix_replay_plays_run_number"), "replay_plays", ["run_number"], unique=False)
