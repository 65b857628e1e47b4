"""A session's report as a document."""

from collections.abc import Iterator, Mapping
from datetime import UTC

from misstep.exports.dialogue import dialogue_blocks
from misstep.exports.document import Advice, Block, Card, Document, Excerpt, Heading, Headline, Note, Table, Tag
from misstep.exports.rules import rule_blocks
from misstep.exports.wording import BAND_TONES, Tone, moment, spoken
from misstep.judging.diagnostics.report import Assessed, Citation, Finding, Severity
from misstep.monitor.health.occurrences import occurrences_of
from misstep.monitor.health.reports import SessionReport
from misstep.monitor.health.wording import ASSESSED, BANDS, INTERVENTIONS
from misstep.runs.model import Run
from misstep.wire.wording import counted

SUPPORTING_SHOWN = 2  # quotes beside each offending one; a storm of calls has dozens

_SEVERITY_TONES: dict[Severity, Tone] = {
    Severity.LOW: "plain",
    Severity.MEDIUM: "warn",
    Severity.HIGH: "orange",
    Severity.CRITICAL: "bad",
}
_ASSESSED_TONES: dict[Assessed, Tone] = {Assessed.IN_PART: "warn", Assessed.NOT_ASSESSED: "warn"}


def session_document(report: SessionReport, runs: Mapping[str, Run], *, of_runs: int) -> Document:
    """`runs` are those that the report was made from, by id, and `of_runs` how many the session has."""
    read = len(report.run_ids)
    return Document(
        kind="Session report",
        title=report.id,
        facts=[
            report.agent,
            counted(read, "run") if read >= of_runs else f"The last {read:,} of {of_runs:,} runs",
            moment(report.started_at),
            "In progress" if report.status == "in_progress" else "Complete",
        ],
        made_at=report.made_at,
        blocks=[
            _headline(report),
            *_findings(report),
            *_assessments(report),
            *_rules(report),
            *_dialogue(report, runs),
        ],
    )


def _headline(report: SessionReport) -> Headline:
    if not report.scored:
        return Headline(figure="–", unit="no health score", verdict="Not assessed", tone="plain", text=report.summary)
    return Headline(
        figure=str(report.health_score),
        unit="health, out of 100",
        verdict=BANDS[report.band],
        tone=BAND_TONES[report.band],
        text=report.summary,
    )


def _findings(report: SessionReport) -> Iterator[Block]:
    if report.findings:
        yield Heading("Findings", "The costliest first. Those above 75% confidence are marked reliable.")
        yield from (_card(report, finding) for finding in report.findings)


def _card(report: SessionReport, finding: Finding) -> Card:
    sure = f"{finding.confidence:.0%} sure"
    found_by = (
        f"the judge {spoken(finding.judge)}" if finding.judge else "a model" if finding.engine == "model" else "code"
    )
    times = [f"{finding.occurrences:,} times"] if finding.occurrences > 1 else []
    return Card(
        title=finding.title,
        tone=_SEVERITY_TONES[finding.severity],
        tags=[
            Tag(spoken(finding.severity), _SEVERITY_TONES[finding.severity]),
            Tag(f"Reliable, {sure}" if finding.reliable else f"Unconfirmed, {sure}"),
        ],
        text=" · ".join([spoken(finding.pattern), *times, f"found by {found_by}", finding.id]),
        excerpts=[
            Excerpt(
                source=_place(one.offending) if one.offending else "",
                remark=one.text,
                text=one.offending.quote if one.offending else "",
                beside=[other.quote for other in one.supporting[:SUPPORTING_SHOWN]],
            )
            for one in occurrences_of(finding)
        ],
        advice=[
            Advice(action=one.action, reason=one.rationale, kind=INTERVENTIONS[one.intervention_type])
            for one in report.recommendations_for(finding)
        ],
    )


def _place(citation: Citation) -> str:
    return f"Turn {citation.turn}" + (f" · {citation.at.astimezone(UTC):%H:%M:%S} UTC" if citation.at else "")


def _assessments(report: SessionReport) -> Iterator[Block]:
    yield Heading("What was looked for", "The score counts only what was assessed.")
    rows: list[list[str | Tag]] = [
        [spoken(one.pattern), Tag(ASSESSED[one.assessed], _ASSESSED_TONES.get(one.assessed, "good")), one.note]
        for one in report.assessments
    ]
    yield Table(headings=["Pattern", "Assessed", "How"], rows=rows, wide=[2])
    if report.dropped_findings:
        yield Note(f"{counted(report.dropped_findings, 'finding')} of the model's had no true quote and went unused.")


def _rules(report: SessionReport) -> Iterator[Block]:
    if report.rules:
        yield from rule_blocks(report.rules.report, version=report.rules.version)


def _dialogue(report: SessionReport, runs: Mapping[str, Run]) -> Iterator[Block]:
    offending = (one.offending for finding in report.findings for one in occurrences_of(finding))
    return dialogue_blocks(runs, flagged={(one.run_id, one.step_id) for one in offending if one})
