"""A session's diagnostic report, from its runs and their verdicts. No database, and no model is called."""

from collections.abc import Iterator, Sequence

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

__all__ = ["ModelReading", "SessionTurn", "diagnose"]


def diagnose(
    turns: Sequence[SessionTurn], *, rules: RuleReport | None = None, model_reading: ModelReading | None = None
) -> Report:
    """`turns` come oldest first. Only the first needs its context: the others have the turns before them.

    `rules` is the result of checking the same turns. The rules that they broke count as instruction drift.
    """
    conversation = Conversation(turns)
    sightings = [
        *from_verdicts(conversation),
        *(from_rules(conversation, rules) if rules else ()),
        *_from_code(conversation),
        *_from_model(conversation, model_reading),
    ]
    advised = findings_from(conversation, sightings)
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


def _from_code(conversation: Conversation) -> Iterator[Sighting]:
    knows_the_wording = conversation.reading.known_language is not None
    for pattern, detect in DETECTORS.items():
        for sign in detect(conversation) if knows_the_wording or pattern is Pattern.TOOL_MISUSE else ():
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
