"""Which rules a graded run is checked against, and running totals of the outcome."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from misstep.judging.evidence.reading import Reading
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.compiler.toolbox import tools_of
from misstep.judging.rules.files import rules_in_force
from misstep.judging.rules.results import RuleReport, RuleStatus
from misstep.judging.rules.rule import MOST_RULES, Rule


@dataclass(frozen=True, kw_only=True)
class RuleSource:
    instructions: str | None = None  # in place of each run's system prompt
    own: Sequence[Rule] = ()  # from a file: bindings for those rules, and further rules
    by_model: bool = True  # a model, if one is named, checks what code could not

    def check(self, reading: Reading) -> RuleReport | None:
        """None for a run that has no rules."""
        instructions = self.instructions or reading.run.system_prompt
        if not instructions and not self.own:
            return None
        report = check_rules(rules_in_force(instructions, self.own, tools_of(reading.run)), [reading])
        return report if report.results else None


@dataclass(kw_only=True)
class BrokenRule:
    rule: str
    runs: int = 0


@dataclass(kw_only=True)
class RuleTally:
    runs: int = 0  # that had rules
    breaking: int = 0  # runs that broke at least one
    results: Counter[RuleStatus] = field(default_factory=Counter)
    broken: dict[str, BrokenRule] = field(default_factory=dict)  # by id, and at most `MOST_RULES` of them

    @property
    def most_broken(self) -> list[BrokenRule]:
        return sorted(self.broken.values(), key=lambda one: -one.runs)

    def add(self, report: RuleReport) -> None:
        self.runs += 1
        self.breaking += bool(report.broken)
        self.results.update(report.counts)
        for result in report.broken:
            if result.rule.id in self.broken or len(self.broken) < MOST_RULES:
                self.broken.setdefault(result.rule.id, BrokenRule(rule=result.rule.text)).runs += 1

    def to_dict(self) -> dict[str, Any]:
        return {
            "runs": self.runs,
            "breaking": self.breaking,
            "counts": {status.value: self.results[status] for status in RuleStatus},
            "broken": [vars(one) for one in self.most_broken],
        }
