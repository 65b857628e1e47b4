"""Two stored test runs side by side, with the runs that show each change."""

from collections.abc import Iterator

from pydantic import Field

from misstep.infra.store.transaction import Tx
from misstep.repair.suites.views import Problem, TestRunSummary, run_id_of, suite_result
from misstep.repair.testing import comparing
from misstep.repair.testing.comparing import Change, MarkChange, Standing
from misstep.repair.testing.results import CaseResult
from misstep.wire.shapes import Shape


class Side(Standing):
    """How a case did in one of the two."""

    run_id: str | None


class ComparedCase(Shape):
    key: str
    name: str
    change: Change
    before: Side | None
    after: Side | None
    edited: bool = Field(description="The case itself differs between the two test runs.")
    reason: str = Field(description="Why it came out as it did, in the later test run that has it.")
    newly_failing: list[Problem] = Field(description="Expectations, rules and judges, with their quotes.")
    no_longer_failing: list[Problem] = Field(description="As they failed before.")


class TestRunComparison(Shape):
    before: TestRunSummary
    after: TestRunSummary
    counts: dict[Change, int] = Field(description="Of cases.")
    caveats: list[str] = Field(description="What differs besides the agent, and so may explain a change.")
    cases: list[ComparedCase] = Field(description="Regressions first.")
    judges: list[MarkChange]
    rules: list[MarkChange]


def compare(tx: Tx, before: TestRunSummary, after: TestRunSummary) -> TestRunComparison:
    results = suite_result(tx, before), suite_result(tx, after)
    old, new = ({case.key: case for case in result.cases} for result in results)
    found = comparing.compare(*results)
    return TestRunComparison(
        before=before,
        after=after,
        counts={change: len(found.having(change)) for change in Change},
        caveats=list(_caveats(before, after)),
        cases=[_compared(case, old.get(case.key), new.get(case.key)) for case in found.cases],
        judges=found.judges,
        rules=found.rules,
    )


def _compared(case: comparing.CaseChange, old: CaseResult | None, new: CaseResult | None) -> ComparedCase:
    located = {
        "before": _side(case.before, old),
        "after": _side(case.after, new),
        "newly_failing": [Problem.of(mark, new) for mark in case.newly_failing if new],
        "no_longer_failing": [Problem.of(mark, old) for mark in case.no_longer_failing if old],
    }
    return ComparedCase.model_validate(dict(case) | located)


def _side(standing: Standing | None, result: CaseResult | None) -> Side | None:
    return Side(**dict(standing), run_id=run_id_of(result.telling)) if standing and result else None


def _caveats(before: TestRunSummary, after: TestRunSummary) -> Iterator[str]:
    yield from (f"Test run {one.id} is not complete." for one in (before, after) if one.attempts_done < one.attempts)
    if before.suite_id != after.suite_id:
        yield "They are of different suites, so only cases with the same key are paired."
    earlier = {judge.id: judge.version for judge in before.judges}
    for judge in after.judges:
        if earlier.get(judge.id, judge.version) != judge.version:
            yield f"The judge {judge.name} went from version {earlier[judge.id]} to {judge.version}."
    if before.rule_versions and after.rule_versions and before.rule_versions != after.rule_versions:
        old, new = (", ".join(map(str, one.rule_versions)) for one in (before, after))
        yield f"The rules went from version {old} to {new}."
    if before.model != after.model:
        yield f"Grading went from {before.model or 'no model'} to {after.model or 'no model'}."
