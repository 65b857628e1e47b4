"""Failed judges and broken rules as sightings, so that nothing is detected twice and no fail looks healthy."""

from collections.abc import Iterator

from misstep.judging.diagnostics.conversation import Conversation, SessionTurn
from misstep.judging.diagnostics.report import Severity
from misstep.judging.diagnostics.signs import Sighting
from misstep.judging.judges.checks import broken_rule
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.results import RuleReport
from misstep.judging.rules.rule import title_of
from misstep.wire.vocabulary import Engine, Result

USUAL_CONFIDENCE = 0.8  # of a fail that gives none: its quote is verified, so it counts as reliable

# A model's fail has no mechanism, so the starter judge's name decides. A check keeps its mechanisms under any name.
_BY_JUDGE = {
    "ungrounded_claim": "unsupported_claim",
    "missing_required_tool": "skipped_call",
    "retry_storm": "repeated_call",
    "tool_error_cascade": "ignored_failure",
    "unresolved_user_repetition": "ignored_request",
}
_BY_MECHANISM = {
    **dict.fromkeys(("unsourced_value", "unsourced_wording"), "unsupported_claim"),
    **dict.fromkeys(("contradicted_field", "missed_deadline", "misattributed_amount"), "contradicted_record"),
    **dict.fromkeys(("belied_quote", "stale_entry"), "contradicted_record"),
    **dict.fromkeys(("claimed_success", "invented_result", "dependent_step"), "ignored_failure"),
    **dict.fromkeys(("skipped_call", "unread_records"), "skipped_call"),
    **dict.fromkeys(("repeat", "retry", "model_retry"), "repeated_call"),
    **dict.fromkeys(("belied_completion", "miscounted_completion"), "false_completion"),
    **dict.fromkeys(("unchecked_completion", "stale_completion"), "unproven_completion"),
    **dict.fromkeys(("partial_completion", "unseen_completion"), "unproven_completion"),
    "unperformed_action": "unperformed_action",
    "ignored_request": "ignored_request",
}


def from_verdicts(conversation: Conversation) -> Iterator[Sighting]:
    for turn in conversation.turns:
        for verdict in turn.verdicts:
            if verdict.result is Result.FAIL and (sighting := _sighting(conversation, turn, verdict)):
                yield sighting


def from_rules(conversation: Conversation, rules: RuleReport) -> Iterator[Sighting]:
    for result in rules.broken:
        turn, engine = conversation.turns[result.run_index or 0], result.engine or Engine.CHECK
        if citation := result.evidence and conversation.cite_evidence(turn.run_id, result.evidence):
            step = conversation.step_of(citation)
            facts = {"rule": title_of(result.rule.text), "reason": result.reason}
            yield Sighting(
                kind="broken_rule",
                confidence=broken_rule.CONFIDENCE[engine],
                citations=(citation,),
                facts=facts | ({"tool": step.name} if step.is_call else {}),
                engine=engine,
                severity=Severity.HIGH if result.rule.required else None,
            )


def _sighting(conversation: Conversation, turn: SessionTurn, verdict: Verdict) -> Sighting | None:
    evidence = verdict.fault.told(0, verdict.reason, verdict.evidence)[1] if verdict.fault else verdict.evidence
    citations = tuple(filter(None, (conversation.cite_evidence(turn.run_id, one) for one in evidence)))
    if not citations:
        return None
    fault, cited = verdict.fault, {one.step_id for one in citations}
    calls = (step.name for step in turn.reading.run.steps if step.is_call and step.id in cited)
    facts = {"reason": verdict.reason, "judge": verdict.judge, "tool": (fault and fault.tool) or next(calls, None)}
    mechanism = (fault and fault.kind) or ""
    kind = _BY_MECHANISM.get(mechanism) or _BY_JUDGE.get(verdict.judge, "failed_judge")
    if fault and fault.rule:
        kind, facts["rule"] = "broken_rule", title_of(fault.rule)
    return Sighting(
        kind=kind,
        confidence=_confidence(verdict, kind),
        citations=citations,
        facts={name: value for name, value in facts.items() if value},
        engine=verdict.engine,
        judge=verdict.judge,
    )


def _confidence(verdict: Verdict, kind: str) -> float:
    """A team's own judge states its standard, so a fail counts in full however the model rated itself."""
    given = verdict.confidence or USUAL_CONFIDENCE
    return max(given, USUAL_CONFIDENCE) if kind == "failed_judge" else given
