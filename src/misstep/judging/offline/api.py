"""`misstep.grade`: the job of `misstep grade`, from Python."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, overload

from misstep.infra.llm.choice import Limits, ModelChoice
from misstep.judging.judges.files import define_judge, load_judges, pick_judges
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.judging.offline.grader import Grader, Reports
from misstep.judging.offline.results import GradedRun
from misstep.judging.offline.rules import RuleSource
from misstep.judging.offline.summary import Summary
from misstep.judging.rules.files import load_rules
from misstep.runs.files import Problem, read_files
from misstep.runs.model import Origin, Run
from misstep.runs.readers import read_run
from misstep.wire.errors import InvalidInput

RunSource = Mapping[str, Any] | Sequence[Any] | str | os.PathLike[str]
JudgeSource = Mapping[str, Any] | Judge | str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Grades(Sequence[GradedRun]):
    """The graded runs, in input order."""

    runs: list[GradedRun] = field(repr=False)
    summary: Summary
    problems: list[Problem]  # what could not be read

    @property
    def failing(self) -> list[GradedRun]:
        return [graded for graded in self.runs if graded.failed]

    def __len__(self) -> int:
        return len(self.runs)

    @overload
    def __getitem__(self, index: int) -> GradedRun: ...
    @overload
    def __getitem__(self, index: slice) -> list[GradedRun]: ...
    def __getitem__(self, index: int | slice) -> GradedRun | list[GradedRun]:
        return self.runs[index]


def grade(
    runs: RunSource | Iterable[RunSource],
    *,
    judges: JudgeSource | Iterable[JudgeSource] | None = None,
    model: str | None = None,
    instructions: str | None = None,
    rules: str | os.PathLike[str] | bool = True,
    report: bool = True,
    concurrency: int = Limits.concurrency,
    timeout: float = Limits.timeout_seconds,
) -> Grades:
    """Grade runs, each a dict with "messages", a list of messages, or the path of a file or folder.

    `judges` holds starter judges' names, dicts with a name and a description, or paths of TOML files; the default is
    the starter judges. `model` is `provider:model`; the default is MISSTEP_MODEL, and with neither only checks grade.
    Each run is also checked against the rules in `instructions`, or else in its system prompt. `rules` is the path of a
    TOML file of bindings and further rules, or False to check none. `report=False` leaves out the diagnostic reports.
    A run that cannot be read is listed in `problems`, with a warning, and the others are graded.
    """
    if concurrency < 1 or timeout <= 0:
        raise InvalidInput('"concurrency" must be at least 1, and "timeout" more than 0.')
    limits = Limits(concurrency=concurrency, timeout_seconds=timeout)
    own = () if isinstance(rules, bool) else load_rules(Path(rules))
    source = (
        RuleSource(instructions=instructions, own=own, by_model=bool(judges is None or instructions or own))
        if rules
        else None
    )
    reports = Reports.chosen(wanted=report, judges_named=judges is not None)
    grader = Grader(_judges(judges), ModelChoice.from_environment(model), limits, source, reports=reports)
    problems: list[Problem] = []
    graded = list(grader.grade(_runs(runs, problems)))
    summary = grader.summary
    summary.unreadable = len(problems)
    if problems:
        warnings.warn(f"Some input was not graded; see .problems. {problems[0]}", stacklevel=2)
    if summary.unjudged:
        warnings.warn(f"{summary.unjudged} of {summary.runs} runs left unjudged. {summary.first_error}", stacklevel=2)
    return Grades(runs=graded, summary=summary, problems=problems)


def _each(given: object) -> Iterable[Any]:
    is_one = isinstance(given, str | bytes | Mapping | Judge) or not isinstance(given, Iterable)
    return [given] if is_one else given  # type: ignore[return-value]


def _judges(given: object) -> list[Judge]:
    if given is None:
        return list(STARTER_JUDGES)
    judges: list[Judge] = []
    for number, source in enumerate(_each(given)):
        if isinstance(source, Judge):
            judges.append(source)
        elif isinstance(source, Mapping):
            judges.append(define_judge(source, f"judges[{number}]"))
        elif isinstance(source, os.PathLike) or (isinstance(source, str) and source.lower().endswith(".toml")):
            judges += load_judges(Path(source))
        else:
            judges += pick_judges(STARTER_JUDGES, [str(source)])
    if not judges:
        raise InvalidInput('"judges" is empty. Leave it out to grade with the starter judges.')
    return pick_judges(judges, [])


def _runs(given: object, problems: list[Problem]) -> Iterator[Run]:
    for number, source in enumerate([given] if _is_conversation(given) else _each(given)):
        if isinstance(source, str | os.PathLike):
            items = read_files([os.fspath(source)])
        else:
            items = iter([_read_value(source, Origin(file=f"runs[{number}]"))])
        for item in items:
            if isinstance(item, Run):
                yield item
            elif isinstance(item, Problem):
                problems.append(item)


def _is_conversation(given: object) -> bool:
    """One run's messages, and not a list of runs."""
    first = given[0] if isinstance(given, list | tuple) and given else None
    return isinstance(first, Mapping) and "role" in first and "messages" not in first


def _read_value(value: object, origin: Origin) -> Run | Problem:
    try:
        run = read_run(value)
    except InvalidInput as error:
        return Problem(origin=origin, message=str(error))
    run.origin = origin
    return run
