"""What is seen of a fault: first a sign, and once its quotes are verified, a sighting."""

from dataclasses import dataclass, field

from misstep.judging.diagnostics.report import Citation, Severity
from misstep.judging.evidence.quotes import Quote
from misstep.wire.vocabulary import Engine


@dataclass(frozen=True, kw_only=True)
class Sign:
    kind: str  # a table of `wording/kinds.toml`, which gives its pattern, severity and words
    confidence: float
    quotes: tuple[Quote, ...]  # the offending text, then what shows it to be wrong
    facts: dict[str, str] = field(default_factory=dict)  # what the wording's slots are filled with


@dataclass(frozen=True, kw_only=True)
class Sighting:
    kind: str
    confidence: float
    citations: tuple[Citation, ...]  # at least one
    facts: dict[str, str] = field(default_factory=dict)
    engine: Engine = Engine.CHECK
    judge: str | None = None
    severity: Severity | None = None  # where it is not the kind's own
