"""Trying rules on an agent's latest runs, with code alone. Nothing is stored."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from pydantic import Field

from misstep.accounts.agents import Agent
from misstep.infra.store.transaction import Tx
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.evidence.reading import Reading
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.clauses.clause import tools_named
from misstep.judging.rules.language import describe_binding, parse_binding
from misstep.judging.rules.names import matches
from misstep.judging.rules.results import RuleResult, RuleStatus
from misstep.judging.rules.rule import Rule
from misstep.judging.rules.splitting import fingerprint
from misstep.judging.rulesets import catalog
from misstep.judging.rulesets.prompts import tools_of
from misstep.runs.loading import load_runs, recent_refs
from misstep.runs.model import Run
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten

TRIAL_RUNS = 50
EXAMPLES = 5  # of each status: enough to see whether a binding means what the rule does
REQUEST_CHARACTERS = 160


class TriedRule(Shape):
    run_id: str
    request: str | None
    status: RuleStatus
    reason: str
    evidence: Evidence | None


class Trial(Shape):
    reading: str = Field(description="What the binding checks, in plain words.")
    unknown_tools: dict[str, str | None] = Field(description="Names that none of the runs has, each with a near one.")
    runs: int
    counts: dict[RuleStatus, int]
    examples: list[TriedRule] = Field(description="A few runs of each status, the broken first.")


class Survey(Shape):
    runs: int
    breaking: int = Field(description="Those that break at least one rule, and which the judge would fail.")
    own_runs: int = Field(description="Those whose prompt has no other rules. `counts` are of these.")
    counts: dict[str, dict[RuleStatus, int]] = Field(description="For each rule that has a binding, by its id.")


def latest_runs(tx: Tx, agent: Agent, count: int) -> list[Run]:
    return list(load_runs(tx, recent_refs(tx, agent.id, count)).values())


def runs_under(tx: Tx, agent: Agent, rules: catalog.RuleSet, runs: list[Run]) -> list[Run]:
    """All but the runs whose prompt has other rules; with none left, all of them."""
    if catalog.book_of(tx, agent).given:
        return runs
    others = {row.fingerprint for row in catalog.prompts_of(tx, agent)} - {rules.fingerprint}
    foreign = {text for text in {run.system_prompt for run in runs} if others and text and fingerprint(text) in others}
    return [run for run in runs if run.system_prompt not in foreign] or runs


def try_binding(binding: str, runs: Sequence[Run]) -> Trial:
    rule = Rule.model_validate({"text": binding, "binding": binding})
    tried = [_tried(run, check_rules([rule], [Reading(run)]).results[0]) for run in runs]
    by_status = {status: [one for one in tried if one.status is status] for status in RuleStatus}
    return Trial(
        reading=describe_binding(binding),
        unknown_tools=_unknown_tools(binding, runs),
        runs=len(runs),
        counts={status: len(found) for status, found in by_status.items()},
        examples=[one for found in by_status.values() for one in found[:EXAMPLES]],
    )


def survey(rules: Sequence[Rule], runs: Sequence[Run], own: Sequence[Run]) -> Survey:
    bound = [rule for rule in rules if rule.binding and rule.enabled]
    reports = {run.global_id: check_rules(bound, [Reading(run)]) for run in runs}
    seen = Counter((result.rule.id, result.status) for run in own for result in reports[run.global_id].results)
    return Survey(
        runs=len(runs),
        breaking=sum(bool(report.broken) for report in reports.values()),
        own_runs=len(own),
        counts={rule.id: {status: seen[rule.id, status] for status in RuleStatus} for rule in bound},
    )


def _unknown_tools(binding: str, runs: Sequence[Run]) -> dict[str, str | None]:
    """A misspelt name is no error, since a forbidden tool may never be called. But its rule would never apply."""
    known = [tool.name for tool in tools_of(runs) or ()]
    named = [pattern for clause in parse_binding(binding) for pattern in tools_named(clause)]
    unknown = (pattern for pattern in named if known and not any(matches(name, (pattern,)) for name in known))
    return {pattern: next(iter(get_close_matches(pattern, known, n=1)), None) for pattern in unknown}


def _tried(run: Run, result: RuleResult) -> TriedRule:
    return TriedRule(
        run_id=run.global_id or "",
        request=run.request and shorten(run.request, REQUEST_CHARACTERS),
        status=result.status,
        reason=result.reason,
        evidence=result.evidence,
    )
