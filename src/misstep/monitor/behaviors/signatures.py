"""What makes two failures the same, and which of a run's fail verdicts are separate faults."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from misstep.judging.evidence.quotes import Evidence
from misstep.judging.judges.verdict import FaultPart
from misstep.wire.vocabulary import Engine

THEME = "theme"  # the kind of a model's failure that has been grouped by its summary


class Signature(NamedTuple):
    """The structure of a fault under one judge. As a pattern, an empty part matches anything."""

    kind: str = ""
    tool: str = ""
    detail: str = ""

    @property
    def specific(self) -> "Signature":
        """The same habit with the same tool, whatever the error was. With no tool, the detail tells habits apart."""
        return Signature(self.kind, self.tool) if self.tool else self

    @property
    def general(self) -> "Signature":
        return Signature(self.kind)

    @property
    def lineage(self) -> tuple["Signature", ...]:
        """The patterns that match it, the most specific first."""
        return tuple(dict.fromkeys((self, self.specific, self.general, ANYTHING)))

    def home(self, known: Container["Signature"]) -> "Signature | None":
        return next((pattern for pattern in self.lineage if pattern in known), None)


ANYTHING = Signature()


@dataclass(frozen=True, kw_only=True)
class Failure:
    """One judge's fail verdict on a run."""

    judge_id: int
    engine: Engine
    fault: FaultPart
    evidence: tuple[Evidence, ...]

    @property
    def signature(self) -> Signature:
        return Signature(self.fault.kind or "", self.fault.tool or "", self.fault.detail or "")


def separate_faults(failures: Iterable[Failure]) -> list[Failure]:
    """Of the verdicts that describe one fault, keep the one that says most about its cause."""
    kept: list[Failure] = []
    for failure in sorted(failures, key=_precedence):
        if not any(_same_fault(failure, other) for other in kept):
            kept.append(failure)
    return kept


def _precedence(failure: Failure) -> tuple[bool, bool, bool, bool, int]:
    """It rests on nothing that varies from run to run, or one fault would be split between two judges."""
    signature = failure.signature
    told_someone = bool(failure.evidence) and failure.evidence[0].field == "output"
    return not signature.kind, not signature.tool, not signature.detail, not told_someone, failure.judge_id


def _same_fault(one: Failure, other: Failure) -> bool:
    if one.fault.rule or other.fault.rule:  # a rule's behavior holds every run that breaks it
        return False
    if one.fault.tool and other.fault.tool:
        return one.fault.tool == other.fault.tool
    if not (one.evidence and other.evidence):
        return False
    first, second = one.evidence[0], other.evidence[0]
    if (first.step_id, first.field) != (second.step_id, second.field):
        return False
    # Every check looks for an account that the record belies. A model's judge may be about anything, such as tone.
    by_checks = one.engine is other.engine is Engine.CHECK
    return by_checks or (first.start < second.end and second.start < first.end)
