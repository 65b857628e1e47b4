"""Where suites and test runs are kept. A case belongs to a span of versions, so a new version copies nothing."""

from typing import Any

import sqlalchemy as sa

from misstep.accounts.agents import agents
from misstep.infra.llm.usage import Usage
from misstep.infra.store.columns import Json, Text, Time, Word, belongs_to, metadata, serial
from misstep.repair.replay.tables import replays
from misstep.repair.suites.outlines import CaseLabel, CaseOutline, PinnedJudge, Progress, Reach
from misstep.repair.testing.cases import Case
from misstep.repair.testing.results import Status
from misstep.runs.tables import runs
from misstep.wire.replay import Expectation
from misstep.wire.runs import ToolRecord

suites = sa.Table(
    "suites",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id),
    sa.Column("name", Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.UniqueConstraint("agent_id", "name"),
    sqlite_autoincrement=True,
)

suite_versions = sa.Table(
    "suite_versions",
    metadata,
    belongs_to("suite_id", suites.c.id, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("name", Text, nullable=False),
    sa.Column("description", Text),
    sa.Column("note", Text, nullable=False),  # what changed
    sa.Column("author", Text, nullable=False),
    sa.Column("saved_at", Time, nullable=False),
)

suite_cases = sa.Table(
    "suite_cases",
    metadata,
    serial(),
    belongs_to("suite_id", suites.c.id, index=True),
    belongs_to("run_number", runs.c.number, nullable=True, index=True),
    sa.Column("fix_id", sa.BigInteger, index=True),
    sa.Column("place", sa.Integer, nullable=False),  # an edited case is a new row, in the old one's place
    sa.Column("expectation", Word(Expectation)),  # of a case that was saved from a run
    sa.Column("outline", Json(CaseOutline), nullable=False),
    sa.Column("judge_id", sa.BigInteger),
    sa.Column("judge_version", sa.Integer),
    sa.Column("content", Json(Case), nullable=False),
    sa.Column("added_in", sa.Integer, nullable=False),
    sa.Column("removed_in", sa.Integer),  # the first version without it
    sqlite_autoincrement=True,
)

suite_replays = sa.Table(
    "suite_replays",
    metadata,
    belongs_to("replay_id", replays.c.id, primary_key=True),
    belongs_to("suite_id", suites.c.id, index=True),
    sa.Column("version", sa.Integer, nullable=False),
)

test_targets = sa.Table(
    "test_targets",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id),
    sa.Column("name", Text, nullable=False),
    sa.Column("kind", Text, nullable=False),
    sa.Column("url", Text, nullable=False),
    sa.Column("secret", Text),  # an endpoint's API key, or what signs a webhook's deliveries
    sa.Column("model", Text),
    sa.Column("system_prompt", Text),
    sa.Column("tools", Json(list[ToolRecord])),
    sa.Column("settings", Json(dict[str, Any]), nullable=False),
    sa.UniqueConstraint("agent_id", "name"),
    sqlite_autoincrement=True,
)

test_runs = sa.Table(
    "test_runs",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id, index=True),
    belongs_to("suite_id", suites.c.id, index=True),
    sa.Column("suite_version", sa.Integer),  # NULL: `misstep test` ran it, from the user's files
    sa.Column("label", Text),
    sa.Column("agent_version", Text),
    sa.Column("target", Text),  # its name
    sa.Column("target_id", sa.BigInteger),  # NULL: the replay webhook. No reference, as results outlive a target
    sa.Column("repeats", sa.Integer, nullable=False),
    sa.Column("turn_seconds", sa.Float),
    sa.Column("judges", Json(list[PinnedJudge]), nullable=False),
    sa.Column("rule_pins", Json(dict[str, int]), nullable=False),  # versions, by the fingerprint of a system prompt
    sa.Column("model", Text),
    sa.Column("status", Word(Progress), nullable=False),
    sa.Column("note", Text),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("attempts_done", sa.Integer, nullable=False),
    sa.Column("counts", Json(dict[Status, int]), nullable=False),  # of cases, once it has ended
    sa.Column("reach", Json(dict[str, Reach]), nullable=False),  # by rule id, once it has ended
    sa.Column("usage", Json(Usage), nullable=False),
    sa.Column("started_by", Text, nullable=False),
    sa.Column("started_at", Time, nullable=False),
    sa.Column("finished_at", Time),
    sqlite_autoincrement=True,
)

test_attempts = sa.Table(
    "test_attempts",
    metadata,
    serial(),
    belongs_to("test_run_id", test_runs.c.id, index=True),
    belongs_to("case_id", suite_cases.c.id, nullable=True, index=True),
    sa.Column("place", sa.Integer, nullable=False),  # of its case in the test run, from 1
    sa.Column("label", Json(CaseLabel), nullable=False),
    sa.Column("result", Json(dict[str, Any])),  # an `AttemptResult` without its run; NULL until it is graded
    sa.Column("rule_version", sa.Integer),
    belongs_to("run_number", runs.c.number, nullable=True, index=True),  # the conversation, which the result quotes
    sqlite_autoincrement=True,
)
