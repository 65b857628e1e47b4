"""Where judges and verdicts are kept. Other features may join these tables; only this package writes them."""

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.store.columns import Json, Text, Time, Word, belongs_to, metadata, serial
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.grading.managed import JudgeSpec
from misstep.judging.judges.verdict import Fault
from misstep.runs.tables import runs
from misstep.wire.vocabulary import Engine, Outcome, Result, Traffic

judges = sa.Table(
    "judges",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id),
    sa.Column("name", Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.UniqueConstraint("agent_id", "name"),
    sqlite_autoincrement=True,
)

judge_versions = sa.Table(
    "judge_versions",
    metadata,
    belongs_to("judge_id", judges.c.id, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("spec", Json(JudgeSpec), nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("saved_at", Time, nullable=False),
)

# Append-only. There is one verdict for a run revision, judge version and engine, after any errors on the way to it.
verdicts = sa.Table(
    "verdicts",
    metadata,
    serial(),
    belongs_to("run_number", runs.c.number),
    belongs_to("judge_id", judges.c.id),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("judge_version", sa.Integer, nullable=False),
    sa.Column("engine", Word(Engine), nullable=False),
    sa.Column("result", Word(Result), nullable=False),
    sa.Column("chance", sa.Float, nullable=False),  # with which the run was picked; a backfill raises it to 1
    sa.Column("reason", Text, nullable=False),
    sa.Column("confidence", sa.Float),
    sa.Column("evidence", Json(tuple[Evidence, ...])),
    sa.Column("fault", Json(Fault)),
    sa.Column("category", Text),
    sa.Column("score", sa.Float),
    sa.Column("model", Text),
    sa.Column("input_tokens", sa.BigInteger),
    sa.Column("output_tokens", sa.BigInteger),
    sa.Column("cost", sa.Float),
    sa.Column("created_at", Time, nullable=False),
    sa.Index("ix_verdicts_run", "run_number", "judge_id", "revision", "judge_version", "engine", "result"),
    sqlite_autoincrement=True,
)

# The verdict that stands for each run and judge. It repeats what counts need of the run, so they read one index.
current_verdicts = sa.Table(
    "current_verdicts",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    belongs_to("judge_id", judges.c.id, primary_key=True),
    sa.Column("verdict_id", sa.BigInteger, nullable=False),
    sa.Column("judge_version", sa.Integer, nullable=False),
    sa.Column("result", Word(Result), nullable=False),
    sa.Column("check_result", Word(Result)),
    sa.Column("model_result", Word(Result)),
    sa.Column("model_chance", sa.Float),
    sa.Column("traffic", Word(Traffic), nullable=False),
    sa.Column("day", sa.Integer, nullable=False),
    sa.Column("started_at", Time, nullable=False),
    sa.Index(
        "ix_current_verdicts_counts",
        "judge_id",
        "traffic",
        "result",
        "day",
        "started_at",
        "judge_version",
        "check_result",
    ),
    sa.Index(
        "ix_current_verdicts_by_model",
        "judge_id",
        "started_at",
        sqlite_where=sa.text("model_result IS NOT NULL"),
        postgresql_where=sa.text("model_result IS NOT NULL"),
    ),
    sqlite_with_rowid=False,
)

# A row for each run that has a current verdict. `result` is the one of them that takes precedence.
graded_runs = sa.Table(
    "graded_runs",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    sa.Column("agent_id", sa.BigInteger, nullable=False),
    sa.Column("traffic", Word(Traffic), nullable=False),
    sa.Column("started_at", Time, nullable=False),
    sa.Column("result", Word(Result), nullable=False),
    sa.Column("by_check", sa.Boolean, nullable=False),
    sa.Column("by_model", sa.Boolean, nullable=False),
    sa.Column("outcome", Word(Outcome)),
    sa.Index("ix_graded_runs_counts", "agent_id", "traffic", "result", "outcome", "by_check", "by_model", "started_at"),
    sa.Index(
        "ix_graded_runs_window",
        "agent_id",
        "traffic",
        "started_at",
        "result",  # or SQLite would read the table to test the index's own condition
        sqlite_where=sa.text("result != 'error'"),
        postgresql_where=sa.text("result != 'error'"),
    ),
)

# Runs that a model was to grade when the spend cap had been reached.
over_budget = sa.Table(
    "over_budget",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    belongs_to("judge_id", judges.c.id, primary_key=True),
    sa.Column("skipped_at", Time, nullable=False),
)

backfills = sa.Table(
    "backfills",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id),
    belongs_to("judge_id", judges.c.id, nullable=True),  # NULL: every enabled judge
    sa.Column("total", sa.Integer, nullable=False),
    sa.Column("graded", sa.Integer, nullable=False),
    sa.Column("over_budget", sa.Integer, nullable=False),
    sa.Column("cancelled_at", Time),
    sa.Column("started_by", Text, nullable=False),
    sa.Column("started_at", Time, nullable=False),
    sqlite_autoincrement=True,
)

labels = sa.Table(
    "labels",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    belongs_to("judge_id", judges.c.id, primary_key=True, index=True),
    sa.Column("result", Word(Result), nullable=False),  # pass or fail
    sa.Column("drawn", sa.Boolean, nullable=False),  # the review queue picked the run at random
    sa.Column("note", Text),
    sa.Column("author", Text, nullable=False),
    sa.Column("labelled_at", Time, nullable=False),
)
