"""A session's diagnostic report, from its runs and their verdicts. No database, and no model is called."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from misstep.judging.diagnostics.assessing import assess
from misstep.judging.diagnostics.conversation import Conversation, SessionTurn
from misstep.judging.diagnostics.findings import findings_from
from misstep.judging.diagnostics.health import band_of, health_score
from misstep.judging.diagnostics.patterns import DETECTORS
from misstep.judging.diagnostics.report import Pattern, Report
from misstep.judging.diagnostics.signs import ModelReading, Sighting
from misstep.judging.diagnostics.summary import summarize
from misstep.judging.diagnostics.verdicts import from_rules, from_verdicts
from misstep.judging.rules.results import RuleReport

__all__ = ["ModelReading", "Session", "SessionTurn", "diagnose", "diagnose_each"]


@dataclass(frozen=True, kw_only=True)
class Session:
    turns: Sequence[SessionTurn]
    rules: RuleReport | None
    model_reading: ModelReading | None


def diagnose(
    turns: Sequence[SessionTurn], *, rules: RuleReport | None = None, model_reading: ModelReading | None = None
) -> Report:
    """`turns` come oldest first. Only the first needs its context: the others have the turns before them.

    `rules` is the result of checking the same turns. The rules that they broke count as instruction drift.
    """
    return diagnose_each([Session(turns=turns, rules=rules, model_reading=model_reading)])[0]


def diagnose_each(sessions: Sequence[Session]) -> list[Report]:
    """Each detector goes through all the sessions before the next begins, which keeps it in the processor's caches."""
    cases: list[tuple[Session, Conversation, list[Sighting]]] = [(one, Conversation(one.turns), []) for one in sessions]
    for session, conversation, sightings in cases:
        sightings += from_verdicts(conversation)
        sightings += from_rules(conversation, session.rules) if session.rules else ()
    for pattern in DETECTORS:
        for _, conversation, sightings in cases:
            sightings += _from_code(conversation, pattern)
    return [_report(conversation, sightings, session.model_reading) for session, conversation, sightings in cases]


def _report(conversation: Conversation, by_code: list[Sighting], model_reading: ModelReading | None) -> Report:
    advised = findings_from(conversation, by_code + _from_model(conversation, model_reading))
    findings = tuple(one.finding for one in advised)
    score, assessments = health_score(findings), assess(conversation, model_reading)
    return Report(
        health_score=score,
        band=band_of(score),
        summary=summarize(score, findings, assessments),
        findings=findings,
        recommendations=tuple(recommendation for one in advised for recommendation in one.recommendations),
        assessments=assessments,
        model=model_reading.model if model_reading else None,
        dropped_findings=model_reading.dropped if model_reading else 0,
    )


def _from_code(conversation: Conversation, pattern: Pattern) -> Iterator[Sighting]:
    if conversation.reading.known_language is None and pattern is not Pattern.TOOL_MISUSE:
        return  # the others go by wording
    for sign in DETECTORS[pattern](conversation):
        citations = [conversation.cite(quote) for quote in sign.quotes]
        if citations and citations[0]:
            yield Sighting(
                kind=sign.kind,
                confidence=sign.confidence,
                citations=tuple(dict.fromkeys(filter(None, citations))),
                facts=sign.facts,
                severity=sign.severity,
            )


def _from_model(conversation: Conversation, reading: ModelReading | None) -> list[Sighting]:
    sightings = reading.sightings if reading else ()
    return [one for one in sightings if all(map(conversation.still_holds, one.citations))]
