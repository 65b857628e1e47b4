"""What a judge said about a run, and which of several verdicts stands."""

from collections.abc import Iterable
from dataclasses import dataclass

from misstep.judging.evidence.quotes import Evidence
from misstep.wire.vocabulary import Engine, Result

# A model never erases a check's fail: model judges are weakest at exactly the false successes that checks prove.
_PRECEDENCE = (Result.FAIL, Result.PASS, Result.UNCERTAIN, Result.ERROR)


@dataclass(frozen=True, kw_only=True)
class FaultPart:
    """One thing that went wrong, free of one run's values, so that runs which fail the same way can be grouped."""

    summary: str  # as a person would name the habit: "Says the refund went through after issue_refund failed"
    kind: str | None = None  # a check's word for the mechanism, such as "claimed_success"
    tool: str | None = None
    detail: str | None = None  # the error with its ids and numbers masked, or the sort of value at fault
    rule: str | None = None  # the whole of the agent's own rule, where breaking it is the fault
    proof: int = 0  # which of the verdict's quotes is the offending text


@dataclass(frozen=True, kw_only=True)
class Fault(FaultPart):
    """What a verdict is mainly about. A run that breaks several rules has a part for each."""

    others: tuple[FaultPart, ...] = ()

    @property
    def parts(self) -> tuple[FaultPart, ...]:
        return self, *self.others

    def told(self, part: int, reason: str, evidence: tuple[Evidence, ...]) -> tuple[str, tuple[Evidence, ...]]:
        """What a verdict's reason and evidence say of one part alone."""
        if not self.others:
            return reason, evidence
        own = self.parts[part]
        return f"It breaks the rule: {own.rule}" if part else reason, evidence[own.proof : own.proof + 1]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    judge: str
    result: Result
    engine: Engine
    reason: str
    confidence: float | None = None
    evidence: tuple[Evidence, ...] = ()  # a fail has at least one; the first is the offending text
    fault: Fault | None = None  # fails only
    category: str | None = None
    score: float | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None  # US dollars; None where the price is unknown


def standing(result: Result, engine: Engine) -> tuple[int, bool]:
    """Sort key among one judge's verdicts on a run: the least stands. On a tie the model, which read it, speaks.

    A tie between fails goes to the check, whose fault groups exactly.
    """
    preferred = Engine.CHECK if result is Result.FAIL else Engine.MODEL
    return _PRECEDENCE.index(result), engine is not preferred


def current(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """The verdict that stands for each judge: a fail from either engine, else a pass, else what is left."""
    by_judge: dict[str, Verdict] = {}
    for one in verdicts:
        other = by_judge.setdefault(one.judge, one)
        if other is not one and standing(one.result, one.engine) < standing(other.result, other.engine):
            by_judge[one.judge] = one
    return list(by_judge.values())
