"""Where behaviors are kept. Other features may join these tables; only this package writes them."""

from enum import StrEnum

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.store.columns import Id, Text, Time, Word, belongs_to, metadata, serial
from misstep.judging.grading.tables import judges
from misstep.runs.tables import runs
from misstep.wire.vocabulary import Engine


class BehaviorStatus(StrEnum):
    NOVEL = "novel"  # discovered, and nobody has reviewed it
    REVIEWED = "reviewed"
    DISMISSED = "dismissed"  # it still takes in its runs, so that they are not discovered again
    MERGED = "merged"  # its runs are now those of `merged_into`


class Origin(StrEnum):
    DISCOVERED = "discovered"
    FLAGGED = "flagged"


class CountsAs(StrEnum):
    FAILURE = "failure"
    WATCH = "watch"  # worth counting, but it fails no run


ACTIVE = (BehaviorStatus.NOVEL, BehaviorStatus.REVIEWED)

behaviors = sa.Table(
    "behaviors",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id, index=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("description", Text),
    sa.Column("origin", Word(Origin), nullable=False),
    sa.Column("counts_as", Word(CountsAs), nullable=False),
    sa.Column("status", Word(BehaviorStatus), nullable=False),
    sa.Column("watched", sa.Boolean, nullable=False),
    sa.Column("general", sa.Boolean, nullable=False),  # it holds what no more specific behavior does
    sa.Column("merged_into", sa.BigInteger),
    sa.Column("judge_id", Id, sa.ForeignKey(judges.c.id, ondelete="SET NULL")),  # the one made to look for a flag
    sa.Column("created_at", Time, nullable=False),
    sa.Column("reviewed_by", Text),
    sa.Column("reviewed_at", Time),
    sqlite_autoincrement=True,
)

# The live runs of each behavior. The judge, its version, the engine and the verdict are NULL for a run added by hand.
behavior_runs = sa.Table(
    "behavior_runs",
    metadata,
    belongs_to("behavior_id", behaviors.c.id, primary_key=True),
    belongs_to("run_number", runs.c.number, primary_key=True, index=True),
    sa.Column("judge_id", sa.BigInteger),
    sa.Column("judge_version", sa.Integer),
    sa.Column("engine", Word(Engine)),
    sa.Column("verdict_id", sa.BigInteger),
    sa.Column("part", sa.Integer),  # of that verdict's fault
    sa.Column("started_at", Time, nullable=False),
    sa.Column("session", Text, nullable=False),  # the session's id, else the run's
    sa.Index("ix_behavior_runs_window", "behavior_id", "started_at", "run_number", "session"),
    sqlite_with_rowid=False,
)

# What people decided about single runs. It outranks every verdict.
behavior_choices = sa.Table(
    "behavior_choices",
    metadata,
    belongs_to("behavior_id", behaviors.c.id, primary_key=True),
    belongs_to("run_number", runs.c.number, primary_key=True, index=True),
    sa.Column("belongs", sa.Boolean, nullable=False),
)

# Which behavior a failure goes to. An empty kind, tool or detail matches any, and the most specific pattern wins.
behavior_patterns = sa.Table(
    "behavior_patterns",
    metadata,
    belongs_to("judge_id", judges.c.id, primary_key=True),
    sa.Column("kind", Text, primary_key=True),
    sa.Column("tool", Text, primary_key=True),
    sa.Column("detail", Text, primary_key=True),
    belongs_to("behavior_id", behaviors.c.id, index=True),
    sa.Column("wording", Text, nullable=False),  # what models' summaries are compared with; renaming leaves it
)

# One row for each separate fault of a live run, whether or not it has a behavior yet.
failures = sa.Table(
    "failures",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    belongs_to("judge_id", judges.c.id, primary_key=True),
    sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),  # of the verdict's fault
    sa.Column("verdict_id", sa.BigInteger, nullable=False),
    sa.Column("judge_version", sa.Integer, nullable=False),
    sa.Column("engine", Word(Engine), nullable=False),
    sa.Column("kind", Text, nullable=False),
    sa.Column("tool", Text, nullable=False),
    sa.Column("detail", Text, nullable=False),
    sa.Column("summary", Text, nullable=False),
    sa.Column("session", Text, nullable=False),
    sa.Column("excused", sa.Boolean, nullable=False),  # a person labelled the run a pass
    sa.Index("ix_failures_judge", "judge_id", "run_number"),
    sqlite_with_rowid=False,
)
