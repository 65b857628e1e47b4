"""Grading a stream of runs with no database: in input order, and with only a few runs in memory."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import TYPE_CHECKING

from misstep.infra.llm.choice import Limits, ModelChoice
from misstep.judging.diagnostics.diagnosing import ModelReading, SessionTurn, diagnose
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks import run_check
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.verdict import Verdict, current
from misstep.judging.offline.results import GradedRun
from misstep.judging.offline.rules import RuleSource
from misstep.judging.offline.summary import JudgeTally, Summary
from misstep.judging.rules.results import RuleReport
from misstep.runs.model import Run
from misstep.runs.sessions import Conversations
from misstep.wire.errors import ModelNeeded
from misstep.wire.vocabulary import Engine, Result

if TYPE_CHECKING:
    from misstep.judging.offline.models import ModelJudges
    from misstep.judging.rules.model_checking import ModelChecked

RUNS_PER_CALL = 4  # runs in flight for each call allowed at once, so that one slow run does not idle the rest
HOW_TO_NAME_A_MODEL = "Name one with --model provider:model, or in MISSTEP_MODEL."


class Reports(Enum):
    NONE = auto()
    BY_CODE = auto()
    FULL = auto()  # a model, if one is named, also reads each run for the patterns

    @classmethod
    def chosen(cls, *, wanted: bool, judges_named: bool) -> "Reports":
        """Whoever names the judges has said what the model is to be paid for."""
        return cls.NONE if not wanted else cls.BY_CODE if judges_named else cls.FULL


@dataclass(frozen=True, kw_only=True)
class _InFlight:
    run_id: str
    reading: Reading
    verdicts: list["Verdict | Future[Verdict]"]
    filtered_out: tuple[str, ...]
    rules: RuleReport | None
    rules_by_model: "Future[ModelChecked] | None"
    model_reading: Future[ModelReading] | None

    @property
    def done(self) -> bool:
        if any(future and not future.done() for future in (self.rules_by_model, self.model_reading)):
            return False
        return all(isinstance(verdict, Verdict) or verdict.done() for verdict in self.verdicts)


class Grader:
    """Checks grade every run, and so does a model where one is named. `summary` grows as results are taken."""

    def __init__(
        self,
        judges: Sequence[Judge],
        model: ModelChoice | None = None,
        limits: Limits | None = None,
        rules: RuleSource | None = None,
        *,
        reports: Reports = Reports.NONE,
    ) -> None:
        self.reports = reports
        self.model = model
        self.rules = rules  # None: no rules are checked
        self._model_checks_rules = rules is not None and rules.by_model
        self.judges = judges
        self.limits = limits or Limits()
        self.models = {judge.name: choice for judge in judges if (choice := _model_for(judge, model))}
        self.lacking_a_model = [judge.name for judge in judges if not judge.check and judge.name not in self.models]
        self.outages: list[str] = []  # why a model could not be used, once grading has ended
        self.runs_started = 0
        self.summary = Summary(judges={judge.name: JudgeTally() for judge in judges})
        if judges and len(self.lacking_a_model) == len(judges):
            raise ModelNeeded(self.model_needed())

    def model_needed(self) -> str:
        names = ", ".join(self.lacking_a_model)
        subject = f"The judges {names} need" if self.lacking_a_model[1:] else f"The judge {names} needs"
        return f"{subject} a model, and none is named. {HOW_TO_NAME_A_MODEL}"

    def grade(self, runs: Iterable[Run]) -> Generator[GradedRun, None, None]:
        """Closing the generator cancels the model calls in flight."""
        window: deque[_InFlight] = deque()
        with ExitStack() as stack, Conversations() as conversations:
            models = self._open_models(stack)
            for run_id, run in _with_ids(runs):
                window.append(self._start(run_id, conversations.add(run), models))
                while window and (window[0].done or len(window) >= self.limits.concurrency * RUNS_PER_CALL):
                    yield self._finish(window.popleft())
            while window:
                yield self._finish(window.popleft())
            self.outages = models.outages if models else []

    def _open_models(self, stack: ExitStack) -> "ModelJudges | None":
        if not self.models and not self.model:
            return None
        from misstep.judging.offline.models import open_model_judges  # checks alone should start fast

        return stack.enter_context(open_model_judges(self.models, self.model, self.limits))

    def _start(self, run_id: str, run: Run, models: "ModelJudges | None") -> _InFlight:
        self.runs_started += 1
        reading = Reading(run)
        verdicts: list[Verdict | Future[Verdict]] = []
        filtered_out = []
        for judge in self.judges:
            if not judge.applies_to(run):
                filtered_out.append(judge.name)
                continue
            if judge.check:
                verdicts.append(run_check(judge, reading))
            if models and judge.name in self.models:
                verdicts.append(models.start(judge, reading))
            elif not judge.check:
                reason = f"Not graded: this judge needs a model. {HOW_TO_NAME_A_MODEL}"
                verdicts.append(Verdict(judge=judge.name, result=Result.ERROR, engine=Engine.MODEL, reason=reason))
        rules = self.rules.check(reading) if self.rules else None
        return _InFlight(
            run_id=run_id,
            reading=reading,
            verdicts=verdicts,
            filtered_out=tuple(filtered_out),
            rules=rules,
            rules_by_model=models.start_rules(rules, reading)
            if models and rules and self._model_checks_rules
            else None,
            model_reading=models.start_reading(run_id, reading) if models and self.reports is Reports.FULL else None,
        )

    def _finish(self, started: _InFlight) -> GradedRun:
        verdicts = tuple(one if isinstance(one, Verdict) else one.result() for one in started.verdicts)
        checked = started.rules_by_model and started.rules_by_model.result()
        rules = checked.report if checked else started.rules
        read = started.model_reading.result() if started.model_reading else None
        turn = SessionTurn(run_id=started.run_id, reading=started.reading, verdicts=current(verdicts))
        graded = GradedRun(
            run_id=started.run_id,
            run=started.reading.run,
            verdicts=verdicts,
            filtered_out=started.filtered_out,
            rules=rules,
            report=diagnose([turn], rules=rules, model_reading=read) if self.reports is not Reports.NONE else None,
            model_reading=read,
            rules_usage=checked.usage if checked else None,
            rules_error=str(checked.failure) if checked and checked.failure else None,
        )
        self.summary.add(graded)
        return graded


def _with_ids(runs: Iterable[Run]) -> Iterator[tuple[str, Run]]:
    """A run with no id is named after its place: `runs.jsonl:12`, and `runs.json:1#2` for the second on a line."""
    for origin, neighbours in groupby(runs, key=lambda run: run.origin):
        place = "run" if origin is None else origin.file + (f":{origin.line}" if origin.line else "")
        for number, run in enumerate(neighbours, 1):
            yield run.id or (place if number == 1 else f"{place}#{number}"), run


def _model_for(judge: Judge, default: ModelChoice | None) -> ModelChoice | None:
    return ModelChoice.from_environment(judge.model) if judge.model else default
