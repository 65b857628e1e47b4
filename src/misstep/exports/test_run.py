"""A test run: its result, the change from the one before, its top problems, and what went unchecked."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from pydantic import Field

from misstep.exports.test_layout import EXAMPLES, TOP_PROBLEMS
from misstep.infra.store.transaction import Tx
from misstep.repair.suites import views
from misstep.repair.suites.comparisons import TestRunComparison, compare
from misstep.repair.suites.outlines import Progress
from misstep.repair.suites.views import Problem, TestRun, TestRunSummary
from misstep.repair.testing.comparing import Change
from misstep.repair.testing.results import Aspect, Status
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten
from misstep.wire.wording import counted

NAMED = 5  # undecided expectations and judges, and required rules; the cases have the rest


class FailedCase(Problem):
    case: str


class CommonProblem(Shape):
    """An expectation, a rule or a judge, and the cases that it failed."""

    aspect: Aspect
    name: str
    cases: int
    examples: list[FailedCase]


class TestRunReport(Shape):
    made_at: datetime
    summary: str
    test_run: TestRun
    comparison: TestRunComparison | None = Field(description="Null: the suite had no test run before it.")
    problems: list[CommonProblem] = Field(description="Those that failed most cases.")
    unchecked: list[str] = Field(description="What the result does not cover.")


def report_on_test_run(tx: Tx, summary: TestRunSummary, baseline: TestRunSummary | None) -> TestRunReport:
    """With no baseline, the suite's test run before it is one."""
    test_run, before = views.get_test_run(tx, summary.id), baseline or views.previous_test_run(tx, summary)
    comparison = compare(tx, before, summary) if before else None
    return TestRunReport(
        made_at=tx.now,
        summary=" ".join(_summary(test_run, comparison)),
        test_run=test_run,
        comparison=comparison,
        problems=_problems(test_run),
        unchecked=list(_unchecked(test_run)),
    )


def _summary(test_run: TestRun, comparison: TestRunComparison | None) -> Iterator[str]:
    counts = Counter(test_run.counts)
    others = {"failed": Status.FAILED, "ended in an error": Status.ERROR, "went unchecked": Status.UNCHECKED}
    parts = [f"{counts[status]:,} {words}" for words, status in others.items() if counts[status]]
    yield f"Of {counted(test_run.case_count, 'case')}, {', '.join([f'{counts[Status.PASSED]:,} passed', *parts])}."
    if comparison is None:
        yield "There is no earlier test run of this suite to compare with."
        return
    regressed, improved = comparison.counts[Change.REGRESSED], comparison.counts[Change.IMPROVED]
    change = f"{counted(regressed, 'case')} regressed and {improved:,} improved"
    yield f"Since test run {comparison.before.id}, {change if regressed or improved else 'none regressed or improved'}."


def _problems(test_run: TestRun) -> list[CommonProblem]:
    failed: dict[tuple[Aspect, str], list[FailedCase]] = {}
    for case in test_run.cases:
        for one in case.failures:
            failed.setdefault((one.aspect, one.key), []).append(FailedCase(**dict(one), case=case.name))
    return [
        CommonProblem(aspect=alike[0].aspect, name=alike[0].name, cases=len(alike), examples=alike[:EXAMPLES])
        for alike in sorted(failed.values(), key=len, reverse=True)[:TOP_PROBLEMS]
    ]


def _unchecked(test_run: TestRun) -> Iterator[str]:
    if test_run.note:
        yield test_run.note
    if test_run.status in (Progress.RUNNING, Progress.CANCELLED):
        yield f"It is {test_run.status}: {test_run.attempts_done:,} of {counted(test_run.attempts, 'attempt')} done."
    for rule in test_run.required_unchecked[:NAMED]:
        yield f"A required rule went unchecked: “{shorten(rule, 200)}”"
    if gone := test_run.case_count - len(test_run.cases):
        yield f"The conversations of {counted(gone, 'case')} have been deleted, so only the counts include them."
    if open_cases := sum(case.status is Status.UNCHECKED for case in test_run.cases):
        yield f"{counted(open_cases, 'case')} could not be decided. The list of cases says why."
    if errors := sum(case.status is Status.ERROR for case in test_run.cases):
        yield f"{counted(errors, 'case')} ended in an error, which says nothing of how the agent behaves."
    undecided = Counter((one.aspect, one.name) for case in test_run.cases for one in case.unchecked)
    for (aspect, name), count in undecided.most_common(NAMED):
        yield f"The {aspect} “{shorten(name, 200)}” was not decided in {counted(count, 'case')}."
    if most := max((case.rules_unchecked for case in test_run.cases), default=0):
        yield f"Up to {counted(most, 'rule')} went unchecked in each case, for want of a model or a binding."
    if test_run.model is None:
        yield "No model graded, so only what code can decide was checked."
