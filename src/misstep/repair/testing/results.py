"""How an attempt, a case and a whole test run came out, and their JSON form."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, ValidationError, computed_field

from misstep.infra.llm.usage import Usage
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.judges.strictness import Strictness
from misstep.judging.judges.verdict import Verdict, current
from misstep.judging.rules.results import RuleReport, RuleResult, RuleStatus
from misstep.repair.testing.cases import Case
from misstep.wire.errors import InvalidInput
from misstep.wire.runs import RunRecord
from misstep.wire.shapes import InvalidFields, Moment, Shape
from misstep.wire.text import parse_json
from misstep.wire.vocabulary import Engine, Result

FORMAT_VERSION = 1


class Status(StrEnum):
    """Worst first."""

    FAILED = "failed"
    ERROR = "error"  # the agent or a model gave no answer
    UNCHECKED = "unchecked"  # nothing could be decided
    PASSED = "passed"

    @property
    def is_bad(self) -> bool:
        return self in (Status.FAILED, Status.ERROR)


class Aspect(StrEnum):
    EXPECTATION = "expectation"
    RULE = "rule"
    JUDGE = "judge"


_OF_VERDICT = {
    Result.FAIL: Status.FAILED,
    Result.ERROR: Status.ERROR,
    Result.UNCERTAIN: Status.UNCHECKED,
    Result.PASS: Status.PASSED,
}
_OF_RULE = {RuleStatus.BROKEN: Status.FAILED, RuleStatus.FOLLOWED: Status.PASSED}


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=list(Status).index, default=Status.UNCHECKED)


class _SavedRule(Shape):
    """What `RuleResult.to_dict` writes. The binding is not parsed, since a past report keeps its rule as it was."""

    rule: str = Field(min_length=1)
    id: str = Field(min_length=1)
    status: RuleStatus
    reason: str
    step: str | None = None
    when: str | None = None
    binding: str | None = None
    bound_by: Literal["compiler", "person"] | None = None
    required: bool = False
    partial: bool = False
    engine: Engine | None = None
    evidence: Evidence | None = None
    run_index: int | None = Field(default=None, ge=0)


class _SavedReport(Shape):
    results: list[_SavedRule]


def _report(value: Any) -> RuleReport:
    if isinstance(value, RuleReport):
        return value
    return RuleReport.from_dict(_SavedReport.model_validate(value).model_dump(exclude_none=True))


_Rules = Annotated[
    RuleReport,
    PlainValidator(_report, json_schema_input_type=dict[str, Any]),
    PlainSerializer(RuleReport.to_dict, return_type=dict[str, Any]),
]


class ExpectationResult(Shape):
    name: str = Field(description='The expectation in words, such as `says "30 days"`.')
    status: Status
    reason: str
    evidence: Evidence | None = None


@dataclass(frozen=True, kw_only=True)
class Mark:
    """What one expectation, rule or judge said of an attempt."""

    aspect: Aspect
    key: str  # the same from one test run to the next
    name: str
    status: Status
    reason: str
    evidence: Evidence | None = None

    @classmethod
    def of_expectation(cls, result: ExpectationResult) -> Self:
        return cls(aspect=Aspect.EXPECTATION, key=result.name, **dict(result))

    @classmethod
    def of_rule(cls, result: RuleResult) -> Self:
        return cls(
            aspect=Aspect.RULE,
            key=result.rule.id,
            name=result.rule.text,
            status=_OF_RULE.get(result.status, Status.UNCHECKED),
            reason=result.reason,
            evidence=result.evidence,
        )

    @classmethod
    def of_verdict(cls, verdict: Verdict) -> Self:
        return cls(
            aspect=Aspect.JUDGE,
            key=verdict.judge,
            name=verdict.judge,
            status=_OF_VERDICT[verdict.result],
            reason=verdict.reason,
            evidence=next(iter(verdict.evidence), None),
        )


class AttemptResult(Shape):
    status: Status
    reason: str = Field(description="Why, in a sentence or two.")
    run: RunRecord | None = Field(default=None, description="The runs of all its turns as one. Evidence points here.")
    expectations: list[ExpectationResult] = Field(default=[])
    verdicts: list[Verdict] = Field(default=[], description="Every engine's.")
    rules: _Rules | None = Field(default=None, description="Null with no target agent, or no known instructions.")
    strictness: Strictness | None = Field(default=None, description="Null where `rules` is.")
    seconds: float = Field(default=0, description="That the conversation took.")
    usage: Usage = Field(default=Usage(), description="Of the models that played the person and graded.")

    @property
    def marks(self) -> list[Mark]:
        """A rule that did not apply has none."""
        rules = self.rules.results if self.rules else ()
        return [
            *map(Mark.of_expectation, self.expectations),
            *(Mark.of_rule(one) for one in rules if one.status is not RuleStatus.NOT_APPLICABLE),
            *map(Mark.of_verdict, current(self.verdicts)),
        ]

    @property
    def failures(self) -> list[Mark]:
        return [mark for mark in self.marks if mark.status is Status.FAILED]


class CaseResult(Shape):
    key: str
    name: str
    fingerprint: str = Field(default="", description="Differs once the case has been edited.")
    tags: list[str] = Field(default=[])
    rule: str | None = Field(default=None, description="The rule that the case pushes against.")
    attempts: list[AttemptResult] = Field(min_length=1)

    @classmethod
    def of(cls, case: Case, attempts: Iterable[AttemptResult]) -> Self:
        about = {"name": case.name, "fingerprint": case.fingerprint, "tags": case.tags, "rule": case.rule}
        return cls.model_validate({"key": case.identity, "attempts": list(attempts), **about})

    @computed_field(description="The worst of its attempts.")  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        return worst(attempt.status for attempt in self.attempts)

    @computed_field(description="Some attempts passed, and some failed or broke off.")  # type: ignore[prop-decorator]
    @property
    def flaky(self) -> bool:
        return self.passes > 0 and self.status.is_bad

    @property
    def passes(self) -> int:
        return sum(attempt.status is Status.PASSED for attempt in self.attempts)

    @property
    def telling(self) -> AttemptResult:
        """The first attempt that came out as the case did."""
        status = self.status
        return next(attempt for attempt in self.attempts if attempt.status is status)

    @cached_property
    def marks(self) -> dict[tuple[Aspect, str], Mark]:
        """The worst that each expectation, rule and judge said of any attempt."""
        marks: dict[tuple[Aspect, str], Mark] = {}
        for mark in (mark for attempt in self.attempts for mark in attempt.marks):
            known = marks.setdefault((mark.aspect, mark.key), mark)
            if known is not mark and worst([known.status, mark.status]) is not known.status:
                marks[mark.aspect, mark.key] = mark
        return marks


class SuiteResult(Shape):
    """One test run."""

    format_version: int = FORMAT_VERSION
    suite: str
    target: str | None = Field(default=None, description="The agent under test, in words.")
    model: str | None = Field(default=None, description="The model that played people and graded.")
    started_at: Moment | None = None
    seconds: float = 0
    cases: list[CaseResult]

    @computed_field(description="Of cases, by status.")  # type: ignore[prop-decorator]
    @property
    def counts(self) -> dict[Status, int]:
        counted = Counter(case.status for case in self.cases)
        return {status: counted[status] for status in Status}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        """Passed if no case failed or broke off, and at least one passed."""
        found = worst(case.status for case in self.cases)
        return Status.PASSED if found is Status.UNCHECKED and self.counts[Status.PASSED] else found

    @property
    def usage(self) -> Usage:
        return sum((attempt.usage for case in self.cases for attempt in case.attempts), Usage())

    @property
    def required_unchecked(self) -> list[RuleResult]:
        """Each required rule that some finished conversation was not checked against."""
        finished = (attempt for attempt in self._attempts() if attempt.status is not Status.ERROR)
        found = (one for attempt in finished if attempt.rules for one in attempt.rules.required_unchecked)
        return list({one.rule.id: one for one in found}.values())

    @property
    def rule_coverage(self) -> dict[str, RuleResult]:
        """By rule id, a result that shows the most that any attempt made of the rule: broken, followed, or neither."""
        order = [RuleStatus.BROKEN, RuleStatus.FOLLOWED, RuleStatus.NOT_APPLICABLE]
        order += [status for status in RuleStatus if status not in order]
        best: dict[str, RuleResult] = {}
        for result in (one for attempt in self._attempts() if attempt.rules for one in attempt.rules.results):
            best[result.rule.id] = min(best.get(result.rule.id, result), result, key=lambda r: order.index(r.status))
        return best

    def without_runs(self) -> Self:
        """Enough to compare with, and small enough to commit."""
        attempts = {"cases": {"__all__": {"attempts": {"__all__": {"run"}}}}}
        return self.model_validate(self.model_dump(exclude=attempts))

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Raises `InvalidInput`."""
        try:
            document = parse_json(text)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"it is not JSON ({error})") from None
        version = document.get("format_version") if isinstance(document, dict) else None
        if not isinstance(version, int):
            raise InvalidInput('it is not the result of a test run, which has a "format_version"')
        if version > FORMAT_VERSION:
            raise InvalidInput(f"it has format {version}, and this Misstep reads up to {FORMAT_VERSION}; upgrade it")
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            raise InvalidFields(error) from None

    def _attempts(self) -> Iterator[AttemptResult]:
        return (attempt for case in self.cases for attempt in case.attempts)
