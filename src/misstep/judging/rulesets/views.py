"""An agent's rules with how they stand: which are current, which prompts are live, and what is enforced."""

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent
from misstep.infra.models import find_model
from misstep.infra.store.transaction import Tx
from misstep.judging.rules.language import describe_binding
from misstep.judging.rulesets import catalog
from misstep.judging.rulesets.catalog import RuleSet
from misstep.judging.rulesets.enforcing import Enforcement, enforcement_of
from misstep.judging.rulesets.tables import rule_prompts, rule_sets
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten

OPENING_CHARACTERS = 120


class LivePrompt(Shape):
    version: int
    sessions: int = Field(description="Among the latest live runs.")
    opening: str


class RulesView(Shape):
    rule_set: RuleSet | None = Field(description="Null: the agent has no rules yet.")
    current_version: int | None
    editable: bool = Field(description="It is the latest version of its instructions.")
    given: bool = Field(description="Given instructions stand, and the runs' prompts are not read.")
    readings: dict[str, str] = Field(description="By rule id, what its binding checks, in plain words.")
    prompts: list[LivePrompt]
    enforcement: Enforcement | None
    model: str | None = Field(description="What checks the rules that have no binding.")


def rules_view(tx: Tx, agent: Agent, version: int | None) -> RulesView:
    book, model = catalog.book_of(tx, agent), find_model(tx)
    shown = catalog.current_rule_set(tx, agent) if version is None else catalog.rule_set(tx, agent, version)
    latest = shown and catalog.prompt_row(tx, agent, shown.fingerprint)
    return RulesView(
        rule_set=shown,
        current_version=book.version,
        editable=bool(shown and latest and latest.version == shown.version),
        given=book.given,
        readings={rule.id: describe_binding(rule.binding) for rule in (shown.rules if shown else ()) if rule.binding},
        prompts=[] if book.given else _live_prompts(tx, agent),
        enforcement=enforcement_of(tx, agent),
        model=model.name if model else None,
    )


def _live_prompts(tx: Tx, agent: Agent) -> list[LivePrompt]:
    its_version = (rule_sets.c.agent_id == rule_prompts.c.agent_id) & (rule_sets.c.version == rule_prompts.c.version)
    rows = tx.all(
        sa.select(rule_prompts.c.version, rule_prompts.c.sessions, rule_sets.c.instructions)
        .join(rule_sets, its_version)
        .where(rule_prompts.c.agent_id == agent.id, rule_prompts.c.sessions > 0)
        .order_by(rule_prompts.c.sessions.desc(), rule_prompts.c.version.desc())
    )
    return [
        LivePrompt(version=row.version, sessions=row.sessions, opening=shorten(row.instructions, OPENING_CHARACTERS))
        for row in rows
    ]
