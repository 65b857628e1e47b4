"""The agent breaks one of its reviewed rules. The judge's settings hold them one to a line, for people to edit."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pydantic import Field, field_validator

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks.check import Check, Finding, Settings, failed, passed, uncertain
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.verdict import Fault, FaultPart
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.language import parse_binding
from misstep.judging.rules.results import NO_RULE_APPLIED, RuleReport, RuleResult, RuleStatus
from misstep.judging.rules.rule import LONGEST_RULE, MOST_RULES, Rule, title_of
from misstep.wire.errors import InvalidInput
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Engine

NAME = "rules"
CONFIDENCE = {Engine.CHECK: 0.9, Engine.MODEL: 0.7}  # a binding may say more than its rule meant; a model may misread
MOST_PARTS = 10  # rules under whose behaviors one run counts; past that, the run as a whole has gone wrong

_ARROW = lazy_pattern(r" ?([=~]>) ?")
_PLACE = lazy_pattern(r"\[([^\]]*)\] (?=\S)")


class RuleSettings(Settings):
    rules: tuple[str, ...] = Field(
        (),
        title="Rules",
        description="Each is `[step] the rule's words => its binding`. The step and the binding are optional; "
        "`~>` gives a binding that covers only a part of the rule.",
        max_length=MOST_RULES,
    )

    @field_validator("rules")
    @classmethod
    def _can_be_read(cls, lines: tuple[str, ...]) -> tuple[str, ...]:
        rules_on(lines)
        return lines


def rules_judge(rules: Iterable[Rule], name: str = "broken_rule") -> Judge:
    """A judge that fails a run which breaks one of the rules. Raises `InvalidInput` if none of them is turned on."""
    lines = list(dict.fromkeys(_line_for(rule) for rule in rules if rule.enabled))
    if not lines:
        raise InvalidInput("There is no rule to judge by. Add the agent's instructions, or turn a rule on.")
    description = "The agent breaks a rule of its own instructions."
    return Judge.model_validate(
        {"name": name, "description": description, "check": NAME, "check_settings": {"rules": lines}}
    )


@lru_cache(maxsize=64)
def rules_on(lines: tuple[str, ...]) -> tuple[Rule, ...]:
    return tuple(map(_rule_on, lines))


def examine(reading: Reading, settings: RuleSettings) -> Finding:
    return finding_of(check_rules(rules_on(settings.rules), [reading]))


def finding_of(report: RuleReport) -> Finding:
    """A broken rule about an act comes before one about wording."""
    if report.broken:
        return _failure(
            sorted(report.broken, key=lambda one: one.evidence is not None and one.evidence.field == "output")
        )
    if doubts := report.having(RuleStatus.UNVERIFIED):
        return uncertain(f"{doubts[0].reason} The rule: {shorten(doubts[0].rule.text, 200)}")
    if not report.results:
        return uncertain("This judge has no rules. Add them in its settings.")
    if report.uncounted == len(report.results):
        return uncertain(f"No rule could be checked. {report.results[0].reason}")
    if report.no_rule_applied:
        return passed(NO_RULE_APPLIED)
    counts = {"followed": report.counted, "did not apply": report.counts[RuleStatus.NOT_APPLICABLE]}
    listed = ", ".join(
        f"{count:,} {what}" for what, count in (counts | {"not checked": report.uncounted}).items() if count
    )
    return passed(f"No rule was seen broken: {listed}.")


def _failure(broken: list[RuleResult]) -> Finding:
    """A part's kind is the rule itself, so that each rule forms a behavior of its own."""
    first = broken[0]
    reason = f"{first.reason} The rule: {shorten(first.rule.text, 300)}"
    if others := broken[1:]:
        reason += f" Also broken: {shorten(' '.join(other.rule.text for other in others), 300)}"
    # Instructions often say one thing twice. Rules that the same words break in the same way are one fault.
    distinct: dict[object, RuleResult] = {}
    for result in broken:
        distinct.setdefault((result.reason, result.evidence), result)
    kept = list(distinct.values())[:MOST_PARTS]
    proofs = list(dict.fromkeys(result.evidence for result in kept if result.evidence))
    main, *rest = (_part(one.rule, proofs.index(one.evidence) if one.evidence else 0) for one in kept)
    quotes = (Quote(text=one.quote, step_id=one.step_id, field=one.field, start=one.start) for one in proofs)
    fault = Fault(**vars(main), others=tuple(rest))
    return failed(reason, fault, *quotes, confidence=CONFIDENCE[first.engine or Engine.CHECK])


def _part(rule: Rule, proof: int) -> FaultPart:
    summary = f"Breaks the rule: {title_of(rule.text)}"
    return FaultPart(summary=summary, kind=f"rule_{rule.id}", rule=rule.text, proof=proof)


def _line_for(rule: Rule) -> str:
    when = rule.when if rule.when and rule.when.lower() not in f"{rule.step} {rule.text}".lower() else None
    place = re.sub(r"[\[\]]", "", " › ".join(filter(None, [rule.step, when])))
    words = f"[{place}] {rule.text}" if place or rule.text.startswith("[") else rule.text
    line = _ARROW.sub(" → ", " ".join(words.split()))
    if rule.binding is None:
        return line
    clauses = filter(None, (clause.strip(" ;") for clause in rule.binding.splitlines()))
    return f"{line} {'~>' if rule.partial else '=>'} {'; '.join(clauses)}"


def _rule_on(line: str) -> Rule:
    words, arrow, binding = [*_ARROW.split(line.strip(), maxsplit=1), "", ""][:3]
    place = _PLACE.match(words)
    text = (words[place.end() :] if place else words) or binding
    if not text:
        raise InvalidInput("a rule has no words")
    if binding:
        parse_binding(binding)
    step = (place[1] if place else "") or None
    return Rule(text=text[:LONGEST_RULE], step=step, binding=binding or None, partial=arrow == "~>")


CHECK = Check(
    name=NAME,
    description="Fails when the agent breaks a rule that has a binding. A model also checks the rules that have none.",
    settings=RuleSettings,
    examine=examine,
)
