"""The format of the first release."""

import sqlalchemy as sa
from alembic import op

from misstep.infra.store.migrations.types import ID, TEXT, create_word_index

revision = "0001"
down_revision = None


def upgrade() -> None:
    _runs_and_verdicts()
    _users_and_sign_ins()
    _behaviors_and_incidents()
    _saved_views()
    _memory()
    _alerts_and_automations()
    _mcp_clients()
    _replays_and_suites()
    _fixes()
    _rule_sets()
    _session_reports()
    _assistant()


def _runs_and_verdicts() -> None:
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
    op.create_index(
        "ix_runs_window",
        "runs",
        ["agent_id", "traffic", "started_at", "number", "revision", "undated", "arm", "agent_version"],
        unique=False,
    )
    op.create_index(
        "ix_runs_version",
        "runs",
        ["agent_id", "traffic", "agent_version", "started_at"],
        unique=False,
        sqlite_where=sa.text("agent_version IS NOT NULL"),
        postgresql_where=sa.text("agent_version IS NOT NULL"),
    )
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
        ["judge_id", "traffic", "result", "day", "started_at", "judge_version", "check_result"],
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
    op.create_index(
        "ix_graded_runs_window",
        "graded_runs",
        ["agent_id", "traffic", "started_at", "result"],
        unique=False,
        sqlite_where=sa.text("result != 'error'"),
        postgresql_where=sa.text("result != 'error'"),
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
    op.create_index(
        "ix_verdicts_run",
        "verdicts",
        ["run_number", "judge_id", "revision", "judge_version", "engine", "result"],
        unique=False,
    )
    create_word_index("run_words")


def _users_and_sign_ins() -> None:
    op.create_table(
        "sign_in_attempts",
        sa.Column("id", ID, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_in_attempts")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_sign_in_attempts_made_at"), "sign_in_attempts", ["made_at"], unique=False)
    op.create_index(op.f("ix_sign_in_attempts_subject"), "sign_in_attempts", ["subject"], unique=False)
    op.create_table(
        "users",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("folded_name", TEXT, nullable=False),
        sa.Column("password_hash", TEXT, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("signed_in_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_users_folded_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("user_id", ID, nullable=True),
        sa.Column("key_id", ID, nullable=True),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["keys.id"], name=op.f("fk_sign_ins_key_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_sign_ins_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_sign_ins")),
    )
    op.create_index(op.f("ix_sign_ins_key_id"), "sign_ins", ["key_id"], unique=False)
    op.create_index(op.f("ix_sign_ins_user_id"), "sign_ins", ["user_id"], unique=False)


def _behaviors_and_incidents() -> None:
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
    op.create_index(
        "ix_behavior_runs_window", "behavior_runs", ["behavior_id", "started_at", "run_number", "session"], unique=False
    )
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


def _saved_views() -> None:
    op.create_table(
        "saved_views",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("filter", sa.Text(), nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("saved_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_saved_views_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_saved_views")),
        sa.UniqueConstraint("agent_id", "name", name=op.f("uq_saved_views_agent_id_name")),
        sqlite_autoincrement=True,
    )


def _memory() -> None:
    op.create_table(
        "memory_profiles",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("client", TEXT, nullable=True),
        sa.Column("tools", sa.Text(), nullable=True),
        sa.Column("declared_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_profiles_agent_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_memory_profiles")),
    )
    op.create_table(
        "memory_spaces",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=True),
        sa.Column("room", TEXT, nullable=True),
        sa.Column("description", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_spaces_agent_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_spaces")),
        sa.UniqueConstraint("agent_id", name=op.f("uq_memory_spaces_agent_id")),
        sa.UniqueConstraint("room", name=op.f("uq_memory_spaces_room")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memory_branches",
        sa.Column("id", ID, nullable=False),
        sa.Column("space_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("description", TEXT, nullable=True),
        sa.Column("status", TEXT, nullable=False),
        sa.Column("forked_after", sa.BigInteger(), nullable=False),
        sa.Column("fix_id", sa.BigInteger(), nullable=True),
        sa.Column("created_by", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("moved_by", TEXT, nullable=True),
        sa.Column("moved_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_branches_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_branches")),
        sa.UniqueConstraint("space_id", "name", name=op.f("uq_memory_branches_space_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "memory_entries",
        sa.Column("id", ID, nullable=False),
        sa.Column("space_id", ID, nullable=False),
        sa.Column("path", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("last_version", sa.Integer(), nullable=False),
        sa.Column("head_id", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_entries_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_entries")),
        sa.UniqueConstraint("space_id", "path", "key", name=op.f("uq_memory_entries_space_id_path_key")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_memory_entries_key", "memory_entries", ["key", "space_id"], unique=False)
    op.create_table(
        "memory_members",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("space_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_members_agent_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_members_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", "space_id", name=op.f("pk_memory_members")),
    )
    op.create_index(op.f("ix_memory_members_space_id"), "memory_members", ["space_id"], unique=False)
    op.create_table(
        "memory_notices",
        sa.Column("space_id", ID, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("url", TEXT, nullable=True),
        sa.Column("posted_by", TEXT, nullable=False),
        sa.Column("posted_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_notices_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space_id", "key", name=op.f("pk_memory_notices")),
    )
    op.create_index(op.f("ix_memory_notices_key"), "memory_notices", ["key"], unique=False)
    op.create_table(
        "memory_term_counts",
        sa.Column("space_id", ID, nullable=False),
        sa.Column("term", TEXT, nullable=False),
        sa.Column("holders", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["space_id"], ["memory_spaces.id"], name=op.f("fk_memory_term_counts_space_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("space_id", "term", name=op.f("pk_memory_term_counts")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "memory_trace_uses",
        sa.Column("id", ID, nullable=False),
        sa.Column("trace_id", TEXT, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=True),
        sa.Column("steps", sa.Text(), nullable=False),
        sa.Column("branch", TEXT, nullable=True),
        sa.Column("traffic", sa.Text(), nullable=False),
        sa.Column("environment", sa.Text(), nullable=False),
        sa.Column("used_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_trace_uses_agent_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_memory_trace_uses_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_trace_uses")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_memory_trace_uses_run_number"), "memory_trace_uses", ["run_number"], unique=False)
    op.create_index(op.f("ix_memory_trace_uses_trace_id"), "memory_trace_uses", ["trace_id"], unique=False)
    op.create_table(
        "memory_assignments",
        sa.Column("branch_id", ID, nullable=False),
        sa.Column("session_id", TEXT, nullable=False),
        sa.Column("on_branch", sa.Boolean(), nullable=False),
        sa.Column("assigned_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["branch_id"], ["memory_branches.id"], name=op.f("fk_memory_assignments_branch_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("branch_id", "session_id", name=op.f("pk_memory_assignments")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "memory_freezes",
        sa.Column("entry_id", ID, nullable=False),
        sa.Column("holder", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["entry_id"], ["memory_entries.id"], name=op.f("fk_memory_freezes_entry_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("entry_id", "holder", name=op.f("pk_memory_freezes")),
    )
    op.create_index(op.f("ix_memory_freezes_holder"), "memory_freezes", ["holder"], unique=False)
    op.create_table(
        "memory_routes",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("branch_id", ID, nullable=False),
        sa.Column("share", sa.Float(), nullable=False),
        sa.Column("salt", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_memory_routes_agent_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["branch_id"], ["memory_branches.id"], name=op.f("fk_memory_routes_branch_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_memory_routes")),
    )
    op.create_table(
        "memory_versions",
        sa.Column("id", ID, nullable=False),
        sa.Column("entry_id", ID, nullable=False),
        sa.Column("space_id", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("branch_id", ID, nullable=True),
        sa.Column("value", sa.Text(), nullable=True),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("prior", sa.Float(), nullable=False),
        sa.Column("words", TEXT, nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("session_id", TEXT, nullable=True),
        sa.Column("run_id", TEXT, nullable=True),
        sa.Column("pattern_refs", sa.Text(), nullable=False),
        sa.Column("note", TEXT, nullable=True),
        sa.Column("write_id", TEXT, nullable=True),
        sa.Column("replaces_id", sa.BigInteger(), nullable=True),
        sa.Column("merged_from", sa.BigInteger(), nullable=True),
        sa.Column("written_at", sa.BigInteger(), nullable=False),
        sa.Column("superseded_at", sa.BigInteger(), nullable=True),
        sa.Column("confidence", sa.Float(), nullable=False),
        sa.Column("discredited", sa.Boolean(), nullable=False),
        sa.Column("successes", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("inherited_successes", sa.Integer(), nullable=False),
        sa.Column("inherited_failures", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["branch_id"], ["memory_branches.id"], name=op.f("fk_memory_versions_branch_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["entry_id"], ["memory_entries.id"], name=op.f("fk_memory_versions_entry_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_memory_versions")),
        sa.UniqueConstraint("entry_id", "version", name=op.f("uq_memory_versions_entry_id_version")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_memory_versions_branch",
        "memory_versions",
        ["branch_id"],
        unique=False,
        sqlite_where=sa.text("branch_id IS NOT NULL"),
        postgresql_where=sa.text("branch_id IS NOT NULL"),
    )
    op.create_index(
        "ix_memory_versions_merge",
        "memory_versions",
        ["merged_from"],
        unique=False,
        sqlite_where=sa.text("merged_from IS NOT NULL"),
        postgresql_where=sa.text("merged_from IS NOT NULL"),
    )
    op.create_index(
        "ix_memory_versions_proven",
        "memory_versions",
        ["space_id", "successes", "id"],
        unique=False,
        sqlite_where=sa.text("superseded_at IS NULL"),
        postgresql_where=sa.text("superseded_at IS NULL"),
    )
    op.create_index(
        "ix_memory_versions_write",
        "memory_versions",
        ["write_id"],
        unique=False,
        sqlite_where=sa.text("write_id IS NOT NULL"),
        postgresql_where=sa.text("write_id IS NOT NULL"),
    )
    op.create_table(
        "memory_reads",
        sa.Column("run_number", ID, nullable=False),
        sa.Column("version_id", ID, nullable=False),
        sa.Column("entry_id", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("source", TEXT, nullable=True),
        sa.Column("cited", sa.Integer(), nullable=False),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("agent_version", TEXT, nullable=True),
        sa.Column("runtime", TEXT, nullable=True),
        sa.Column("platform", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_memory_reads_run_number"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["version_id"], ["memory_versions.id"], name=op.f("fk_memory_reads_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_number", "version_id", name=op.f("pk_memory_reads")),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_memory_reads_entry", "memory_reads", ["entry_id", "started_at", "run_number"], unique=False)
    op.create_index(
        "ix_memory_reads_outcomes",
        "memory_reads",
        ["version_id", "started_at", "run_number"],
        unique=False,
        sqlite_where=sa.text("outcome IS NOT NULL"),
        postgresql_where=sa.text("outcome IS NOT NULL"),
    )
    op.create_index("ix_memory_reads_version", "memory_reads", ["version_id", "started_at", "run_number"], unique=False)
    op.create_table(
        "memory_refs",
        sa.Column("version_id", ID, nullable=False),
        sa.Column("ref", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["version_id"], ["memory_versions.id"], name=op.f("fk_memory_refs_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_id", "ref", name=op.f("pk_memory_refs")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_memory_refs_ref"), "memory_refs", ["ref"], unique=False)
    create_word_index("memory_words")
    if op.get_bind().dialect.name == "postgresql":
        # Every search would read the list of pending rows once for each term, and recalls far outnumber writes.
        op.execute("ALTER INDEX ix_memory_words SET (fastupdate = off)")


def _alerts_and_automations() -> None:
    op.create_table(
        "destinations",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("url", TEXT, nullable=True),
        sa.Column("secret", TEXT, nullable=True),
        sa.Column("recipients", sa.Text(), nullable=False),
        sa.Column("agents", sa.Text(), nullable=False),
        sa.Column("kinds", sa.Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("resting_until", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_destinations")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "automations",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("filters", sa.Text(), nullable=False),
        sa.Column("match", TEXT, nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("cooldown_minutes", sa.Integer(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("after_run", sa.BigInteger(), nullable=False),
        sa.Column("last_fired_at", sa.BigInteger(), nullable=True),
        sa.Column("held_back", sa.Integer(), nullable=False),
        sa.Column("created_by", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_automations_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_automations")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_automations_agent_id"), "automations", ["agent_id"], unique=False)
    op.create_table(
        "drift_rests",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("until", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_drift_rests_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_drift_rests")),
    )
    op.create_table(
        "firings",
        sa.Column("id", ID, nullable=False),
        sa.Column("automation_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("detail", TEXT, nullable=True),
        sa.Column("matched_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["automation_id"], ["automations.id"], name=op.f("fk_firings_automation_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_firings_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_firings")),
        sa.UniqueConstraint("run_number", "automation_id", name=op.f("uq_firings_run_number_automation_id")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_firings_history", "firings", ["automation_id", "status", "id"], unique=False)
    op.create_table(
        "alerts",
        sa.Column("id", ID, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("agent_id", ID, nullable=True),
        sa.Column("behavior_id", ID, nullable=True),
        sa.Column("quoted_run", ID, nullable=True),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("link", TEXT, nullable=False),
        sa.Column("figures", sa.Text(), nullable=False),
        sa.Column("run_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("read_at", sa.BigInteger(), nullable=True),
        sa.Column("dismissed_at", sa.BigInteger(), nullable=True),
        sa.Column("dismissed_by", TEXT, nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_alerts_agent_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["behavior_id"], ["behaviors.id"], name=op.f("fk_alerts_behavior_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["quoted_run"], ["runs.number"], name=op.f("fk_alerts_quoted_run"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alerts")),
        sa.UniqueConstraint("key", name=op.f("uq_alerts_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_alerts_agent_id"), "alerts", ["agent_id"], unique=False)
    op.create_index(op.f("ix_alerts_behavior_id"), "alerts", ["behavior_id"], unique=False)
    op.create_index(op.f("ix_alerts_quoted_run"), "alerts", ["quoted_run"], unique=False)
    op.create_index(op.f("ix_alerts_read_at"), "alerts", ["read_at"], unique=False)
    op.create_table(
        "alert_runs",
        sa.Column("alert_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.id"], name=op.f("fk_alert_runs_alert_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_alert_runs_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("alert_id", "run_number", name=op.f("pk_alert_runs")),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_alert_runs_run_number"), "alert_runs", ["run_number"], unique=False)
    op.create_table(
        "deliveries",
        sa.Column("id", ID, nullable=False),
        sa.Column("destination_id", ID, nullable=False),
        sa.Column("alert_id", ID, nullable=True),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("message_id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("content", TEXT, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=True),
        sa.Column("attempted_at", sa.BigInteger(), nullable=True),
        sa.Column("detail", TEXT, nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["alert_id"], ["alerts.id"], name=op.f("fk_deliveries_alert_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["destination_id"], ["destinations.id"], name=op.f("fk_deliveries_destination_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_deliveries")),
        sa.UniqueConstraint("destination_id", "key", name=op.f("uq_deliveries_destination_id_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_deliveries_alert_id"), "deliveries", ["alert_id"], unique=False)
    op.create_index("ix_deliveries_due", "deliveries", ["destination_id", "due_at"], unique=False)


def _mcp_clients() -> None:
    op.create_table(
        "clients",
        sa.Column("caller", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("run_id", TEXT, nullable=False),
        sa.Column("uses", sa.Integer(), nullable=False),
        sa.Column("used_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("caller", "id", name=op.f("pk_clients")),
    )
    op.create_index(op.f("ix_clients_used_at"), "clients", ["used_at"], unique=False)


def _replays_and_suites() -> None:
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


def _fixes() -> None:
    op.create_table(
        "repair_policies",
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("policy", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_repair_policies_agent_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("agent_id", name=op.f("pk_repair_policies")),
    )
    op.create_table(
        "fixes",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=False),
        sa.Column("behavior_id", ID, nullable=True),
        sa.Column("branch_id", ID, nullable=True),
        sa.Column("replay_id", ID, nullable=True),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("lever", sa.Text(), nullable=False),
        sa.Column("reasons", sa.Text(), nullable=False),
        sa.Column("draft", sa.Text(), nullable=False),
        sa.Column("prediction", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("created_by", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("moved_at", sa.BigInteger(), nullable=False),
        sa.Column("shipped_at", sa.BigInteger(), nullable=True),
        sa.Column("agent_version", TEXT, nullable=True),
        sa.Column("live_since", sa.BigInteger(), nullable=True),
        sa.Column("verification", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_fixes_agent_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["behavior_id"], ["behaviors.id"], name=op.f("fk_fixes_behavior_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["branch_id"], ["memory_branches.id"], name=op.f("fk_fixes_branch_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(["replay_id"], ["replays.id"], name=op.f("fk_fixes_replay_id"), ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_fixes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_fixes_agent_id"), "fixes", ["agent_id"], unique=False)
    op.create_index(op.f("ix_fixes_behavior_id"), "fixes", ["behavior_id"], unique=False)
    op.create_index(op.f("ix_fixes_branch_id"), "fixes", ["branch_id"], unique=False)
    op.create_index(op.f("ix_fixes_replay_id"), "fixes", ["replay_id"], unique=False)
    op.create_table(
        "fix_canaries",
        sa.Column("fix_id", ID, nullable=False),
        sa.Column("vote_minutes", sa.Float(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("ends_at", sa.BigInteger(), nullable=False),
        sa.Column("ended_at", sa.BigInteger(), nullable=True),
        sa.Column("tally", sa.Text(), nullable=False),
        sa.Column("looks", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["fix_id"], ["fixes.id"], name=op.f("fk_fix_canaries_fix_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("fix_id", name=op.f("pk_fix_canaries")),
    )
    op.create_table(
        "fix_moves",
        sa.Column("id", ID, nullable=False),
        sa.Column("fix_id", ID, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", TEXT, nullable=False),
        sa.Column("note", TEXT, nullable=True),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["fix_id"], ["fixes.id"], name=op.f("fk_fix_moves_fix_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_fix_moves")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_fix_moves_fix_id"), "fix_moves", ["fix_id"], unique=False)
    op.create_table(
        "fix_runs",
        sa.Column("fix_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.Column("expectation", sa.Text(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["fix_id"], ["fixes.id"], name=op.f("fk_fix_runs_fix_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_fix_runs_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("fix_id", "run_number", name=op.f("pk_fix_runs")),
    )
    op.create_index(op.f("ix_fix_runs_run_number"), "fix_runs", ["run_number"], unique=False)


def _rule_sets() -> None:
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


def _session_reports() -> None:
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


def _assistant() -> None:
    op.create_table(
        "conversations",
        sa.Column("id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=True),
        sa.Column("key_id", ID, nullable=True),
        sa.Column("agent_id", ID, nullable=True),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("auto_approve", sa.Boolean(), nullable=False),
        sa.Column("passing", sa.Boolean(), nullable=False),
        sa.Column("pins", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["agent_id"], ["agents.id"], name=op.f("fk_conversations_agent_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["key_id"], ["keys.id"], name=op.f("fk_conversations_key_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_conversations_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_conversations")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_conversations_agent_id"), "conversations", ["agent_id"], unique=False)
    op.create_index(op.f("ix_conversations_key_id"), "conversations", ["key_id"], unique=False)
    op.create_index(op.f("ix_conversations_user_id"), "conversations", ["user_id"], unique=False)
    op.create_table(
        "notes",
        sa.Column("id", ID, nullable=False),
        sa.Column("agent_id", ID, nullable=True),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("author", TEXT, nullable=False),
        sa.Column("saved_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["agents.id"], name=op.f("fk_notes_agent_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_notes")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_notes_agent_id"), "notes", ["agent_id"], unique=False)
    op.create_table(
        "conversation_exchanges",
        sa.Column("id", ID, nullable=False),
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("question", TEXT, nullable=False),
        sa.Column("quotes", sa.Text(), nullable=False),
        sa.Column("mentions", sa.Text(), nullable=False),
        sa.Column("page", sa.Text(), nullable=True),
        sa.Column("agent", TEXT, nullable=True),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("answer", TEXT, nullable=False),
        sa.Column("citations", sa.Text(), nullable=False),
        sa.Column("notice", TEXT, nullable=True),
        sa.Column("opens", TEXT, nullable=True),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=True),
        sa.Column("output_tokens", sa.BigInteger(), nullable=True),
        sa.Column("cost", sa.Float(), nullable=True),
        sa.Column("asked_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
            name=op.f("fk_conversation_exchanges_conversation_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_conversation_exchanges")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_conversation_exchanges_conversation_id"), "conversation_exchanges", ["conversation_id"], unique=False
    )
    op.create_table(
        "conversation_runs",
        sa.Column("conversation_id", ID, nullable=False),
        sa.Column("run_number", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
            name=op.f("fk_conversation_runs_conversation_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["run_number"], ["runs.number"], name=op.f("fk_conversation_runs_run_number"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("conversation_id", "run_number", name=op.f("pk_conversation_runs")),
    )
    op.create_index(op.f("ix_conversation_runs_run_number"), "conversation_runs", ["run_number"], unique=False)
    op.create_table(
        "conversation_moves",
        sa.Column("exchange_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("native", TEXT, nullable=False),
        sa.ForeignKeyConstraint(
            ["exchange_id"],
            ["conversation_exchanges.id"],
            name=op.f("fk_conversation_moves_exchange_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("exchange_id", "number", name=op.f("pk_conversation_moves")),
    )
    op.create_table(
        "conversation_steps",
        sa.Column("id", ID, nullable=False),
        sa.Column("exchange_id", ID, nullable=False),
        sa.Column("move", sa.Integer(), nullable=False),
        sa.Column("call_id", TEXT, nullable=False),
        sa.Column("tool", TEXT, nullable=False),
        sa.Column("arguments", TEXT, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("remark", TEXT, nullable=True),
        sa.Column("result", TEXT, nullable=True),
        sa.Column("url", TEXT, nullable=True),
        sa.Column("sources", sa.Text(), nullable=False),
        sa.Column("proposal", sa.Text(), nullable=True),
        sa.Column("approved_by", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["exchange_id"],
            ["conversation_exchanges.id"],
            name=op.f("fk_conversation_steps_exchange_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_conversation_steps")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_conversation_steps_exchange_id"), "conversation_steps", ["exchange_id"], unique=False)
