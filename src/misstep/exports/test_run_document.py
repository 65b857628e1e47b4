"""A test run as a document."""

from collections.abc import Iterator

from misstep.exports import test_layout as layout
from misstep.exports.document import Block, Card, Document
from misstep.exports.test_run import CommonProblem, TestRunReport
from misstep.exports.wording import moment
from misstep.repair.suites.views import TestedCase


def document_of_test_run(report: TestRunReport) -> Document:
    run = report.test_run
    suite = f"Suite {run.suite}" + (f", version {run.suite_version}" if run.suite_version else "")
    return Document(
        kind="Test report",
        title=run.title,
        facts=[run.agent, suite, *([f"Against {run.target}"] if run.target else []), moment(run.started_at)],
        made_at=report.made_at,
        blocks=list(_blocks(report)),
    )


def _blocks(report: TestRunReport) -> Iterator[Block]:
    run, comparison = report.test_run, report.comparison
    before = comparison.before.counts if comparison else {}
    yield from layout.result_blocks(run.status, report.summary, cases=run.case_count, counts=run.counts, before=before)
    if comparison:
        against = f"{comparison.before.title}, of {moment(comparison.before.started_at)}"
        yield from layout.change_blocks(against, comparison.cases, comparison.caveats)
    yield from layout.problem_blocks([_card(problem) for problem in report.problems])
    yield from layout.unchecked_blocks(report.unchecked)
    yield from layout.case_blocks([_row(case) for case in run.cases])


def _card(problem: CommonProblem) -> Card:
    examples = [layout.example(one.case, one.reason, one.evidence) for one in problem.examples]
    return layout.problem_card(problem.aspect, problem.name, problem.cases, examples)


def _row(case: TestedCase) -> layout.CaseRow:
    return layout.CaseRow(**case.model_dump(include={"name", "status", "reason", "flaky", "passes", "attempts"}))
