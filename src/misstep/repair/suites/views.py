"""A test run as people and programs read it, while it runs and afterwards."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from typing import Any, Self

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import agents
from misstep.infra.llm.usage import Usage
from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.rules.results import RuleReport, RuleResult
from misstep.judging.rules.rule import MOST_RULES
from misstep.repair.suites.outlines import PinnedJudge, Progress
from misstep.repair.suites.tables import suites, test_attempts, test_runs
from misstep.repair.testing.results import Aspect, AttemptResult, CaseResult, Mark, Status, SuiteResult
from misstep.runs.loading import get_ref, load_run
from misstep.runs.tables import runs
from misstep.runs.trace_events import TurnEvents, trace_events
from misstep.wire.errors import NotFound
from misstep.wire.shapes import Page, PageRequest, Shape

HAS_RESULT = test_runs.c.status.not_in([Progress.RUNNING, Progress.CANCELLED])

_SUMMARIES = sa.select(test_runs, agents.c.name.label("agent"), suites.c.name.label("suite")).select_from(
    test_runs.join(suites).join(agents, agents.c.id == test_runs.c.agent_id)
)


class TestRunSummary(Shape):
    id: int
    agent: str
    suite_id: int
    suite: str
    suite_version: int | None = Field(description="Null: `misstep test` ran it, from files.")
    label: str | None
    agent_version: str | None = Field(description="As given, or else as the agent's runs say.")
    target: str | None = Field(description="The name of what the cases were put to.")
    status: Progress
    note: str | None = Field(description="What kept it from being a whole test.")
    counts: dict[Status, int] = Field(description="Of cases. In a list, empty until it has ended.")
    attempts: int = Field(description="One for each case and repeat.")
    attempts_done: int
    repeats: int
    turn_seconds: float | None
    judges: list[PinnedJudge]
    rule_versions: list[int] = Field(description="Of the agent's rules: one for each system prompt that it showed.")
    model: str | None = Field(description="The one that played personas and graded.")
    usage: Usage = Field(description="Of that model.")
    started_by: str
    started_at: datetime
    finished_at: datetime | None

    @property
    def title(self) -> str:
        detail = self.label or (self.agent_version and f"version {self.agent_version}")
        return f"Test run {self.id}" + (f": {detail}" if detail else "")


class Attempt(AttemptResult):
    """Its conversation is the stored run, so `run` is null."""

    run_id: str | None = None
    rule_version: int | None = None


class Problem(Shape):
    """What an expectation, a rule or a judge said against a case."""

    aspect: Aspect
    key: str
    name: str = Field(description="For a rule, its words.")
    status: Status
    reason: str
    evidence: Evidence | None
    run_id: str | None = Field(description="The run that the evidence quotes.")

    @classmethod
    def of(cls, mark: Mark, case: CaseResult) -> Self:
        return cls(**vars(mark), run_id=next(run_id_of(one) for one in case.attempts if mark in one.marks))


class TestedCase(Shape):
    number: int = Field(description="Its place in the test run, from 1.")
    key: str
    name: str
    tags: list[str]
    rule: str | None = Field(description="The rule that it pushes against.")
    status: Status | None = Field(default=None, description="The worst of its attempts. Null until one is graded.")
    reason: str | None = None
    flaky: bool = False
    passes: int = 0
    attempts: int = Field(default=0, description="Those that have been graded.")
    run_id: str | None = Field(default=None, description="Of an attempt that came out as the case did.")
    failures: list[Problem] = Field(default=[])
    unchecked: list[Problem] = Field(default=[], description="Expectations and judges that could not decide.")
    rules_unchecked: int = 0


class TestRun(TestRunSummary):
    cases: list[TestedCase] = Field(description="Worst first. One whose runs have been deleted is gone.")
    required_unchecked: list[str] = Field(description="The required rules that some case was not checked against.")

    @property
    def case_count(self) -> int:
        """With those that are gone, which the counts still hold."""
        return max(sum(self.counts.values()), len(self.cases))


class ShownAttempt(Attempt):
    events: list[TurnEvents] = Field(description="What the agent did on each turn.")


class CaseReport(Shape):
    test_run_id: int
    agent: str
    suite_id: int
    case_id: int | None = Field(description="In the suite, as the case was then.")
    number: int
    name: str
    attempts: list[ShownAttempt]


def get_summary(tx: Tx, test_run_id: int) -> TestRunSummary:
    if row := tx.first(_SUMMARIES.where(test_runs.c.id == test_run_id)):
        return _summary(row)
    raise NotFound(f"There is no test run {test_run_id}. It may have been deleted.")


def get_test_run(tx: Tx, test_run_id: int) -> TestRun:
    summary, grouped = get_summary(tx, test_run_id), _by_case(tx, test_run_id)
    results = [_case_result(rows) for rows in grouped]
    whole = _whole(summary, results)
    order = [*Status, None]
    cases = sorted(map(_tested, grouped, results), key=lambda case: order.index(case.status))
    required = [one.rule.text for one in whole.required_unchecked]
    summary.counts = summary.counts or whole.counts
    return TestRun(**dict(summary), cases=cases, required_unchecked=required)


def suite_result(tx: Tx, summary: TestRunSummary) -> SuiteResult:
    """All that has been graded, in the form that `misstep test` writes. Each attempt is an `Attempt`."""
    return _whole(summary, [_case_result(rows) for rows in _by_case(tx, summary.id)])


def case_report(tx: Tx, summary: TestRunSummary, number: int) -> CaseReport:
    grouped = _by_case(tx, summary.id, test_attempts.c.place == number)
    if not grouped:
        raise NotFound(f"Test run {summary.id} has no case {number}. Its runs may have been deleted.")
    first, graded = grouped[0][0], [_attempt(row) for row in grouped[0] if row.result]
    return CaseReport(
        test_run_id=summary.id,
        agent=summary.agent,
        suite_id=summary.suite_id,
        case_id=first.case_id,
        number=number,
        name=first.label.name,
        attempts=[ShownAttempt(**dict(one), events=_events(tx, one.run_id)) for one in graded],
    )


def previous_test_run(tx: Tx, summary: TestRunSummary) -> TestRunSummary | None:
    """The latest one of the same suite before it that has a result."""
    earlier = _SUMMARIES.where(test_runs.c.suite_id == summary.suite_id, test_runs.c.id < summary.id, HAS_RESULT)
    row = tx.first(earlier.order_by(test_runs.c.id.desc()).limit(1))
    return _summary(row) if row else None


def page_of_test_runs(
    tx: Tx, agent_ids: Sequence[int] | None, suite_id: int | None, request: PageRequest
) -> Page[TestRunSummary]:
    query = _SUMMARIES if agent_ids is None else _SUMMARIES.where(test_runs.c.agent_id.in_(agent_ids))
    query = query if suite_id is None else query.where(test_runs.c.suite_id == suite_id)
    rows, cursor = page_of(tx, query, [test_runs.c.id], request)
    return Page(items=[_summary(row) for row in rows], next_cursor=cursor)


def latest_test_runs(tx: Tx, suite_ids: Sequence[int]) -> dict[int, TestRunSummary]:
    """By suite. One that was cancelled says nothing of the agent."""
    own = test_runs.c.suite_id.in_(suite_ids) & (test_runs.c.status != Progress.CANCELLED)
    latest = tx.scalars(sa.select(sa.func.max(test_runs.c.id)).where(own).group_by(test_runs.c.suite_id))
    return {row.suite_id: _summary(row) for row in tx.all(_SUMMARIES.where(test_runs.c.id.in_(latest)))}


def run_id_of(attempt: AttemptResult) -> str | None:
    return attempt.run_id if isinstance(attempt, Attempt) else None


def _summary(row: Row) -> TestRunSummary:
    return TestRunSummary(**row._mapping, rule_versions=sorted(set(row.rule_pins.values())))


def _by_case(tx: Tx, test_run_id: int, *conditions: sa.ColumnElement[bool]) -> list[list[Row]]:
    query = sa.select(test_attempts, runs.c.id.label("run_id")).outerjoin_from(test_attempts, runs)
    query = query.where(test_attempts.c.test_run_id == test_run_id, *conditions)
    rows = tx.all(query.order_by(test_attempts.c.place, test_attempts.c.id))
    return [list(own) for _, own in groupby(rows, key=lambda row: row.place)]


def _attempt(row: Row) -> Attempt:
    rules = row.result["rules"] and RuleReport(results=tuple(map(_rule_result, row.result["rules"]["results"])))
    return Attempt(**row.result | {"rules": rules}, run_id=row.run_id, rule_version=row.rule_version)


def _rule_result(fields: dict[str, Any]) -> RuleResult:
    return RuleResult.from_dict(fields) if "evidence" in fields else _without_evidence(tuple(fields.items()))


@lru_cache(maxsize=2 * MOST_RULES)
def _without_evidence(fields: tuple[tuple[str, Any], ...]) -> RuleResult:
    """Most rules come out the same in every case, and making each anew took most of a large test run's reading."""
    return RuleResult.from_dict(dict(fields))


def _case_result(rows: Sequence[Row]) -> CaseResult | None:
    graded: list[AttemptResult] = [_attempt(row) for row in rows if row.result]
    return CaseResult(**dict(rows[0].label), attempts=graded) if graded else None


def _whole(summary: TestRunSummary, results: Sequence[CaseResult | None]) -> SuiteResult:
    return SuiteResult(
        suite=summary.suite,
        target=summary.target,
        model=summary.model,
        started_at=summary.started_at,
        seconds=((summary.finished_at or summary.started_at) - summary.started_at).total_seconds(),
        cases=[result for result in results if result],
    )


def _tested(rows: Sequence[Row], result: CaseResult | None) -> TestedCase:
    about = {**dict(rows[0].label), "number": rows[0].place}
    if result is None:
        return TestedCase(**about)
    undecided = [mark for mark in result.marks.values() if mark.status in (Status.UNCHECKED, Status.ERROR)]
    return TestedCase(
        **about,
        status=result.status,
        reason=result.telling.reason,
        flaky=result.flaky,
        passes=result.passes,
        attempts=len(result.attempts),
        run_id=run_id_of(result.telling),
        failures=[Problem.of(mark, result) for mark in result.marks.values() if mark.status is Status.FAILED],
        unchecked=[Problem.of(mark, result) for mark in undecided if mark.aspect is not Aspect.RULE],
        rules_unchecked=sum(mark.aspect is Aspect.RULE for mark in undecided),
    )


def _events(tx: Tx, run_id: str | None) -> list[TurnEvents]:
    return trace_events([load_run(tx, get_ref(tx, run_id))]) if run_id else []
