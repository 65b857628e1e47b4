"""A test run for people: a line for each case as it ends, then what went wrong with its quotes, and the totals.

The agent's text only ever goes into spans, through `printable`, so it is never read as markup.
"""

from collections import Counter
from collections.abc import Iterator

from misstep.cli.console import ResultConsole
from misstep.cli.layout import BLANK, SPEAKERS, WIDEST, Line, Span, indented, labelled, laid_out
from misstep.cli.terminal import printable
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.rules.results import RuleStatus
from misstep.repair.testing.comparing import CaseChange, Change, Comparison, Standing
from misstep.repair.testing.results import Aspect, AttemptResult, CaseResult, Mark, Status, SuiteResult
from misstep.repair.testing.suite_files import SuiteFile
from misstep.wire.runs import RunRecord
from misstep.wire.text import shorten, to_text
from misstep.wire.vocabulary import Kind
from misstep.wire.wording import counted

LONGEST_LINE = 200  # characters of a message, a rule or a quote
LAST_MESSAGES = 6  # of a conversation; the JSON and the JUnit report hold the rest
RULES_NAMED = 5  # of those that no case reached

_LOOKS = {
    Status.FAILED: ("✗", "red"),
    Status.ERROR: ("!", "magenta"),
    Status.UNCHECKED: ("?", "yellow"),
    Status.PASSED: ("✓", "green"),
}
_CHANGES = {
    Change.REGRESSED: "bold red",
    Change.NO_LONGER_CHECKED: "yellow",
    Change.IMPROVED: "green",
    Change.NEW: "cyan",
    Change.REMOVED: "dim",
    Change.STILL_FAILING: "yellow",
}


class TextOutput:
    def __init__(self, result: SuiteResult, suite: SuiteFile) -> None:
        self._result, self._console = result, ResultConsole()
        times = f", {suite.repeats} times each" if suite.repeats > 1 else ""
        against = f" against {result.target}" if result.target else ""
        cases = _line(f": {counted(len(suite.cases), 'case')}{against}{times}")
        self._print(Line([(_line(suite.name), "bold"), (cases, "")]), BLANK)

    def add(self, case: CaseResult) -> None:
        self._print(_title(case, " · ".join(_facts(case))))

    def finish(self, comparison: Comparison | None) -> None:
        result = self._result
        for first, *alike in _to_explain(result):
            title = _title(first, f"and {len(alike):,} more, for the same reason" if alike else "")
            self._print(BLANK, title, *indented(_explanation(first.telling)))
        if comparison:
            self._print(BLANK, *_changes(comparison))
        self._print(BLANK, Line(list(_totals(result, comparison))), *_rules(result), *_notes(result))

    def _print(self, *lines: Line) -> None:
        self._console.print(laid_out(lines, min(self._console.width, WIDEST)), soft_wrap=True)


def _explanation(attempt: AttemptResult) -> Iterator[Line]:
    said = _conversation(attempt.run)[-LAST_MESSAGES:]
    yield from labelled([(speaker, [(_line(words), "")]) for speaker, words in said])
    if not attempt.failures:
        yield Line([(printable(attempt.reason), _LOOKS[attempt.status][1])])
    for mark in attempt.failures:
        yield from (BLANK, _heading(mark), Line([(printable(mark.reason), "")]))
        if mark.evidence and attempt.run:
            quote = (f"«{_line(mark.evidence.quote)}»", "bold yellow")
            yield from indented(labelled([(_source(attempt.run, mark.evidence), [quote])]))


def _changes(comparison: Comparison) -> Iterator[Line]:
    changed = [case for case in comparison.cases if case.change in _CHANGES]
    yield Line([("Since the baseline" if changed else "Nothing has changed since the baseline.", "bold")])
    for case in changed:
        yield from indented([_change(case), *indented(map(_heading, case.newly_failing))])


def _to_explain(result: SuiteResult) -> list[list[CaseResult]]:
    """Each failure by itself. An agent that cannot be reached, or a missing model, is explained once."""
    groups: dict[tuple[Status, str], list[CaseResult]] = {}
    for case in result.cases:
        if case.status is not Status.PASSED:
            cause = case.key if case.status is Status.FAILED else case.telling.reason
            groups.setdefault((case.status, cause), []).append(case)
    return list(groups.values())


def _line(text: str) -> str:
    return printable(shorten(text, LONGEST_LINE))


def _title(case: CaseResult, remark: str) -> Line:
    mark, colour = _LOOKS[case.status]
    name = (_line(case.name), "bold" if case.status.is_bad else "")
    return Line([(f"{mark} ", f"bold {colour}"), name, (f"  {remark}", "dim")])


def _facts(case: CaseResult) -> Iterator[str]:
    if case.flaky:
        yield f"flaky: passed {case.passes} of {len(case.attempts)}"
    elif case.status is not Status.PASSED:
        yield case.status.value
    attempt = case.telling
    if unchecked := [one.name for one in attempt.expectations if one.status is Status.UNCHECKED]:
        yield _line(f"unchecked: {', '.join(unchecked)}")
    if attempt.strictness and attempt.strictness.score is not None:
        yield f"Strictness {attempt.strictness.score}"
    yield f"{attempt.seconds:.1f} s"


def _conversation(run: RunRecord | None) -> list[tuple[str, str]]:
    lines = []
    for step in run.steps if run else ():
        if step.kind is Kind.TOOL:
            lines.append(("tool", f"{step.name} {step.input or ''}"))
        elif step.kind in SPEAKERS and step.output and not step.internal:
            lines.append((SPEAKERS[step.kind], to_text(step.output)))
    return lines


def _heading(mark: Mark) -> Line:
    kind = {Aspect.EXPECTATION: "Not met", Aspect.RULE: "Rule broken", Aspect.JUDGE: "Judge"}[mark.aspect]
    return Line([(f"{kind}: ", "red"), (_line(mark.name), "bold red")])


def _source(run: RunRecord, evidence: Evidence) -> str:
    step = next(step for step in run.steps if step.id == evidence.step_id)
    return SPEAKERS.get(step.kind) or printable(shorten(step.name, 28)) or step.kind.value


def _change(case: CaseChange) -> Line:
    standings = " → ".join(_standing(one) for one in (case.before, case.after) if one)
    change = (f"{case.change.replace('_', ' '):<14} ", _CHANGES[case.change])
    remark = f"  {standings}{' · the case was edited' if case.edited else ''}"
    return Line([change, (_line(case.name), ""), (remark, "dim")])


def _standing(standing: Standing) -> str:
    mixed = 0 < standing.passes < standing.attempts
    return f"passed {standing.passes} of {standing.attempts}" if mixed else standing.status.value


def _totals(result: SuiteResult, comparison: Comparison | None) -> Iterator[Span]:
    counts = [(status, count) for status, count in result.counts.items() if count]
    for place, (status, count) in enumerate(counts):
        yield ", " if place else "", ""
        yield counted(count, "error") if status is Status.ERROR else f"{count:,} {status}", f"bold {_LOOKS[status][1]}"
    if flaky := sum(case.flaky for case in result.cases):
        yield f" ({flaky:,} flaky)", ""
    yield f" in {result.seconds:.1f} s.", ""
    if comparison and comparison.regressions:
        yield f" {counted(len(comparison.regressions), 'regression')}.", "bold red"
    elif comparison:
        yield " No regression.", "bold green"


def _rules(result: SuiteResult) -> Iterator[Line]:
    coverage = result.rule_coverage.values()
    if not coverage:
        return
    counts = Counter(one.status for one in coverage)
    unreached = [one.rule for one in coverage if one.status is RuleStatus.NOT_APPLICABLE]
    uncounted = counts[RuleStatus.NOT_CHECKED] + counts[RuleStatus.UNVERIFIED]
    decided = f"Rules: {counts[RuleStatus.FOLLOWED]:,} followed, {counts[RuleStatus.BROKEN]:,} broken"
    not_reached = f", {len(unreached):,} that no case reached" if unreached else ""
    yield Line(
        [(decided + not_reached, ""), (f", {uncounted:,} not checked" if uncounted else "", "yellow"), (".", "")]
    )
    yield from indented(Line([(f"Not reached: {_line(rule.text)}", "dim")]) for rule in unreached[:RULES_NAMED])


def _notes(result: SuiteResult) -> Iterator[Line]:
    usage = result.usage
    if result.model:
        cost = "" if usage.cost is None else f", ${usage.cost:.4f}"
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        yield Line([(f"Model {_line(result.model)}: {tokens:,} tokens{cost}.", "dim")])
    elif any(mark.status is Status.UNCHECKED for case in result.cases for mark in case.marks.values()):
        note = "No model was used. Personas, outcomes in words and rules with no binding need --model provider:model."
        yield Line([(note, "dim")])
