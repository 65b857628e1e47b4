"""The model's part of a judge that carries rules: it checks those that code could not."""

from misstep.infra.llm.client import Llm
from misstep.infra.llm.usage import Usage
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks.broken_rule import RuleSettings, finding_of, rules_on
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.model_checking import check_with_model, estimate_tokens
from misstep.judging.rules.results import RuleReport, RuleStatus
from misstep.wire.vocabulary import Engine, Result


async def grade_rules(judge: Judge, reading: Reading, llm: Llm) -> tuple[Verdict, Usage]:
    """Code's breaks count here too, so that the two engines do not seem to disagree over a rule that only one read."""
    checked = await check_with_model(_by_code(judge, reading), [reading], llm)
    report, finding = checked.report, finding_of(checked.report)
    result, reason = finding.result, finding.reason
    if checked.failure and result is not Result.FAIL:
        result, reason = Result.ERROR, str(checked.failure)
    elif result is Result.PASS and (skipped := report.having(RuleStatus.NOT_CHECKED)):
        result, reason = Result.UNCERTAIN, f"{reason} {skipped[0].reason}"
    proofs = {(one.evidence.step_id, one.evidence.quote): one.evidence for one in report.broken if one.evidence}
    evidence = tuple(dict.fromkeys(proofs[quote.step_id or "", quote.text] for quote in finding.quotes))
    verdict = Verdict(
        judge=judge.name,
        result=result,
        engine=Engine.MODEL,
        reason=reason,
        confidence=finding.confidence,
        evidence=evidence,
        fault=finding.fault,
    )
    return verdict, checked.usage


def estimate_rule_tokens(judge: Judge, reading: Reading) -> Usage:
    return estimate_tokens(_by_code(judge, reading), [reading])


def _by_code(judge: Judge, reading: Reading) -> RuleReport:
    return check_rules(rules_on(RuleSettings.model_validate(judge.check_settings).rules), [reading])
