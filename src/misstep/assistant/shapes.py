"""What a conversation with the assistant is made of."""

import hashlib
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from misstep.wire.shapes import Name, Request, Shape

MOST_PINS = 20
Question = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000)]
Excerpt = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=5_000)]


class Mode(StrEnum):
    DEEP_RESEARCH = "deep_research"
    FAST = "fast"


class Topic(StrEnum):
    """Tools are offered by topic, since all of them at once would cost more than most questions."""

    RUNS = "runs"
    BEHAVIORS = "behaviors"
    INCIDENTS = "incidents"
    JUDGES = "judges"
    FIXES = "fixes"
    TESTS = "tests"
    RULES = "rules"
    AUTOMATIONS = "automations"
    MEMORY = "memory"
    NOTES = "notes"


class ThingKind(StrEnum):
    RUN = "run"
    STEP = "step"
    SESSION = "session"
    JUDGE = "judge"
    BEHAVIOR = "behavior"
    INCIDENT = "incident"
    FIX = "fix"
    AUTOMATION = "automation"
    VIEW = "view"
    SUITE = "suite"
    TEST_RUN = "test_run"
    ENTRY = "entry"
    NOTE = "note"


class Mention(Request):
    kind: ThingKind
    id: str = Field(min_length=1, max_length=2_000, description="A step's is `RUN_ID/STEP_ID`.")
    agent: Name | None = Field(default=None, description="Tells two agents' sessions apart.")


class Pin(Mention):
    label: str
    url: str


class Chart(Request):
    title: str = Field(max_length=200)
    points: list[Annotated[str, StringConstraints(max_length=300)]] = Field(max_length=100)


class Snapshot(Request):
    """The page that the asker is looking at. Its entity, focused step, filters and window are read from `path`."""

    path: str = Field(max_length=20_000, description="From the app's root, with its query.")
    title: str | None = Field(default=None, max_length=300)
    charts: list[Chart] = Field(default=[], max_length=12, description="Those that are visible.")
    unsaved: dict[Name, Annotated[str, StringConstraints(max_length=50_000)]] = Field(
        default={}, max_length=30, description="Fields of an editor as they stand, such as a rubric."
    )


class Citation(Shape):
    kind: str = Field(description="`run`, `step`, `runs` for a filtered slice, `behavior`, `incident`, and so on.")
    id: str = Field(description="A slice's is its query.")
    url: str = Field(description="From the app's root.")
    label: str
    verified: bool = Field(description="A tool returned it, and any words that the label quotes.")


class ExchangeStatus(StrEnum):
    ANSWERING = "answering"
    WAITING = "waiting"  # for the asker to approve or deny a write
    ANSWERED = "answered"
    STOPPED = "stopped"
    FAILED = "failed"


class StepStatus(StrEnum):
    PLANNED = "planned"
    WAITING = "waiting"
    APPROVED = "approved"
    RUNNING = "running"  # a write that has begun
    DONE = "done"
    FAILED = "failed"
    DENIED = "denied"


class Change(Shape):
    field: str
    before: str | None = Field(description="Null where there was nothing.")
    after: str | None


class Proposal(Shape):
    """Exactly what a write will do."""

    does: str
    subject: str | None = Field(description="The name of the thing that it acts on.")
    url: str | None
    changes: list[Change]
    irreversible: bool

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class Step(Shape):
    id: int
    tool: str
    title: str
    arguments: Any
    status: StepStatus
    remark: str | None = Field(description="What the model said before it.")
    problem: str | None
    url: str | None = Field(description="The page of what it read or changed.")
    proposal: Proposal | None
    digest: str | None = Field(description="Of the proposal. An approval has to give it.")
    approved_by: str | None


class Exchange(Shape):
    """A question and its answer."""

    id: int
    conversation_id: int
    revision: int = Field(description="Rises whenever anything here changes.")
    question: str
    quotes: list[str]
    mentions: list[Pin]
    mode: Mode
    status: ExchangeStatus
    answer: str = Field(description="Markdown, which grows while the status is `answering`.")
    citations: list[Citation]
    steps: list[Step]
    notice: str | None = Field(description="Why it failed or stopped short, or that no model was used.")
    opens: str | None = Field(description="A page with a draft that the assistant made, for the asker to review.")
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    asked_at: datetime


class Conversation(Shape):
    id: int
    agent: str | None = Field(description="The one that it began on.")
    title: str
    mode: Mode
    auto_approve: bool
    pins: list[Pin]
    updated_at: datetime


class ConversationDetail(Conversation):
    exchanges: list[Exchange]
