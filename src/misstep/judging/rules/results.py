"""What checking a conversation rule by rule gives, and its JSON form."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

from misstep.infra.lazy import lazy
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.rules.rule import Rule
from misstep.wire.vocabulary import Engine

NO_RULE_APPLIED = "No rule applied to this conversation."


class RuleStatus(StrEnum):
    """In the order of a report."""

    BROKEN = "broken"
    UNVERIFIED = "unverified"  # the quote given as proof is not in the conversation
    NOT_CHECKED = "not_checked"
    FOLLOWED = "followed"
    NOT_APPLICABLE = "not_applicable"


_PLACES = {status: place for place, status in enumerate(RuleStatus)}
_BY_NAME = {status.value: status for status in RuleStatus}
_RULE_DETAILS = ("step", "when", "binding", "bound_by", "required")


@dataclass(frozen=True, kw_only=True)
class RuleResult:
    rule: Rule
    status: RuleStatus
    reason: str
    evidence: Evidence | None = None  # a broken rule always has it
    run_index: int | None = None  # which of the conversation's runs holds the evidence, from 0
    engine: Engine | None = None  # None: nothing looked at the rule

    @property
    def quote(self) -> str | None:
        return self.evidence.quote if self.evidence else None

    @property
    def partial(self) -> bool:
        """Followed as far as code can tell, which is only a part of what the rule says."""
        return self.rule.partial and self.engine is Engine.CHECK and self.status is RuleStatus.FOLLOWED

    def to_dict(self) -> dict[str, Any]:
        return dict(self._fields)

    @lazy
    def json(self) -> str:
        return json.dumps(self._fields)

    @lazy
    def _fields(self) -> dict[str, Any]:
        """Kept, since one result stands for an unchecked rule in every report. Empty extras are left out."""
        rule = self.rule
        fields: dict[str, Any] = {"rule": rule.text, "id": rule.id, "status": self.status.value}
        fields |= {"quote": self.quote, "reason": self.reason}
        fields |= {name: value for name in (*_RULE_DETAILS, "partial") if (value := getattr(rule, name))}
        if self.engine:
            fields["engine"] = self.engine.value
        if self.evidence:
            fields |= {"evidence": dict(vars(self.evidence)), "run_index": self.run_index}
        return fields

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        details = {name: fields[name] for name in (*_RULE_DETAILS, "partial", "id") if name in fields}
        return cls(
            rule=Rule.model_construct(text=fields["rule"], **details),  # a past report keeps its rule as it was
            status=RuleStatus(fields["status"]),
            reason=fields["reason"],
            evidence=Evidence(**fields["evidence"]) if "evidence" in fields else None,
            run_index=fields.get("run_index"),
            engine=Engine(fields["engine"]) if "engine" in fields else None,
        )


@dataclass(frozen=True, kw_only=True)
class RuleReport:
    """Build one with `RuleReport.of`, which puts the results in order."""

    results: tuple[RuleResult, ...]  # broken, then uncounted, followed, and those that did not apply

    @classmethod
    def of(cls, results: Iterable[RuleResult]) -> Self:
        return cls(results=tuple(sorted(results, key=lambda result: _PLACES[result.status])))

    @lazy
    def counts(self) -> Counter[RuleStatus]:
        return Counter([result.status for result in self.results])

    def having(self, *statuses: RuleStatus) -> list[RuleResult]:
        return [result for result in self.results if result.status in statuses]

    @lazy
    def broken(self) -> list[RuleResult]:
        return list(self.results[: self.counts[RuleStatus.BROKEN]])

    @lazy
    def counted(self) -> int:
        return self.counts[RuleStatus.FOLLOWED] + self.counts[RuleStatus.BROKEN]

    @lazy
    def uncounted(self) -> int:
        return self.counts[RuleStatus.UNVERIFIED] + self.counts[RuleStatus.NOT_CHECKED]

    @property
    def required_unchecked(self) -> list[RuleResult]:
        return [one for one in self.having(RuleStatus.UNVERIFIED, RuleStatus.NOT_CHECKED) if one.rule.required]

    @property
    def strictness(self) -> int | None:
        """The share of the counted rules that were followed, from 0 to 100. None if none was counted."""
        return round(100 * self.counts[RuleStatus.FOLLOWED] / self.counted) if self.counted else None

    @property
    def for_review_only(self) -> bool:
        """More rules went uncounted than counted, so `strictness` does not speak for the conversation."""
        return self.uncounted > self.counted

    @property
    def no_rule_applied(self) -> bool:
        """Every rule was checked, and none came up."""
        return not self.counted and not self.uncounted

    def to_dict(self) -> dict[str, Any]:
        """JSON, from which `from_dict` makes an equal report."""
        return self._totals() | {"results": [result.to_dict() for result in self.results]}

    def to_json(self) -> str:
        """`to_dict` encoded. Most of it is the results of unchecked rules, which are encoded once for all reports."""
        results = ", ".join([result.json for result in self.results])
        return f'{json.dumps(self._totals()).removesuffix("}")}, "results": [{results}]}}'

    def _totals(self) -> dict[str, Any]:
        return {
            "strictness": self.strictness,
            "for_review_only": self.for_review_only,
            "no_rule_applied": self.no_rule_applied,
            "counts": {name: self.counts.get(status, 0) for name, status in _BY_NAME.items()},
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        return cls.of(map(RuleResult.from_dict, fields["results"]))
