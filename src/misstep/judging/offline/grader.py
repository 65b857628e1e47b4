"""Grading a stream of runs with no database: in input order, and with only a few runs in memory."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from enum import Enum, auto
from itertools import groupby
from typing import TYPE_CHECKING

from misstep.infra.llm.choice import Limits, ModelChoice
from misstep.judging.diagnostics.diagnosing import diagnose_each
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks import lay_groundwork, run_check
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.verdict import Verdict
from misstep.judging.offline.in_flight import InFlight
from misstep.judging.offline.results import GradedRun
from misstep.judging.offline.rules import RuleSource
from misstep.judging.offline.summary import JudgeTally, Summary
from misstep.runs.model import Run
from misstep.runs.sessions import Conversations
from misstep.wire.errors import ModelNeeded
from misstep.wire.vocabulary import Engine, Result

if TYPE_CHECKING:
    from misstep.judging.offline.models import ModelJudges

RUNS_PER_CALL = 4  # runs in flight for each call allowed at once, so that one slow run does not idle the rest
GROUP_RUNS = 32  # go through one check before the next begins, whose code would push it out of the processor's caches
GROUP_CHARACTERS = 400_000  # of their steps, at which a group is closed early so that memory stays flat
HOW_TO_NAME_A_MODEL = "Name one with --model provider:model, or in MISSTEP_MODEL."


class Reports(Enum):
    NONE = auto()
    BY_CODE = auto()
    FULL = auto()  # a model, if one is named, also reads each run for the patterns

    @classmethod
    def chosen(cls, *, wanted: bool, judges_named: bool) -> "Reports":
        """Whoever names the judges has said what the model is to be paid for."""
        return cls.NONE if not wanted else cls.BY_CODE if judges_named else cls.FULL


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

    def grade(self, runs: Iterable[Run], *, arriving: bool = False) -> Generator[GradedRun, None, None]:
        """Closing the generator cancels the model calls in flight.

        `arriving`: the next run may be long in coming, as from a pipe, so no result is held back for it.
        """
        window: deque[InFlight] = deque()
        with ExitStack() as stack, Conversations() as conversations:
            models = self._open_models(stack)
            waiting = (InFlight(run_id=id_, reading=Reading(conversations.add(run))) for id_, run in _with_ids(runs))
            for group in _groups(waiting, 1 if models or arriving else GROUP_RUNS):
                self._start(group, models)
                if not models:
                    yield from self._finish(group)
                    continue
                window += group
                while window and (window[0].done or len(window) >= self.limits.concurrency * RUNS_PER_CALL):
                    yield from self._finish([window.popleft()])
            while window:
                yield from self._finish([window.popleft()])
            self.outages = models.outages if models else []

    def _open_models(self, stack: ExitStack) -> "ModelJudges | None":
        if not self.models and not self.model:
            return None
        from misstep.judging.offline.models import open_model_judges  # checks alone should start fast

        return stack.enter_context(open_model_judges(self.models, self.model, self.limits))

    def _start(self, group: list[InFlight], models: "ModelJudges | None") -> None:
        self.runs_started += len(group)
        for judge in self.judges:
            lay_groundwork(judge, [one.reading for one in group if judge.applies_to(one.reading.run)])
            for one in group:
                self._start_judge(judge, one, models)
        for one in group:
            one.rules = self.rules.check(one.reading) if self.rules else None
            if models and one.rules and self._model_checks_rules:
                one.rules_by_model = models.start_rules(one.rules, one.reading)
            if models and self.reports is Reports.FULL:
                one.model_reading = models.start_reading(one.run_id, one.reading)

    def _start_judge(self, judge: Judge, one: InFlight, models: "ModelJudges | None") -> None:
        if not judge.applies_to(one.reading.run):
            one.filtered_out.append(judge.name)
            return
        if judge.check:
            one.verdicts.append(run_check(judge, one.reading))
        if models and judge.name in self.models:
            one.verdicts.append(models.start(judge, one.reading))
        elif not judge.check:
            reason = f"Not graded: this judge needs a model. {HOW_TO_NAME_A_MODEL}"
            one.verdicts.append(Verdict(judge=judge.name, result=Result.ERROR, engine=Engine.MODEL, reason=reason))

    def _finish(self, group: list[InFlight]) -> Iterator[GradedRun]:
        wanted = self.reports is not Reports.NONE
        reports = diagnose_each([one.session for one in group]) if wanted else [None] * len(group)
        for one, report in zip(group, reports, strict=True):
            graded = one.graded(report)
            self.summary.add(graded)
            yield graded


def _groups(waiting: Iterable[InFlight], most: int) -> Iterator[list[InFlight]]:
    group: list[InFlight] = []
    characters = 0
    for one in waiting:
        group.append(one)
        run = one.reading.run
        characters += sum([len(step.input or "") + len(step.output or "") for step in (*run.context, *run.steps)])
        if len(group) >= most or characters >= GROUP_CHARACTERS:
            yield group
            group, characters = [], 0
    if group:
        yield group


def _with_ids(runs: Iterable[Run]) -> Iterator[tuple[str, Run]]:
    """A run with no id is named after its place: `runs.jsonl:12`, and `runs.json:1#2` for the second on a line."""
    for origin, neighbours in groupby(runs, key=lambda run: run.origin):
        place = "run" if origin is None else origin.file + (f":{origin.line}" if origin.line else "")
        for number, run in enumerate(neighbours, 1):
            yield run.id or (place if number == 1 else f"{place}#{number}"), run


def _model_for(judge: Judge, default: ModelChoice | None) -> ModelChoice | None:
    return ModelChoice.from_environment(judge.model) if judge.model else default
