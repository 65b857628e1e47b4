"""Where fixes are kept. No row quotes a run: evidence is read from the verdicts, which are deleted with it."""

from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import agents
from misstep.infra.store.columns import Id, Json, Text, Time, Word, belongs_to, metadata, serial
from misstep.memory.tables import branches
from misstep.monitor.behaviors.tables import behaviors
from misstep.repair.fixes.draft import FixDraft, Lever
from misstep.repair.fixes.prediction import Measured, Prediction
from misstep.repair.fixes.sequential import Tally
from misstep.repair.fixes.states import FixStatus
from misstep.repair.fixes.target import Target
from misstep.repair.replay.tables import replays
from misstep.runs.tables import runs
from misstep.wire.replay import Expectation
from misstep.wire.shapes import Shape


class Policy(StrEnum):
    REVIEW = "review"
    AUTO_AFTER_REPLAY = "auto_after_replay"
    AUTO_AFTER_CANARY = "auto_after_canary"


class Verification(Shape):
    """What the verify sweep last found."""

    checked_at: datetime
    reason: str
    before: Measured | None = None
    after: Measured | None = None


class Look(Shape):
    """A canary's tally at one time."""

    at: datetime = Field(description="Sessions that were assigned up to then are counted.")
    tally: Tally


def _may_refer(name: str, column: sa.Column[int]) -> sa.Column[int]:
    return sa.Column(name, Id, sa.ForeignKey(column, ondelete="SET NULL"), index=True)


fixes = sa.Table(
    "fixes",
    metadata,
    serial(),
    belongs_to("agent_id", agents.c.id, index=True),
    _may_refer("behavior_id", behaviors.c.id),
    _may_refer("branch_id", branches.c.id),
    _may_refer("replay_id", replays.c.id),  # the latest test of the present draft
    sa.Column("title", Text, nullable=False),
    sa.Column("target", Json(Target), nullable=False),
    sa.Column("lever", Word(Lever), nullable=False),
    sa.Column("reasons", Json(list[str]), nullable=False),
    sa.Column("draft", Json(FixDraft), nullable=False),
    sa.Column("prediction", Json(Prediction), nullable=False),
    sa.Column("status", Word(FixStatus), nullable=False),
    sa.Column("created_by", Text, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("moved_at", Time, nullable=False),
    sa.Column("shipped_at", Time),
    sa.Column("agent_version", Text),  # the one that carries a handoff
    sa.Column("live_since", Time),  # its merge, that version's first run, its deployment, or a coding agent's handoff
    sa.Column("verification", Json(Verification)),
    sqlite_autoincrement=True,
)

# The runs of the prediction.
fix_runs = sa.Table(
    "fix_runs",
    metadata,
    belongs_to("fix_id", fixes.c.id, primary_key=True),
    belongs_to("run_number", runs.c.number, primary_key=True, index=True),
    sa.Column("expectation", Word(Expectation), nullable=False),
    sa.Column("place", sa.Integer, nullable=False),
)

fix_moves = sa.Table(
    "fix_moves",
    metadata,
    serial(),
    belongs_to("fix_id", fixes.c.id, index=True),
    sa.Column("status", Word(FixStatus), nullable=False),  # after the move
    sa.Column("reason", Text, nullable=False),
    sa.Column("note", Text),
    sa.Column("author", Text, nullable=False),
    sa.Column("at", Time, nullable=False),
    sqlite_autoincrement=True,
)

# The latest canary of a fix's present draft.
canaries = sa.Table(
    "fix_canaries",
    metadata,
    belongs_to("fix_id", fixes.c.id, primary_key=True),
    sa.Column("vote_minutes", sa.Float, nullable=False),
    sa.Column("started_at", Time, nullable=False),
    sa.Column("ends_at", Time, nullable=False),
    sa.Column("ended_at", Time),
    sa.Column("tally", Json(Tally), nullable=False),
    sa.Column("looks", Json(list[Look]), nullable=False),
)

repair_policies = sa.Table(
    "repair_policies",
    metadata,
    belongs_to("agent_id", agents.c.id, primary_key=True),
    sa.Column("policy", Word(Policy), nullable=False),
)
