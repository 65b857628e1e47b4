"""The result of `misstep test` as a document to pass on."""

from collections import Counter
from collections.abc import Iterator

from misstep.exports import test_layout as layout
from misstep.exports.document import Block, Card, Document
from misstep.exports.test_layout import EXAMPLES, LONGEST_LINE, TOP_PROBLEMS
from misstep.infra.clock import system_clock
from misstep.judging.rules.results import RuleStatus
from misstep.repair.testing.comparing import Comparison
from misstep.repair.testing.results import Aspect, CaseResult, Mark, Status, SuiteResult
from misstep.wire.text import shorten
from misstep.wire.wording import counted

_Alike = list[tuple[CaseResult, Mark]]


def result_as_pdf(result: SuiteResult, comparison: Comparison | None) -> bytes:
    facts = [f"Against {result.target}" if result.target else "Recorded conversations", result.model or "No model"]
    blocks = list(_blocks(result, comparison))
    return Document(kind="Test report", title=result.suite, facts=facts, made_at=system_clock(), blocks=blocks).pdf()


def _blocks(result: SuiteResult, comparison: Comparison | None) -> Iterator[Block]:
    before = Counter(case.before.status for case in comparison.cases if case.before) if comparison else {}
    summary, cases = _summary(result, comparison), sorted(result.cases, key=lambda one: list(Status).index(one.status))
    yield from layout.result_blocks(result.status, summary, cases=len(cases), counts=result.counts, before=before)
    if comparison:
        yield from layout.change_blocks("the baseline", comparison.cases)
    yield from layout.problem_blocks([_card(alike) for alike in _having(result, Status.FAILED)[:TOP_PROBLEMS]])
    yield from layout.unchecked_blocks(list(_unchecked(result)))
    yield from layout.case_blocks([_row(case) for case in cases])


def _summary(result: SuiteResult, comparison: Comparison | None) -> str:
    counts = ", ".join(f"{count:,} {status}" for status, count in result.counts.items() if count)
    since = f" Since the baseline: {counted(len(comparison.regressions), 'regression')}." if comparison else ""
    return f"Of {counted(len(result.cases), 'case')}: {counts}.{since}"


def _having(result: SuiteResult, status: Status) -> list[_Alike]:
    """The cases in which each expectation, rule or judge had this status, the commonest first."""
    found: dict[tuple[Aspect, str], _Alike] = {}
    for case in result.cases:
        for key, mark in case.marks.items():
            if mark.status is status:
                found.setdefault(key, []).append((case, mark))
    return sorted(found.values(), key=len, reverse=True)


def _card(alike: _Alike) -> Card:
    first = alike[0][1]
    examples = [layout.example(case.name, mark.reason, mark.evidence) for case, mark in alike[:EXAMPLES]]
    return layout.problem_card(first.aspect, first.name, len(alike), examples)


def _unchecked(result: SuiteResult) -> Iterator[str]:
    for one in result.required_unchecked:
        yield f"Required: “{shorten(one.rule.text, LONGEST_LINE)}” {one.reason}"
    undecided = [alike for alike in _having(result, Status.UNCHECKED) if alike[0][1].aspect is not Aspect.RULE]
    for alike in undecided[:TOP_PROBLEMS]:
        mark = alike[0][1]
        yield f"“{shorten(mark.name, LONGEST_LINE)}”, in {counted(len(alike), 'case')}. {mark.reason}"
    decided = (RuleStatus.BROKEN, RuleStatus.FOLLOWED)
    if untested := sum(one.status not in decided for one in result.rule_coverage.values()):
        yield f"{counted(untested, 'rule')} that no case reached, or that nothing could check."


def _row(case: CaseResult) -> layout.CaseRow:
    return layout.CaseRow(
        name=case.name,
        status=case.status,
        reason=case.telling.reason,
        flaky=case.flaky,
        passes=case.passes,
        attempts=len(case.attempts),
    )
