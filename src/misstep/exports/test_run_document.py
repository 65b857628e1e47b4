"""A test run as a document."""

from collections.abc import Iterator

from misstep.exports.document import (
    Block,
    Card,
    Document,
    Excerpt,
    Figure,
    Figures,
    Heading,
    Headline,
    Note,
    Points,
    Table,
    Tag,
)
from misstep.exports.test_run import CommonProblem, TestRunReport
from misstep.exports.wording import Tone, moment, spoken
from misstep.monitor.alerts.wording import counted
from misstep.repair.suites.comparisons import Side, TestRunComparison
from misstep.repair.suites.views import TestedCase
from misstep.repair.testing.comparing import Change
from misstep.repair.testing.results import Aspect, Status
from misstep.wire.text import shorten

CASES_LISTED = 200  # about eight pages; the JSON has them all
REASON_CHARACTERS = 220

_TONES: dict[str, Tone] = {
    Status.PASSED: "good",
    Status.FAILED: "bad",
    Status.ERROR: "orange",
    Status.UNCHECKED: "warn",
    Change.REGRESSED: "bad",
    Change.NO_LONGER_CHECKED: "warn",
    Change.IMPROVED: "good",
    "running": "accent",
    "cancelled": "plain",
}


def document_of_test_run(report: TestRunReport) -> Document:
    run = report.test_run
    suite = f"Suite {run.suite}" + (f", version {run.suite_version}" if run.suite_version else "")
    return Document(
        kind="Test report",
        title=run.title,
        facts=[run.agent, suite, *([f"Against {run.target}"] if run.target else []), moment(run.started_at)],
        made_at=report.made_at,
        blocks=[
            *_result(report),
            *_changes(report.comparison),
            *_problems(report),
            *_unchecked(report),
            *_cases(report),
        ],
    )


def _tag(word: str | None) -> Tag:
    return Tag(spoken(word), _TONES.get(word, "plain")) if word else Tag("Not graded")


def _result(report: TestRunReport) -> Iterator[Block]:
    run, before = report.test_run, report.comparison.before.counts if report.comparison else {}
    yield Headline(
        figure=f"{run.counts.get(Status.PASSED, 0)}/{len(run.cases)}",
        unit="cases passed",
        verdict=spoken(run.status),
        tone=_TONES.get(run.status, "warn"),
        text=report.summary,
    )
    yield Figures(
        [
            Figure(
                label=spoken(status),
                value=f"{run.counts.get(status, 0):,}",
                note=f"{before[status]:,} last time" if status in before else "",
            )
            for status in (Status.PASSED, Status.FAILED, Status.ERROR, Status.UNCHECKED)
        ]
    )


def _changes(comparison: TestRunComparison | None) -> Iterator[Block]:
    if comparison is None:
        return
    yield Heading(
        "Change since last time", f"Against {comparison.before.title}, of {moment(comparison.before.started_at)}."
    )
    changed = [case for case in comparison.cases if case.change not in (Change.UNCHANGED, Change.STILL_FAILING)]
    rows: list[list[str | Tag]] = [
        [_tag(case.change), case.name + (" (edited)" if case.edited else ""), _side(case.before), _side(case.after)]
        for case in changed[:CASES_LISTED]
    ]
    yield Table(headings=["Change", "Case", "Before", "Now"], rows=rows, wide=[1]) if rows else Note("No case changed.")
    if comparison.caveats:
        yield Points(comparison.caveats)


def _side(side: Side | None) -> str:
    if side is None:
        return "–"
    return spoken(side.status) + (f" ({side.passes} of {side.attempts} passed)" if side.attempts > 1 else "")


def _problems(report: TestRunReport) -> Iterator[Block]:
    if report.problems:
        yield Heading("Top problems", "The expectations, rules and judges that failed most cases.")
        yield from map(_card, report.problems)


def _card(problem: CommonProblem) -> Card:
    return Card(
        title=spoken(problem.name) if problem.aspect is Aspect.JUDGE else shorten(problem.name, REASON_CHARACTERS),
        tone="bad",
        tags=[Tag(spoken(problem.aspect)), Tag(counted(problem.cases, "case"), "bad")],
        excerpts=[
            Excerpt(source=f"Case: {one.case}", remark=one.reason, text=one.evidence.quote if one.evidence else "")
            for one in problem.examples
        ],
    )


def _unchecked(report: TestRunReport) -> Iterator[Block]:
    if report.unchecked:
        yield Heading("What went unchecked")
        yield Points(report.unchecked)


def _cases(report: TestRunReport) -> Iterator[Block]:
    cases = report.test_run.cases
    if cases:
        cut = f" The first {CASES_LISTED} of {len(cases):,} are listed." if len(cases) > CASES_LISTED else ""
        yield Heading("Cases", f"The worst first.{cut}")
        yield Table(headings=["Result", "Case", "Why"], rows=[_row(case) for case in cases[:CASES_LISTED]], wide=[1, 2])


def _row(case: TestedCase) -> list[str | Tag]:
    flaky = f"Flaky: {case.passes} of {case.attempts} attempts passed. " if case.flaky else ""
    return [_tag(case.status), case.name, flaky + shorten(case.reason or "", REASON_CHARACTERS)]
