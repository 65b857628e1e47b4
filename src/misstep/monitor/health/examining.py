"""Diagnosing one stored conversation. Pure, so it can happen in a child process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from misstep.infra.discretion import error_trace
from misstep.judging.diagnostics.diagnosing import ModelReading, SessionTurn, diagnose
from misstep.judging.diagnostics.report import Assessed, Pattern, Report
from misstep.judging.evidence.quotes import Quote, verify
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.results import RuleReport
from misstep.judging.rules.rule import Rule
from misstep.runs.model import Run
from misstep.runs.packing import Turn, compress, decompress, unfold
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Engine, Result


class Diagnosis(Shape):
    """What is stored. The model's reading is kept, so that bringing the report up to date costs nothing."""

    report: Report
    model_reading: ModelReading | None = None
    rule_version: int | None = None
    broken_rules: tuple[str, ...] = ()  # their ids

    def packed(self) -> bytes:
        return compress(self.model_dump_json().encode())

    @classmethod
    def unpacked(cls, body: bytes) -> Self:
        return cls.model_validate_json(decompress(body))


@dataclass(frozen=True, kw_only=True)
class PersonSaid:
    judge: str
    result: Result
    note: str | None


@dataclass(frozen=True, kw_only=True)
class GradedTurn:
    run_id: str
    turn: Turn
    verdicts: Sequence[Verdict]
    labels: Sequence[PersonSaid]


@dataclass(frozen=True, kw_only=True)
class Assignment:
    turns: Sequence[GradedTurn]
    earlier: bytes | None = None  # the session's stored `Diagnosis`
    model_reading: ModelReading | None = None  # in place of the earlier one's
    rule_version: int | None = None
    rules: Sequence[Rule] | RuleReport | None = None  # to be checked, or checked already


@dataclass(frozen=True, kw_only=True)
class Examined:
    health_score: int | None  # None: nothing could be assessed, and 100 would flatter the agent
    patterns: frozenset[Pattern]
    body: bytes


def examine(assignment: Assignment) -> Examined:
    reading = assignment.model_reading
    if reading is None and assignment.earlier:
        reading = Diagnosis.unpacked(assignment.earlier).model_reading
    turns, rules = turns_of(assignment), assignment.rules
    checked = check_rules(rules, [turn.reading for turn in turns]) if isinstance(rules, Sequence) else rules
    report = diagnose(turns, rules=checked, model_reading=reading)
    kept = Diagnosis(
        report=report, model_reading=reading, rule_version=assignment.rule_version, broken_rules=broken_in(checked)
    )
    return Examined(
        health_score=report.health_score if is_scored(report) else None,
        patterns=frozenset(finding.pattern for finding in report.findings),
        body=kept.packed(),
    )


def examine_or_explain(assignment: Assignment) -> Examined | str:
    """A session that cannot be diagnosed gives its traceback, so that it holds up no other."""
    try:
        return examine(assignment)
    except Exception as error:
        return error_trace(error)


def broken_in(rules: RuleReport | None) -> tuple[str, ...]:
    return tuple(result.rule.id for result in rules.broken) if rules else ()


def is_scored(report: Report) -> bool:
    return bool(report.findings) or any(one.assessed is not Assessed.NOT_ASSESSED for one in report.assessments)


def turns_of(assignment: Assignment) -> list[SessionTurn]:
    runs = unfold([graded.turn for graded in assignment.turns])
    return [
        SessionTurn(run_id=graded.run_id, reading=Reading(run), verdicts=_as_labelled(run, graded))
        for graded, (_, run) in zip(assignment.turns, runs, strict=True)
    ]


def _as_labelled(run: Run, graded: GradedTurn) -> list[Verdict]:
    """A person has the last word on each judge."""
    verdicts = {verdict.judge: verdict for verdict in graded.verdicts}
    for label in graded.labels:
        said = verdicts.get(label.judge) or Verdict(
            judge=label.judge, result=Result.UNCERTAIN, engine=Engine.CHECK, reason=""
        )
        if label.result is Result.PASS:
            verdicts[label.judge] = replace(said, result=Result.PASS)
        else:
            verdicts[label.judge] = said if said.result is Result.FAIL else _failed_by_a_person(run, said, label)
    return list(verdicts.values())


def _failed_by_a_person(run: Run, said: Verdict, label: PersonSaid) -> Verdict:
    """A label names no place, so it quotes the answer, or else the last call."""
    step = run.response_step or next((step for step in reversed(run.steps) if step.is_call), None)
    evidence = step and verify(run, Quote(text=step.name if step.is_call else step.text("output"), step_id=step.id))
    reason = f"A person marked this turn as a failure. {label.note or ''}".strip()
    return replace(said, result=Result.FAIL, confidence=1.0, reason=reason, evidence=(evidence,) if evidence else ())
