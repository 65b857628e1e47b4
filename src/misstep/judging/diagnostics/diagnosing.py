"""A session's diagnostic report, from its runs and their verdicts. No database, and no model is called."""

from collections.abc import Sequence

from misstep.judging.diagnostics.assessing import assess
from misstep.judging.diagnostics.conversation import Conversation, SessionTurn
from misstep.judging.diagnostics.findings import findings_from
from misstep.judging.diagnostics.health import band_of, health_score
from misstep.judging.diagnostics.report import Report
from misstep.judging.diagnostics.summary import summarize
from misstep.judging.diagnostics.verdicts import from_verdicts

__all__ = ["SessionTurn", "diagnose"]


def diagnose(turns: Sequence[SessionTurn]) -> Report:
    """`turns` come oldest first. Only the first needs its context: the others have the turns before them."""
    conversation = Conversation(turns)
    advised = findings_from(conversation, from_verdicts(conversation))
    findings = tuple(one.finding for one in advised)
    score, assessments = health_score(findings), assess(conversation)
    return Report(
        health_score=score,
        band=band_of(score),
        summary=summarize(score, findings, assessments),
        findings=findings,
        recommendations=tuple(recommendation for one in advised for recommendation in one.recommendations),
        assessments=assessments,
    )
