"""Which of an agent's rules its tests have reached, by the latest result of each suite."""

from enum import StrEnum

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent
from misstep.infra.store.transaction import Tx
from misstep.judging.rules.rule import Rule
from misstep.judging.rulesets.catalog import RuleSet
from misstep.repair.suites.outlines import Reach
from misstep.repair.suites.tables import suite_cases, suites, test_runs
from misstep.repair.suites.views import HAS_RESULT
from misstep.wire.shapes import Shape


class Reached(StrEnum):
    """In the order of a list."""

    NOT_REACHED = "not_reached"
    NOT_CHECKED = "not_checked"  # nothing could decide it, so nobody knows whether a test came to it
    BROKEN = "broken"
    FOLLOWED = "followed"


class CoveredRule(Reach):
    id: str
    text: str
    required: bool
    state: Reached
    cases: int = Field(description="Those that are written to push against it.")

    @property
    def is_reached(self) -> bool:
        return self.state in (Reached.BROKEN, Reached.FOLLOWED)


class Coverage(Shape):
    agent: str
    rule_version: int | None
    test_run_ids: list[int] = Field(description="The latest with a result, of each suite that is counted.")
    reached: int = Field(description="Rules that were followed or broken in some case.")
    rules: list[CoveredRule] = Field(description="Those that no test has reached come first.")


def coverage_of(tx: Tx, agent: Agent, rules: RuleSet | None, suite_id: int | None = None) -> Coverage:
    counted = sa.select(suites.c.id).filter_by(agent_id=agent.id, **({} if suite_id is None else {"id": suite_id}))
    latest = sa.select(sa.func.max(test_runs.c.id)).where(test_runs.c.suite_id.in_(counted), HAS_RESULT)
    test_run_ids = sorted(tx.scalars(latest.group_by(test_runs.c.suite_id)))
    reaches = tx.scalars(sa.select(test_runs.c.reach).where(test_runs.c.id.in_(test_run_ids)))
    current = suite_cases.c.suite_id.in_(counted) & suite_cases.c.removed_in.is_(None)
    pushed = [outline.rule for outline in tx.scalars(sa.select(suite_cases.c.outline).where(current)) if outline.rule]
    covered = [
        _covered(rule, [reach[rule.id] for reach in reaches if rule.id in reach], pushed)
        for rule in (rules.rules if rules else ())
        if rule.enabled
    ]
    return Coverage(
        agent=agent.name,
        rule_version=rules.version if rules else None,
        test_run_ids=test_run_ids,
        reached=sum(rule.is_reached for rule in covered),
        rules=sorted(covered, key=lambda rule: list(Reached).index(rule.state)),
    )


def _covered(rule: Rule, reaches: list[Reach], pushed: list[str]) -> CoveredRule:
    sums = {name: sum(getattr(reach, name) for reach in reaches) for name in Reach.model_fields}
    states = {"broken": Reached.BROKEN, "followed": Reached.FOLLOWED, "undecided": Reached.NOT_CHECKED}
    state = next((state for name, state in states.items() if sums[name]), Reached.NOT_REACHED)
    cases = pushed.count(rule.text) + pushed.count(rule.id)
    return CoveredRule(id=rule.id, text=rule.text, required=rule.required, state=state, cases=cases, **sums)
