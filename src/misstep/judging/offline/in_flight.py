"""A run that is being graded, and may still wait for a model's answers."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from misstep.infra.lazy import lazy
from misstep.judging.diagnostics.diagnosing import ModelReading, Session, SessionTurn
from misstep.judging.diagnostics.report import Report
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.verdict import Verdict, current
from misstep.judging.offline.results import GradedRun
from misstep.judging.rules.results import RuleReport

if TYPE_CHECKING:
    from misstep.judging.rules.model_checking import ModelChecked


@dataclass(kw_only=True)
class InFlight:
    run_id: str
    reading: Reading
    verdicts: list["Verdict | Future[Verdict]"] = field(default_factory=list)
    filtered_out: list[str] = field(default_factory=list)
    rules: RuleReport | None = None
    rules_by_model: "Future[ModelChecked] | None" = None
    model_reading: Future[ModelReading] | None = None

    @property
    def done(self) -> bool:
        if any(future and not future.done() for future in (self.rules_by_model, self.model_reading)):
            return False
        return all(isinstance(verdict, Verdict) or verdict.done() for verdict in self.verdicts)

    @lazy
    def session(self) -> Session:
        """The run as a session of one, to diagnose. This waits for the model."""
        return Session(
            turns=[SessionTurn(run_id=self.run_id, reading=self.reading, verdicts=current(self._answered))],
            rules=self.rules_by_model.result().report if self.rules_by_model else self.rules,
            model_reading=self.model_reading.result() if self.model_reading else None,
        )

    def graded(self, report: Report | None) -> GradedRun:
        checked = self.rules_by_model and self.rules_by_model.result()
        return GradedRun(
            run_id=self.run_id,
            run=self.reading.run,
            verdicts=self._answered,
            filtered_out=tuple(self.filtered_out),
            rules=self.session.rules,
            report=report,
            model_reading=self.session.model_reading,
            rules_usage=checked.usage if checked else None,
            rules_error=str(checked.failure) if checked and checked.failure else None,
        )

    @lazy
    def _answered(self) -> tuple[Verdict, ...]:
        return tuple([one if isinstance(one, Verdict) else one.result() for one in self.verdicts])
