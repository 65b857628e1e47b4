"""Results for people: each failing run with its quotes in context, then the summary.

Run text only ever goes into spans, through `printable`, so it is never read as markup or as an escape code.
"""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

from rich.console import Console, RenderableType
from rich.text import Text

from misstep.cli.console import ResultConsole
from misstep.cli.grade import Show
from misstep.cli.grade_logs import Afterwards, is_false_claim, log_heading
from misstep.cli.grade_summary import RESULT_STYLES, summary_view
from misstep.cli.layout import BLANK, SPEAKERS, WIDEST, Line, Span, indented, labelled, laid_out
from misstep.cli.terminal import printable
from misstep.judging.diagnostics.report import Band, Finding, Report
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.judges.verdict import Verdict
from misstep.judging.offline.grader import Grader
from misstep.judging.offline.results import GradedRun
from misstep.judging.rules.results import RuleResult
from misstep.runs.model import Run, Step
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Outcome, Result

CONTEXT = 60  # characters on each side of a quote
LONGEST_LINE = 200  # of a request or an answer

_SHOWN = {
    Show.FAILING: {Result.FAIL},
    Show.UNDECIDED: {Result.FAIL, Result.UNCERTAIN, Result.ERROR},
    Show.ALL: set(Result),
    Show.NONE: set(),
}
_MARKS = {Result.FAIL: "✗", Result.ERROR: "!", Result.UNCERTAIN: "?", Result.PASS: "✓"}
_BAND_STYLES = {Band.GREEN: "green", Band.YELLOW: "yellow", Band.ORANGE: "dark_orange", Band.RED: "red"}


class TextOutput:
    def __init__(self, show: Show, console: Console | None = None) -> None:
        self._shown = _SHOWN[show]
        self._console = console or ResultConsole()
        self._width = min(self._console.width, WIDEST)
        self._afterwards = Afterwards()

    def add(self, graded: GradedRun) -> None:
        # A check's fail and a model's are two proofs; a verdict that a fail overruled is noise, unless all are wanted.
        verdicts = [verdict for verdict in graded.verdicts if verdict.result in self._shown]
        if Result.PASS not in self._shown:
            verdicts = [one for one in verdicts if one in graded.current or one.result is not Result.UNCERTAIN]
        broken = graded.rules.broken if graded.rules and Result.FAIL in self._shown else []
        findings = self._new_findings(graded.report) if graded.report else []
        if graded.run.is_from_log and self._shown == {Result.FAIL}:
            claims = [verdict for verdict in verdicts if is_false_claim(graded.run, verdict)]
            self._print_claims(graded.run, claims)
            self._afterwards.add(graded.run, [one for one in verdicts if one not in claims], broken, findings)
        elif verdicts or broken or findings:
            self._print_lines(_run_view(graded, verdicts, broken, findings))

    def _print_claims(self, run: Run, claims: list[Verdict]) -> None:
        for verdict in claims:
            self._console.print(log_heading(run, verdict), soft_wrap=True)
            self._print_lines([*indented(_exchange(run, with_answer=False) + _verdict_view(run, verdict)), BLANK])

    def _new_findings(self, report: Report) -> list[Finding]:
        """Those that no verdict or rule has told already. An unsure one is shown with the undecided verdicts."""
        new = (one for one in report.findings if one.judge is None and one.kind != "broken_rule")
        return [one for one in new if (Result.FAIL if one.reliable else Result.UNCERTAIN) in self._shown]

    def finish(self, grader: Grader) -> None:
        for lines in self._afterwards.lines():
            self._console.print(lines, soft_wrap=True)
        if grader.summary.runs:
            self._print(summary_view(grader, self._console.width))

    def _print_lines(self, lines: list[Line]) -> None:
        self._console.print(laid_out(lines, self._width), soft_wrap=True)

    def _print(self, view: RenderableType) -> None:
        """Rich pads table cells with spaces, which would clutter logs and wrap when a window is narrowed."""
        options = self._console.options.update_width(self._width)
        lines = []
        for segments in self._console.render_lines(view, options, pad=False):
            lines.append(Text.assemble(*((segment.text, segment.style or "") for segment in segments)))
            lines[-1].rstrip()
        self._console.print(Text("\n").join(lines), soft_wrap=True)


def _run_view(
    graded: GradedRun, verdicts: list[Verdict], broken: list[RuleResult], findings: list[Finding]
) -> list[Line]:
    run = graded.run
    results = {verdict.result for verdict in verdicts} | ({Result.FAIL} if broken else set())
    results |= {Result.FAIL if finding.reliable else Result.UNCERTAIN for finding in findings}
    worst = next(result for result in _MARKS if result in results)
    title = [
        (f"{_MARKS[worst]} ", f"bold {RESULT_STYLES[worst]}"),
        (printable(shorten(graded.run_id, LONGEST_LINE)), "bold"),
        (f"  {printable(str(run.origin))}" if run.origin and run.id else "", "dim"),
    ]
    body = [_exchange(run), *(_verdict_view(run, verdict) for verdict in verdicts)]
    body += (_rule_view(run, result) for result in broken)
    if report := graded.report:
        if report.findings:
            title.append((f"  health {report.health_score}", _BAND_STYLES[report.band]))
        body += (_finding_view(report, finding) for finding in findings)
    return [Line(title), *indented(line for part in body for line in part), BLANK]


def _exchange(run: Run, *, with_answer: bool = True) -> list[Line]:
    said = {"Asked": run.request, "Answered": run.response if with_answer else None}
    rows = [(label, _plain(shorten(text, LONGEST_LINE))) for label, text in said.items() if text]
    if run.outcome:
        style = "green" if run.outcome is Outcome.SUCCESS else "red"
        rows.append(("Reported", [(run.outcome.replace("_", " "), style)]))
    return labelled(rows)


def _verdict_view(run: Run, verdict: Verdict) -> list[Line]:
    facts = [verdict.result.value, f"by {verdict.model or verdict.engine.value}", verdict.category]
    if verdict.score is not None:
        facts.append(f"score {verdict.score:g}")
    if verdict.confidence is not None:
        facts.append(f"confidence {verdict.confidence:.0%}")
    heading = (
        (printable(verdict.judge), f"bold {RESULT_STYLES[verdict.result]}"),
        ("  " + printable(" · ".join(filter(None, facts))), "dim"),
    )
    return _proof_view(run, heading, verdict.reason, verdict.evidence)


def _rule_view(run: Run, result: RuleResult) -> list[Line]:
    heading = (
        ("Broken rule", "bold red"),
        (f"  by {result.engine}  ", "dim"),
        (printable(shorten(result.rule.text, LONGEST_LINE * 2)), "italic"),
    )
    return _proof_view(run, heading, result.reason, filter(None, [result.evidence]))


def _finding_view(report: Report, finding: Finding) -> list[Line]:
    heading = (
        (finding.pattern.value, "bold red" if finding.reliable else "bold yellow"),
        (f"  {finding.severity} · by {finding.engine} · confidence {finding.confidence:.0%}", "dim"),
    )
    lines = list(map(_plain, finding.evidence))
    advice = [[("Try: ", "cyan"), *_plain(one.action)] for one in report.recommendations_for(finding)[:1]]
    return [BLANK, Line(heading), *map(Line, lines), *map(Line, advice)]


def _proof_view(run: Run, heading: Sequence[Span], why: str, proofs: Iterable[Evidence]) -> list[Line]:
    quotes = []
    for evidence in proofs:
        number, step = next(found for found in enumerate(run.steps, 1) if found[1].id == evidence.step_id)
        quotes.append((f"{_place(run, number, evidence)} {_source(step, evidence)}", _in_context(step, evidence)))
    return [BLANK, Line(heading), Line(_plain(why)), *indented(labelled(quotes))]


def _plain(text: str) -> Sequence[Span]:
    return [(printable(text), "")]


def _place(run: Run, step_number: int, evidence: Evidence) -> str:
    if evidence.file is None:
        return f"step {step_number}"
    is_elsewhere = evidence.file != run.steps[0].file
    return f"{printable(PurePath(evidence.file).name)}:{evidence.line}" if is_elsewhere else f"line {evidence.line}"


def _source(step: Step, evidence: Evidence) -> str:
    if step.kind in SPEAKERS:
        return SPEAKERS[step.kind]
    name = printable(shorten(step.name, 28)) or step.kind.value
    if not step.is_call:
        return name
    return f"{name} {'call' if evidence.field in ('input', 'name') else 'result'}"


def _in_context(step: Step, evidence: Evidence) -> Sequence[Span]:
    """The marks around the quote keep it visible where there is no colour."""
    text = step.text(evidence.field)
    before, after = text[max(evidence.start - CONTEXT, 0) : evidence.start], text[evidence.end : evidence.end + CONTEXT]
    if evidence.start > CONTEXT:
        before = "…" + before.split(" ", 1)[-1]
    if evidence.end + CONTEXT < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return (
        (printable(before).lstrip(), "dim"),
        (f"«{printable(evidence.quote)}»", "bold yellow"),
        (printable(after).rstrip(), "dim"),
    )
