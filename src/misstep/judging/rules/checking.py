"""Checking a conversation rule by rule, with code alone."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from misstep.judging.evidence.quotes import verify
from misstep.judging.evidence.reading import Reading
from misstep.judging.rules.clauses.clause import Clause, Outcome, tools_named, undecided
from misstep.judging.rules.conversation import Conversation, conversations_of
from misstep.judging.rules.language import parse_binding
from misstep.judging.rules.results import RuleReport, RuleResult, RuleStatus
from misstep.judging.rules.rule import Rule
from misstep.wire.vocabulary import Engine

_NEEDS_A_MODEL = "Needs a model or a binding."
_THE_REST = "Code checks only a part of this rule; the rest needs a model."
_WEIGHTS = ("broken", "not_checked", "followed", "not_applicable")  # of a rule's clauses, the first of these speaks

_Answer = tuple[Outcome, Conversation]


def check_rules(rules: Iterable[Rule], readings: Sequence[Reading]) -> RuleReport:
    """`readings` are the runs of one conversation, in order. Rules that are turned off are left out."""
    conversations = list(conversations_of(readings))

    known: dict[Clause, list[_Answer]] = {}  # instructions often say one thing twice

    def answers(clause: Clause) -> list[_Answer]:
        if (found := known.get(clause)) is None:
            found = known[clause] = [(clause.check(conversation), conversation) for conversation in conversations]
        return found

    return RuleReport.of(
        _result(rule, [one for clause in parse_binding(rule.binding) for one in answers(clause)], readings)
        if rule.binding and readings
        else _unchecked(rule)
        for rule in rules
        if rule.enabled
    )


@lru_cache(maxsize=4_096)
def _unchecked(rule: Rule) -> RuleResult:
    reason = "There is no run to check." if rule.binding else _NEEDS_A_MODEL
    return RuleResult(rule=rule, status=RuleStatus.NOT_CHECKED, reason=reason)


def _result(rule: Rule, answers: list[_Answer], readings: Sequence[Reading]) -> RuleResult:
    outcome, conversation = min(answers, key=lambda answer: _WEIGHTS.index(answer[0].status))
    if rule.bound_by == "person" and outcome.status != "broken" and (slip := _slip(rule, conversation)):
        outcome = undecided(slip)
    status, reason = _qualified(rule, outcome)
    if outcome.quote is None:
        return RuleResult(rule=rule, status=status, reason=reason, engine=Engine.CHECK)
    run_index = conversation.run_indexes[outcome.position]
    evidence = verify(readings[run_index].run, outcome.quote)
    if evidence is None and status is RuleStatus.BROKEN:
        status, reason = RuleStatus.UNVERIFIED, f"{reason} But the step holds no words to quote."
    place = run_index if evidence else None
    return RuleResult(rule=rule, status=status, reason=reason, evidence=evidence, run_index=place, engine=Engine.CHECK)


def _slip(rule: Rule, conversation: Conversation) -> str | None:
    clauses = parse_binding(rule.binding or "")
    return conversation.tool_names.mistyped(name for clause in clauses for name in tools_named(clause))


def _qualified(rule: Rule, outcome: Outcome) -> tuple[RuleStatus, str]:
    """A part of a rule can prove it broken. It cannot show that the other parts never came up."""
    if not rule.partial or outcome.status in ("broken", "not_checked"):
        return RuleStatus(outcome.status), outcome.reason
    status = RuleStatus.FOLLOWED if outcome.status == "followed" else RuleStatus.NOT_CHECKED
    return status, f"{outcome.reason} {_THE_REST}"
