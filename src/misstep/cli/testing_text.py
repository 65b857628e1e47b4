"""A test run for people: a line for each case as it ends, then what went wrong with its quotes, and the totals.

The agent's text only ever goes into `Text` objects, through `printable`, so it is never read as markup.
"""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from misstep.cli.console import ResultConsole
from misstep.cli.terminal import counted, printable
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.rules.results import RuleStatus
from misstep.repair.testing.comparing import CaseChange, Change, Comparison, Standing
from misstep.repair.testing.results import Aspect, AttemptResult, CaseResult, Mark, Status, SuiteResult
from misstep.repair.testing.suite_files import SuiteFile
from misstep.wire.runs import RunRecord
from misstep.wire.text import shorten, to_text
from misstep.wire.vocabulary import Kind

WIDEST = 120  # columns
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
_SPEAKERS = {Kind.USER: "user", Kind.LLM: "agent", Kind.RESPONSE: "agent"}


class TextOutput:
    def __init__(self, result: SuiteResult, suite: SuiteFile) -> None:
        self._result, self._console = result, ResultConsole()
        times = f", {suite.repeats} times each" if suite.repeats > 1 else ""
        against = f" against {result.target}" if result.target else ""
        self._print(
            Text.assemble((_line(suite.name), "bold"), _line(f": {counted(len(suite.cases), 'case')}{against}{times}"))
        )
        self._print(Text())

    def add(self, case: CaseResult) -> None:
        self._print(_title(case) + Text("  " + " · ".join(_facts(case)), "dim"))

    def finish(self, comparison: Comparison | None) -> None:
        result = self._result
        for first, *alike in _to_explain(result):
            self._print(Text())
            self._print(_title(first).append(f"  and {len(alike):,} more, for the same reason" if alike else "", "dim"))
            self._explain(first.telling)
        if comparison:
            self._compare(comparison)
        self._print(Text())
        for line in (_totals(result, comparison), *_rules(result), *_notes(result)):
            self._print(line)

    def _explain(self, attempt: AttemptResult) -> None:
        for speaker, words in _conversation(attempt.run)[-LAST_MESSAGES:]:
            self._print(Text(_line(words)), label=speaker, indent=2)
        if not attempt.failures:
            self._print(Text(printable(attempt.reason), _LOOKS[attempt.status][1]), indent=2)
        for mark in attempt.failures:
            self._print(Text())
            self._print(_heading(mark), indent=2)
            self._print(Text(printable(mark.reason)), indent=2)
            if mark.evidence and attempt.run:
                quote = Text(f"«{_line(mark.evidence.quote)}»", "bold yellow")
                self._print(quote, label=_source(attempt.run, mark.evidence), indent=4)

    def _compare(self, comparison: Comparison) -> None:
        changed = [case for case in comparison.cases if case.change in _CHANGES]
        self._print(Text())
        self._print(Text("Since the baseline" if changed else "Nothing has changed since the baseline.", "bold"))
        for case in changed:
            self._print(_change(case), indent=2)
            for mark in case.newly_failing:
                self._print(_heading(mark), indent=4)

    def _print(self, text: Text, *, indent: int = 0, label: str = "") -> None:
        """Wrapped lines hang under the first, and none is padded with spaces."""
        lead = " " * indent + (f"{label:<5}  " if label else "")
        width = max(min(self._console.width, WIDEST) - len(lead), 20)
        for line in text.wrap(self._console, width):
            line.rstrip()
            self._console.print(Text.assemble((lead, "cyan"), line), soft_wrap=True)
            lead = " " * len(lead)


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


def _title(case: CaseResult) -> Text:
    mark, colour = _LOOKS[case.status]
    return Text.assemble((f"{mark} ", f"bold {colour}"), (_line(case.name), "bold" if case.status.is_bad else ""))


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
        elif step.kind in _SPEAKERS and step.output and not step.internal:
            lines.append((_SPEAKERS[step.kind], to_text(step.output)))
    return lines


def _heading(mark: Mark) -> Text:
    kind = {Aspect.EXPECTATION: "Not met", Aspect.RULE: "Rule broken", Aspect.JUDGE: "Judge"}[mark.aspect]
    return Text.assemble((f"{kind}: ", "red"), (_line(mark.name), "bold red"))


def _source(run: RunRecord, evidence: Evidence) -> str:
    step = next(step for step in run.steps if step.id == evidence.step_id)
    return _SPEAKERS.get(step.kind) or printable(shorten(step.name, 28)) or step.kind.value


def _change(case: CaseChange) -> Text:
    standings = " → ".join(_standing(one) for one in (case.before, case.after) if one)
    return Text.assemble(
        (f"{case.change.replace('_', ' '):<14} ", _CHANGES[case.change]),
        _line(case.name),
        (f"  {standings}{' · the case was edited' if case.edited else ''}", "dim"),
    )


def _standing(standing: Standing) -> str:
    mixed = 0 < standing.passes < standing.attempts
    return f"passed {standing.passes} of {standing.attempts}" if mixed else standing.status.value


def _totals(result: SuiteResult, comparison: Comparison | None) -> Text:
    parts = [
        Text(counted(count, "error") if status is Status.ERROR else f"{count:,} {status}", f"bold {_LOOKS[status][1]}")
        for status, count in result.counts.items()
        if count
    ]
    flaky = sum(case.flaky for case in result.cases)
    totals = (
        Text(", ").join(parts) + Text(f" ({flaky:,} flaky)" if flaky else "") + Text(f" in {result.seconds:.1f} s.")
    )
    if comparison and comparison.regressions:
        totals.append(f" {counted(len(comparison.regressions), 'regression')}.", "bold red")
    elif comparison:
        totals.append(" No regression.", "bold green")
    return totals


def _rules(result: SuiteResult) -> Iterator[Text]:
    coverage = result.rule_coverage.values()
    if not coverage:
        return
    counts = Counter(one.status for one in coverage)
    unreached = [one.rule for one in coverage if one.status is RuleStatus.NOT_APPLICABLE]
    uncounted = counts[RuleStatus.NOT_CHECKED] + counts[RuleStatus.UNVERIFIED]
    line = Text(f"Rules: {counts[RuleStatus.FOLLOWED]:,} followed, {counts[RuleStatus.BROKEN]:,} broken")
    line.append(f", {len(unreached):,} that no case reached" if unreached else "")
    yield line.append(f", {uncounted:,} not checked" if uncounted else "", "yellow").append(".")
    for rule in unreached[:RULES_NAMED]:
        yield Text(f"  Not reached: {_line(rule.text)}", "dim")


def _notes(result: SuiteResult) -> Iterator[Text]:
    usage = result.usage
    if result.model:
        cost = "" if usage.cost is None else f", ${usage.cost:.4f}"
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        yield Text(f"Model {_line(result.model)}: {tokens:,} tokens{cost}.", "dim")
    elif any(mark.status is Status.UNCHECKED for case in result.cases for mark in case.marks.values()):
        yield Text(
            "No model was used. Personas, outcomes in words and rules with no binding need --model provider:model.",
            "dim",
        )
