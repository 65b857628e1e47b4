"""Where rules are kept. Other features may join these tables; only this package writes them."""

from enum import StrEnum

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.store.columns import Id, Json, Text, Time, Word, belongs_to, metadata
from misstep.judging.grading.tables import judges
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.rule import Rule
from misstep.judging.rulesets.edits import Edits
from misstep.runs.tables import runs


class Source(StrEnum):
    """What made a version."""

    RUNS = "runs"  # a system prompt
    GIVEN = "given"  # instructions that a person pasted or uploaded
    EDIT = "edit"


class Follow(StrEnum):
    """Which later versions the judge takes up unasked."""

    NOTHING = "nothing"
    EDITS = "edits"  # those that people save on top of the version that it enforces
    EVERYTHING = "everything"  # also changed instructions, which nobody has reviewed


# Append-only, and deleted only with the agent, so that a past report can always name its rules.
rule_sets = sa.Table(
    "rule_sets",
    metadata,
    belongs_to("agent_id", agents.c.id, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("based_on", sa.Integer),
    sa.Column("fingerprint", Text, nullable=False),
    sa.Column("source", Word(Source), nullable=False),
    sa.Column("note", Text, nullable=False),
    sa.Column("author", Text, nullable=False),
    sa.Column("saved_at", Time, nullable=False),
    sa.Column("instructions", Text, nullable=False),
    sa.Column("rules", Json(list[Rule]), nullable=False),
    sa.Column("edits", Json(Edits), nullable=False),  # all that the agent had by then, whichever prompt they touch
)

# Each of an agent's different instructions, with the latest version made from them.
rule_prompts = sa.Table(
    "rule_prompts",
    metadata,
    belongs_to("agent_id", agents.c.id, primary_key=True),
    sa.Column("fingerprint", Text, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("rule_ids", Json(frozenset[str]), nullable=False),
    sa.Column("shared", sa.Boolean, nullable=False),  # only what prompts that differ on every run have in common
    sa.Column("sessions", sa.Integer),  # among the latest live runs; NULL if no live run ever had it
    sa.Column("made_at", Time, nullable=False),
)

rule_books = sa.Table(
    "rule_books",
    metadata,
    belongs_to("agent_id", agents.c.id, primary_key=True),
    sa.Column("version", sa.Integer),  # the current one
    sa.Column("given", sa.Boolean, nullable=False),  # a person's instructions stand, whatever the runs' prompts say
    sa.Column("noticed", Text),  # a digest of the runs whose prompts were last looked at
    sa.Column("judge_id", Id, sa.ForeignKey(judges.c.id, ondelete="SET NULL")),
    sa.Column("enforced_version", sa.Integer),
    sa.Column("follow", Word(Follow), nullable=False),
)

# The latest saved check of a run, or of the session that ends in it.
rule_checks = sa.Table(
    "rule_checks",
    metadata,
    belongs_to("run_number", runs.c.number, primary_key=True),
    sa.Column("whole_session", sa.Boolean, primary_key=True),
    sa.Column("runs_digest", Text, nullable=False),  # of all the runs that were checked, with their revisions
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("report", Json(), nullable=False),
    sa.Column("evaluation", Json(Verdict)),
    sa.Column("model", Text),
    sa.Column("cost", sa.Float),
    sa.Column("checked_by", Text, nullable=False),
    sa.Column("checked_at", Time, nullable=False),
)
