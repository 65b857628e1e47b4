"""What is seen of a fault: first a sign, and once its quotes are verified, a sighting."""

from dataclasses import dataclass, field

from pydantic import Field

from misstep.infra.llm.usage import Usage
from misstep.judging.diagnostics.report import Citation, Severity
from misstep.judging.evidence.quotes import Quote
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Engine


@dataclass(frozen=True, kw_only=True)
class Sign:
    kind: str  # a table of `wording/kinds.toml`, which gives its pattern, severity and words
    confidence: float
    quotes: tuple[Quote, ...]  # the offending text, then what shows it to be wrong
    facts: dict[str, str] = field(default_factory=dict)  # what the wording's slots are filled with
    severity: Severity | None = None  # where it is not the kind's own


@dataclass(frozen=True, kw_only=True)
class Sighting:
    kind: str
    confidence: float
    citations: tuple[Citation, ...]  # at least one
    facts: dict[str, str] = field(default_factory=dict)
    engine: Engine = Engine.CHECK
    judge: str | None = None
    severity: Severity | None = None  # where it is not the kind's own


class ModelReading(Shape):
    """What a model saw in a session. It can be stored as JSON, so that a report is rebuilt without asking again."""

    model: str
    run_ids: tuple[str, ...] = Field(description="The runs that it was given.")
    sightings: tuple[Sighting, ...] = ()
    dropped: int = Field(0, description="Findings whose offending quote is not in the session.")
    left_out: str | None = Field(None, description="What was too long to show it, in words.")
    failure: str | None = Field(None, description="Why it did not finish.")
    usage: Usage = Usage()
