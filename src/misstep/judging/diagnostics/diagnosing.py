"""A session's diagnostic report, from its runs and their verdicts. No database, and no model is called."""

from collections.abc import Sequence

from misstep.judging.diagnostics.assessing import assess
from misstep.judging.diagnostics.conversation import Conversation, SessionTurn
from misstep.judging.diagnostics.findings import findings_from
from misstep.judging.diagnostics.health import band_of, health_score
from misstep.judging.diagnostics.report import Report
from misstep.judging.diagnostics.signs import ModelReading, Sighting
from misstep.judging.diagnostics.summary import summarize
from misstep.judging.diagnostics.verdicts import from_verdicts

__all__ = ["ModelReading", "SessionTurn", "diagnose"]


def diagnose(turns: Sequence[SessionTurn], *, model_reading: ModelReading | None = None) -> Report:
    """`turns` come oldest first. Only the first needs its context: the others have the turns before them."""
    conversation = Conversation(turns)
    advised = findings_from(conversation, [*from_verdicts(conversation), *_from_model(conversation, model_reading)])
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


def _from_model(conversation: Conversation, reading: ModelReading | None) -> list[Sighting]:
    sightings = reading.sightings if reading else ()
    return [one for one in sightings if all(map(conversation.still_holds, one.citations))]
