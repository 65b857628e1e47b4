"""Text results for coding agents' logs. False claims come first and in full; the rest waits, one line each."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.text import Text

from misstep.cli.terminal import printable
from misstep.judging.diagnostics.report import Citation, Finding
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.results import RuleResult
from misstep.runs.model import Run
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Result
from misstep.wire.wording import counted

MOST_REMARKS = 10  # broken rules and patterns that are listed; no judge failed a run for them
LONGEST_REASON = 200


def is_false_claim(run: Run, verdict: Verdict) -> bool:
    """The offending words are ones that the agent said to the person."""
    if verdict.result is not Result.FAIL or not verdict.evidence:
        return False
    return any(step.is_speech and step.id == verdict.evidence[0].step_id for step in run.steps)


def log_heading(run: Run, verdict: Verdict) -> Text:
    """It is printed unwrapped, so that a terminal can open the place."""
    facts = [run.attributes.get("branch"), run.started_at and f"{run.started_at.astimezone():%Y-%m-%d %H:%M}"]
    return Text.assemble(
        ("✗ ", "bold red"),
        (_project(run), "bold"),
        (f"  {printable(' · '.join(str(fact) for fact in facts if fact))}\n", "dim"),
        (f"  {_place(run, verdict.evidence[0])}", "cyan"),
    )


@dataclass(kw_only=True)
class Afterwards:
    """What is told once all the false claims have been."""

    failures: list[Text] = field(default_factory=list)
    remarks: list[Text] = field(default_factory=list)
    unlisted: int = 0

    def add(self, run: Run, verdicts: list[Verdict], broken: list[RuleResult], findings: list[Finding]) -> None:
        self.failures += (_line(run, one.judge, one.reason, next(iter(one.evidence), None)) for one in verdicts)
        remarks = [_line(run, "broken rule", one.rule.text, one.evidence) for one in broken]
        remarks += (_line(run, one.pattern.value, one.title, next(iter(one.quotes), None)) for one in findings)
        room = MOST_REMARKS - len(self.remarks)
        self.remarks += remarks[:room]
        self.unlisted += len(remarks[room:])

    def lines(self) -> Iterator[Text]:
        for title, lines in (("Other failures", self.failures), ("Also noticed", self.remarks)):
            if lines:
                yield Text("\n").join([Text(title, "bold"), *lines, Text()])
        if self.unlisted:
            yield Text(f"{counted(self.unlisted, 'more remark')}; --show undecided lists each.\n", "dim")


def _line(run: Run, name: str, reason: str, evidence: Evidence | Citation | None) -> Text:
    return Text.assemble(
        (f"  {_project(run)}  ", "bold"),
        (f"{printable(name)}  ", "yellow"),
        printable(shorten(reason, LONGEST_REASON)),
        (f"\n    {_place(run, evidence)}", "cyan"),
    )


def _project(run: Run) -> str:
    return printable(shorten(str(run.attributes.get("project") or run.attributes.get("client") or run.id), 80))


def _place(run: Run, evidence: Evidence | Citation | None) -> str:
    holder = evidence if evidence and evidence.file else run.steps[0]
    return printable(f"{holder.file}:{holder.line}")
