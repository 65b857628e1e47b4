"""The fault that a fix is for, and the judge version whose word counts on it."""

from misstep.judging.judges.verdict import Fault, FaultPart
from misstep.monitor.behaviors.signatures import Signature
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Engine


class Target(Shape):
    judge_id: int
    judge: str
    judge_version: int
    engine: Engine
    kind: str
    tool: str
    detail: str

    @property
    def signature(self) -> Signature:
        return Signature(self.kind, self.tool, self.detail)

    def matches(self, fault: Fault | None) -> bool:
        """A model's failures have no structure, so every one of that judge's matches."""
        return self.engine is Engine.MODEL or self.part_of(fault) is not None

    def part_of(self, fault: Fault | None) -> int | None:
        """Which part of the fault is this one, if any is."""
        signatures = [signature_of(part) for part in (fault.parts if fault else [None])]
        return signatures.index(self.signature) if self.signature in signatures else None


def signature_of(fault: FaultPart | None) -> Signature:
    return Signature(fault.kind or "", fault.tool or "", fault.detail or "").specific if fault else Signature()
