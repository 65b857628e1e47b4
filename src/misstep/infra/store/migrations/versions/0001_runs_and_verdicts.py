"""Runs and verdicts."""

import sqlalchemy as sa
from alembic import op

from misstep.infra.store.migrations.types import ID, TEXT, create_word_index

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "agents",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agents")),
        sa.UniqueConstraint("name", name=op.f("uq_agents_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "counters",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("shard", sa.Integer(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", "shard", name=op.f("pk_counters")),
    )
    op.create_table(
        "keys",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("start", TEXT, nullable=False),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("agents", sa.Text(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_keys")),
        sa.UniqueConstraint("digest", name=op.f("uq_keys_digest")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "preferences",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("value", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_preferences")),
    )
    op.create_table(
        "spend",
        sa.Column("month", TEXT, nullable=False),
        sa.Column("purpose", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("cost", sa.Float(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("unpriced_tokens", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("month", "purpose", "model", name=op.f("pk_spend")),
    )
    op.create_table(
        "spend_reservations",
        sa.Column("id", ID, nullable=False),
        sa.Column("dollars", sa.Float(), nullable=False),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_spend_reservations")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "tasks",
        sa.Column("job", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("payload", sa.Text(), nullable=True),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("claimed_by", TEXT, nullable=True),
        sa.Column("claimed_at", sa.BigInteger(), nullable=True),
        sa.Column("error", TEXT, nullable=True),
        sa.PrimaryKeyConstraint("job", "key", name=op.f("pk_tasks")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_tasks_due", "tasks", ["job", "claimed_by", "due_at"], unique=False)
    op.create_table(
        "traces",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("has_root", sa.Boolean(), nullable=False),
        sa.Column("is_run", sa.Boolean(), nullable=True),
        sa.Column("repeated_spans", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_traces")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_traces_is_run", "traces", ["is_run", "seen_at"], unique=False)
    op.create_table(
        "workers",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workers")),
    )
    op.create_table(
        "confirmations",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=True),
        sa.Column("run_id", TEXT, nullable=True),
        sa.Column("session_id", TEXT, nullable=True),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("source", TEXT, nullable=False),
        sa.Column("note", TEXT, nullable=True),
        sa.Column("confirmed_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_confirmations_agent_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_confirmations")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_confirmations_run_id"), "confirmations", ["run_id"], unique=False)
    op.create_index(op.f("ix_confirmations_session_id"), "confirmations", ["session_id"], unique=False)
    op.create_table(
        "judges",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_judges_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_judges")),
        sa.UniqueConstraint("agent_id", "name", name=op.f("uq_judges_agent_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "runs",
        sa.Column("number", ID, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("source_id", TEXT, nullable=True),
        sa.Column("session_id", TEXT, nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("body_revision", sa.Integer(), nullable=False),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("traffic", sa.Text(), nullable=False),
        sa.Column("branch", TEXT, nullable=True),
        sa.Column("arm", TEXT, nullable=True),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("arrived_at", sa.BigInteger(), nullable=False),
        sa.Column("undated", sa.Boolean(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("agent_version", TEXT, nullable=True),
        sa.Column("duration_ms", sa.BigInteger(), nullable=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=True),
        sa.Column("output_tokens", sa.BigInteger(), nullable=True),
        sa.Column("cost", sa.Float(), nullable=True),
        sa.Column("step_count", sa.Integer(), nullable=False),
        sa.Column("error_count", sa.Integer(), nullable=False),
        sa.Column("request_preview", TEXT, nullable=True),
        sa.Column("response_preview", TEXT, nullable=True),
        sa.Column("attributes", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_runs_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_runs")),
        sa.UniqueConstraint("id", name=op.f("uq_runs_id")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_runs_session", "runs", ["session_id", "agent_id", "traffic", "started_at"], unique=False)
    op.create_index("ix_runs_arrived_at", "runs", ["arrived_at"], unique=False)
    op.create_index("ix_runs_started_at", "runs", ["started_at"], unique=False)
    op.create_index("ix_runs_window", "runs", ["agent_id", "traffic", "started_at"], unique=False)
    op.create_table(
        "trace_pieces",
        sa.Column("trace_id", TEXT, nullable=False),
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("signal", TEXT, nullable=False),
        sa.Column("span_count", sa.Integer(), nullable=False),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["trace_id"], ["traces.id"], name=op.f("fk_trace_pieces_trace_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("trace_id", "digest", name=op.f("pk_trace_pieces")),
    )
    op.create_table(
        "backfills",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("judge_id", ID, nullable=True),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("graded", sa.Integer(), nullable=False),
        sa.Column("over_budget", sa.Integer(), nullable=False),
        sa.Column("cancelled_at", sa.BigInteger(), nullable=True),
        sa.Column("started_by", TEXT, nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_backfills_agent_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["judge_id"], ["judges.id"], name=op.f("fk_backfills_judge_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_backfills")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "current_verdicts",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("judge_id", ID, nullable=False),
        sa.Column("verdict_id", sa.BigInteger(), nullable=False),
        sa.Column("judge_version", sa.Integer(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("check_result", sa.Text(), nullable=True),
        sa.Column("model_result", sa.Text(), nullable=True),
        sa.Column("model_chance", sa.Float(), nullable=True),
        sa.Column("traffic", sa.Text(), nullable=False),
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["judge_id"], ["judges.id"], name=op.f("fk_current_verdicts_judge_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_current_verdicts_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "judge_id", name=op.f("pk_current_verdicts")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_current_verdicts_by_model",
        "current_verdicts",
        ["judge_id", "started_at"],
        unique=False,
        sqlite_where=sa.text("model_result IS NOT NULL"),
        postgresql_where=sa.text("model_result IS NOT NULL"),
    )
    op.create_index(
        "ix_current_verdicts_counts",
        "current_verdicts",
        ["judge_id", "traffic", "result", "day", "started_at"],
        unique=False,
    )
    op.create_table(
        "graded_runs",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("agent_id", sa.BigInteger(), nullable=False),
        sa.Column("traffic", sa.Text(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("by_check", sa.Boolean(), nullable=False),
        sa.Column("by_model", sa.Boolean(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_graded_runs_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", name=op.f("pk_graded_runs")),
    )
    op.create_index(
        "ix_graded_runs_counts",
        "graded_runs",
        ["agent_id", "traffic", "result", "outcome", "by_check", "by_model", "started_at"],
        unique=False,
    )
    op.create_table(
        "judge_versions",
        sa.Column("judge_id", ID, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("saved_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["judge_id"], ["judges.id"], name=op.f("fk_judge_versions_judge_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("judge_id", "version", name=op.f("pk_judge_versions")),
    )
    op.create_table(
        "labels",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("judge_id", ID, nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("drawn", sa.Boolean(), nullable=False),
        sa.Column("note", TEXT, nullable=True),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("labelled_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["judge_id"], ["judges.id"], name=op.f("fk_labels_judge_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["run_number"], ["runs.number"], name=op.f("fk_labels_run_number"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_number", "judge_id", name=op.f("pk_labels")),
    )
    op.create_index(op.f("ix_labels_judge_id"), "labels", ["judge_id"], unique=False)
    op.create_table(
        "over_budget",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("judge_id", ID, nullable=False),
        sa.Column("skipped_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["judge_id"], ["judges.id"], name=op.f("fk_over_budget_judge_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_over_budget_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "judge_id", name=op.f("pk_over_budget")),
    )
    op.create_table(
        "run_bodies",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_run_bodies_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "revision", name=op.f("pk_run_bodies")),
    )
    op.create_table(
        "run_facets",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("value", TEXT, nullable=False),
        sa.Column("agent_id", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_run_facets_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "key", "value", name=op.f("pk_run_facets")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_run_facets_value", "run_facets", ["agent_id", "key", "value", "run_number"], unique=False)
    op.create_table(
        "verdicts",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.Column("judge_id", ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("judge_version", sa.Integer(), nullable=False),
        sa.Column("engine", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("chance", sa.Float(), nullable=False),
        sa.Column("reason", TEXT, nullable=False),
        sa.Column("confidence", sa.Float(), nullable=True),
        sa.Column("evidence", sa.Text(), nullable=True),
        sa.Column("fault", sa.Text(), nullable=True),
        sa.Column("category", TEXT, nullable=True),
        sa.Column("score", sa.Float(), nullable=True),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=True),
        sa.Column("output_tokens", sa.BigInteger(), nullable=True),
        sa.Column("cost", sa.Float(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["judge_id"], ["judges.id"], name=op.f("fk_verdicts_judge_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_verdicts_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_verdicts")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_verdicts_run", "verdicts", ["run_number", "judge_id"], unique=False)
    create_word_index("run_words")
