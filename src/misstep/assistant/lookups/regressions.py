"""Which cases regressed?"""

from collections.abc import Iterator

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.subjects import subject_of
from misstep.assistant.shapes import Mention, ThingKind
from misstep.operations import test_runs
from misstep.repair.suites.comparisons import ComparedCase, TestRunComparison
from misstep.repair.suites.views import Problem, TestRunSummary
from misstep.repair.testing.comparing import Change
from misstep.wire import links
from misstep.wire.wording import counted

SHOWN = 8
MOST_SUITES = 3


def which_regressed(inquiry: Inquiry) -> Iterator[str]:
    """With no test run named, it is asked of each suite's latest."""
    mentioned = sorted(int(one.id) for one in inquiry.mentions if one.kind is ThingKind.TEST_RUN)
    subject = subject_of(inquiry, ThingKind.TEST_RUN, ThingKind.SUITE)
    if len(mentioned) > 1:
        yield from _compared(inquiry, mentioned[-1], mentioned[0])
    elif subject:
        yield from about_tests(inquiry, subject)
    else:
        yield from _latest(inquiry, agent=inquiry.agent)


def about_tests(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    if subject.kind is ThingKind.SUITE:
        yield from _latest(inquiry, suite_id=subject.id)
        return
    test_run = inquiry(test_runs.get_test_run, id=subject.id)
    on_its_page = inquiry.place and inquiry.place.id == subject.id
    baseline = inquiry.place.get("baseline") if inquiry.place and on_its_page else None
    history = inquiry(test_runs.list_test_runs, suite_id=test_run.suite_id, limit=1000).items
    yield from _against_earlier(inquiry, test_run, history, baseline)


def _latest(inquiry: Inquiry, **scope: object) -> Iterator[str]:
    ended = [one for one in inquiry(test_runs.list_test_runs, limit=100, **scope).items if one.finished_at]
    if not ended:
        yield "No test run has ended yet, so nothing can have regressed. Run a suite from the Suites tab."
    for suite_id in list(dict.fromkeys(one.suite_id for one in ended))[:MOST_SUITES]:
        history = [one for one in ended if one.suite_id == suite_id]
        yield from _against_earlier(inquiry, history[0], history, None)


def _against_earlier(
    inquiry: Inquiry, test_run: TestRunSummary, history: list[TestRunSummary], baseline: int | str | None
) -> Iterator[str]:
    earlier = (one.id for one in history if one.id < test_run.id and one.attempts_done == one.attempts)
    if baseline := baseline or next(earlier, None):
        yield from _compared(inquiry, test_run.id, baseline)
        return
    failing = [case for case in inquiry(test_runs.get_test_run, id=test_run.id).cases if case.failures]
    name = inquiry.cite_last(_name(test_run))
    failed = f"{counted(len(failing), 'case')} failed"
    yield f"{name} is the first of {as_text(test_run.suite)}, so nothing has regressed. {failed}."
    if failing:
        yield phrases.bullets(f"**{as_text(case.name)}**: {_problem(case.failures[0])}" for case in failing[:SHOWN])


def _compared(inquiry: Inquiry, test_run_id: int, baseline: int | str) -> Iterator[str]:
    found = inquiry(test_runs.compare_test_runs, id=test_run_id, baseline=baseline)
    between = inquiry.cite_last(f"{_name(found.before)} to {_name(found.after)}")
    others = [f"{count:,} {phrases.words(change)}" for change, count in found.counts.items() if count]
    regressed = [case for case in found.cases if case.change is Change.REGRESSED]
    headline = f"{counted(len(regressed), 'case')} regressed" if regressed else "No case regressed"
    yield f"{headline} in {as_text(found.after.suite)}, from {between}. In all: {', '.join(others)}."
    if lines := [*map(_case, regressed[:SHOWN]), *_judges(found), *map(as_text, found.caveats)]:
        yield phrases.bullets(lines)


def _case(case: ComparedCase) -> str:
    run_id = case.after and case.after.run_id
    name = cite(case.name, links.run(run_id)) if run_id else as_text(case.name)
    return f"**{name}**: {_problem(case.newly_failing[0]) if case.newly_failing else phrases.reason(case.reason)}"


def _problem(problem: Problem) -> str:
    quote = f" {phrases.quoted(problem.run_id, [problem.evidence])}" if problem.run_id and problem.evidence else ""
    return f"fails the {problem.aspect} *{phrases.reason(problem.name.rstrip('.'))}*.{quote}"


def _judges(found: TestRunComparison) -> Iterator[str]:
    for judge in found.judges:
        if judge.regressed_in:
            yield f"The judge {phrases.words(judge.name)} now fails {counted(len(judge.regressed_in), 'more case')}."


def _name(test_run: TestRunSummary) -> str:
    detail = test_run.label or test_run.agent_version
    return f"Test run {test_run.id}" + (f" ({detail})" if detail else "")
