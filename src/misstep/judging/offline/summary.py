"""Running totals over graded runs. They take the same memory for ten runs or ten million."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from misstep.infra.llm.usage import Usage
from misstep.judging.diagnostics.report import Assessed, Band, Pattern, Report
from misstep.judging.judges.verdict import Verdict
from misstep.judging.offline.results import GradedRun
from misstep.judging.offline.rules import RuleTally
from misstep.wire.vocabulary import Engine, Outcome, Result


@dataclass(kw_only=True)
class JudgeTally:
    results: Counter[Result] = field(default_factory=Counter)  # of the verdicts that stand
    engines: set[Engine] = field(default_factory=set)  # those that graded at least one run
    filtered_out: int = 0
    categories: Counter[str] = field(default_factory=Counter)
    scores: int = 0
    score_total: float = 0
    first_uncertain: str | None = None  # a reason, to show as an example

    @property
    def fail_rate(self) -> float | None:
        """Only pass and fail count, so a judge that cannot tell does not read as a failing agent."""
        decided = self.results[Result.FAIL] + self.results[Result.PASS]
        return self.results[Result.FAIL] / decided if decided else None

    @property
    def mean_score(self) -> float | None:
        return self.score_total / self.scores if self.scores else None

    def add(self, verdict: Verdict, *, stands: bool) -> None:
        if verdict.result is not Result.ERROR:
            self.engines.add(verdict.engine)
        if verdict.category is not None:
            self.categories[verdict.category] += 1
        if verdict.score is not None:
            self.scores += 1
            self.score_total += verdict.score
        if stands:
            self.results[verdict.result] += 1
        if stands and verdict.result is Result.UNCERTAIN and self.first_uncertain is None:
            self.first_uncertain = verdict.reason

    def to_dict(self) -> dict[str, Any]:
        return {result.value: self.results[result] for result in Result} | {
            "fail_rate": self.fail_rate,
            "filtered_out": self.filtered_out,
            "engines": sorted(engine.value for engine in self.engines),
            "categories": dict(self.categories),
            "mean_score": self.mean_score,
        }


@dataclass(kw_only=True)
class HealthTally:
    bands: Counter[Band] = field(default_factory=Counter)
    score_total: int = 0
    found: Counter[Pattern] = field(default_factory=Counter)  # runs with a finding of the pattern
    not_assessed: Counter[Pattern] = field(default_factory=Counter)
    unread: int = 0  # runs that the model failed to read for the patterns; each one's report says why

    @property
    def mean_score(self) -> float | None:
        return self.score_total / self.bands.total() if self.bands else None

    def add(self, report: Report) -> None:
        """A run of which nothing could be assessed has no score to speak of."""
        unassessed = [one.pattern for one in report.assessments if one.assessed is Assessed.NOT_ASSESSED]
        self.not_assessed.update(unassessed)
        self.found.update({finding.pattern for finding in report.findings})
        if report.findings or len(unassessed) < len(Pattern):
            self.bands[report.band] += 1
            self.score_total += report.health_score

    def to_dict(self) -> dict[str, Any]:
        return {
            "mean_score": self.mean_score,
            "unread": self.unread,
            "bands": {band.value: self.bands[band] for band in Band},
            "patterns": {
                one.value: {"found": self.found[one], "not_assessed": self.not_assessed[one]} for one in Pattern
            },
        }


@dataclass(kw_only=True)
class Summary:
    runs: int = 0
    failing: int = 0
    called_success: int = 0  # failing runs that the agent itself reported as a success
    unjudged: int = 0  # runs with an error verdict: at least one judge or engine did not grade them
    first_error: str | None = None
    unreadable: int = 0  # lines and files
    usage: Usage = field(default_factory=Usage)
    judges: dict[str, JudgeTally] = field(default_factory=dict, repr=False)
    rules: RuleTally = field(default_factory=RuleTally, repr=False)
    health: HealthTally = field(default_factory=HealthTally, repr=False)

    @property
    def failing_share(self) -> float | None:
        return self.failing / self.runs if self.runs else None

    def add(self, graded: GradedRun) -> None:
        self.runs += 1
        self.failing += graded.failed
        self.called_success += graded.failed and graded.run.outcome is Outcome.SUCCESS
        errors = [verdict.reason for verdict in graded.verdicts if verdict.result is Result.ERROR]
        errors += filter(None, [graded.rules_error])
        self.unjudged += bool(errors)
        self.first_error = self.first_error or next(iter(errors), None)
        if graded.rules:
            self.rules.add(graded.rules)
        if graded.rules_usage:
            self.usage += graded.rules_usage
        if graded.report:
            self.health.add(graded.report)
        if graded.model_reading:
            self.usage += graded.model_reading.usage
            self.health.unread += graded.model_reading.failure is not None
        for name in graded.filtered_out:
            self.judges[name].filtered_out += 1
        for verdict in graded.verdicts:
            self.judges[verdict.judge].add(verdict, stands=graded.stands(verdict))
            if verdict.model:
                self.usage += Usage(
                    input_tokens=verdict.input_tokens, output_tokens=verdict.output_tokens, cost=verdict.cost
                )

    def to_dict(self) -> dict[str, Any]:
        counts = ("runs", "failing", "failing_share", "called_success", "unjudged", "unreadable")
        return {name: getattr(self, name) for name in counts} | {
            **asdict(self.usage),
            "judges": {name: tally.to_dict() for name, tally in self.judges.items()},
            "rules": self.rules.to_dict(),
            "health": self.health.to_dict(),
        }
