"""The shape of a diagnostic report. `Report.model_validate(report.to_dict())` gives the same report back."""

from enum import StrEnum
from typing import Any

from pydantic import ConfigDict, Field, computed_field

from misstep.runs.model import Field as StepField
from misstep.wire.shapes import Moment, Shape
from misstep.wire.vocabulary import Engine

RELIABLE_ABOVE = 0.75  # confidence; at or below it a finding is a lead for a person to look at


class Pattern(StrEnum):
    INSTRUCTION_DRIFT = "instruction_drift"
    HALLUCINATION_BURST = "hallucination_burst"
    TOOL_MISUSE = "tool_misuse"
    GOAL_HIJACKING = "goal_hijacking"
    VERBOSITY_SPIKE = "verbosity_spike"
    REFUSAL_LOOP = "refusal_loop"


class Severity(StrEnum):
    """Least first."""

    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CRITICAL = "critical"


class Band(StrEnum):
    GREEN = "green"
    YELLOW = "yellow"
    ORANGE = "orange"
    RED = "red"


class Intervention(StrEnum):
    """Least effort first."""

    PROMPT_CORRECTION = "prompt_correction"
    TOOL_CONFIG = "tool_config"
    MONITORING = "monitoring"
    PIPELINE_CHANGE = "pipeline_change"
    MODEL_SWAP = "model_swap"


class Assessed(StrEnum):
    """How far a pattern was looked for."""

    BY_CODE = "by_code"
    BY_MODEL = "by_model"  # and by code
    IN_PART = "in_part"
    NOT_ASSESSED = "not_assessed"


class _Part(Shape):
    model_config = ConfigDict(frozen=True)


class Citation(_Part):
    """A verified quote: in run `run_id`, the step's `field` holds `quote` from `start` to `end`."""

    quote: str
    run_id: str
    step_id: str
    field: StepField
    start: int
    end: int
    message_index: int | None = None
    file: str | None = Field(None, description="The coding agent's log that holds the quote.")
    line: int | None = None
    turn: int = Field(description="How many times the person had spoken by then, from 1.")
    at: Moment | None = Field(None, description="When the step began, else its run; null if neither is recorded.")


class Finding(_Part):
    """One fault, however often it came up."""

    id: str = Field(description="Stays the same when the session grows or is diagnosed again.")
    pattern: Pattern
    kind: str = Field(description="The mechanism within the pattern, such as `invented_argument`.")
    title: str
    severity: Severity
    confidence: float = Field(ge=0, le=1)
    occurrences: int = 1
    engine: Engine
    judge: str | None = Field(None, description="The judge whose verdict it rests on, if any.")
    evidence: tuple[str, ...] = Field(description="What happened and when, for the first few occurrences.")
    quotes: tuple[Citation, ...] = Field(description="The words behind `evidence`, the offending ones first.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reliable(self) -> bool:
        return self.confidence > RELIABLE_ABOVE


class Recommendation(_Part):
    finding_id: str
    action: str
    rationale: str
    intervention_type: Intervention


class Assessment(_Part):
    pattern: Pattern
    assessed: Assessed
    note: str = Field(description="What was looked for, or what was not and why.")


class Report(_Part):
    health_score: int = Field(ge=0, le=100)
    band: Band
    summary: str
    findings: tuple[Finding, ...] = Field(description="The costliest first.")
    recommendations: tuple[Recommendation, ...] = Field(description="By finding, the least effort first.")
    assessments: tuple[Assessment, ...] = Field(description="One for each of the six patterns.")
    model: str | None = Field(None, description="The model that read the conversation, if one did.")
    dropped_findings: int = Field(0, description="The model's findings whose quotes are not in the conversation.")

    def recommendations_for(self, finding: Finding) -> list[Recommendation]:
        return [one for one in self.recommendations if one.finding_id == finding.id]

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")
