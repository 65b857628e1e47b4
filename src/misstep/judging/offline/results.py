"""What grading one run gives, and its JSON form."""

from dataclasses import dataclass, field
from typing import Any

from misstep.infra.lazy import lazy
from misstep.infra.llm.usage import Usage
from misstep.judging.diagnostics.diagnosing import ModelReading
from misstep.judging.diagnostics.report import Report
from misstep.judging.judges.verdict import Verdict, current
from misstep.judging.rules.results import RuleReport
from misstep.runs.model import Run
from misstep.wire.vocabulary import Result


@dataclass(frozen=True, kw_only=True)
class GradedRun:
    run_id: str
    run: Run = field(repr=False)
    verdicts: tuple[Verdict, ...]  # every engine's, judge by judge, the check's first
    filtered_out: tuple[str, ...] = ()  # the judges whose step filter this run does not match
    rules: RuleReport | None = None  # None: the run has no instructions, or they hold no rule
    rules_usage: Usage | None = field(default=None, repr=False)  # of the model that checked them
    rules_error: str | None = None  # why it could not
    report: Report | None = None  # of this run's own steps; None if reports were turned off
    model_reading: ModelReading | None = field(default=None, repr=False)  # what a model added to it, and at what cost

    @lazy
    def current(self) -> list[Verdict]:
        """The verdict that stands for each judge."""
        return current(self.verdicts)

    def stands(self, verdict: Verdict) -> bool:
        return id(verdict) in map(id, self.current)

    @lazy
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.current if verdict.result is Result.FAIL]

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    def to_dict(self) -> dict[str, Any]:
        """The run's line in `misstep grade --format jsonl`."""
        return self.without_rules() | {"rules": self.rules and self.rules.to_dict()}

    def without_rules(self) -> dict[str, Any]:
        origin = self.run.origin
        return {
            "run_id": self.run_id,
            "session_id": self.run.session_id,
            "file": origin and origin.file,
            "line": origin and origin.line,
            **({"attributes": self.run.attributes} if self.run.is_from_log else {}),
            "outcome": self.run.outcome and self.run.outcome.value,
            "failed": self.failed,
            "verdicts": [_verdict_dict(verdict, stands=self.stands(verdict)) for verdict in self.verdicts],
            "filtered_out": list(self.filtered_out),
            "report": self.report and self.report.to_dict(),
        }


def _verdict_dict(verdict: Verdict, *, stands: bool) -> dict[str, Any]:
    where_known = {
        "summary": verdict.fault and verdict.fault.summary,
        "category": verdict.category,
        "score": verdict.score,
    }
    fields = {
        "judge": verdict.judge,
        "verdict": verdict.result.value,
        "engine": verdict.engine.value,
        "current": stands,
        "confidence": verdict.confidence,
        "reason": verdict.reason,
        "evidence": [dict(vars(evidence)) for evidence in verdict.evidence],
    } | {name: value for name, value in where_known.items() if value is not None}
    if verdict.model:
        fields |= {name: getattr(verdict, name) for name in ("model", "input_tokens", "output_tokens", "cost")}
    return fields
