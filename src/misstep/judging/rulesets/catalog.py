"""An agent's rule sets. A version never changes, and is deleted only with its agent."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent, lock_agents
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.catalog import BUILT_IN
from misstep.judging.rules.rule import Rule
from misstep.judging.rules.splitting import carry_over, fingerprint, split_rules
from misstep.judging.rulesets.edits import Edits
from misstep.judging.rulesets.prompts import NEARLY_ALL, Instructions, read_instructions
from misstep.judging.rulesets.tables import Follow, Source, rule_books, rule_prompts, rule_sets
from misstep.runs.model import Tool
from misstep.wire.errors import NotFound
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten

# Different prompts that are taken from an agent's runs. Both are far above the pace of a team that edits its prompt.
MOST_PROMPTS_A_DAY, MOST_PROMPTS = 20, 500


class RuleSet(Shape):
    agent: str
    version: int
    based_on: int | None = Field(description="The version that it took its bindings from.")
    fingerprint: str = Field(description="The same for instructions that differ only in dates, names and ids.")
    source: Source
    note: str
    author: str
    saved_at: datetime
    instructions: str
    rules: list[Rule]
    edits: Edits = Field(description="What people set by hand. Every later version keeps it.")

    def rule(self, rule_id: str) -> Rule:
        if found := next((rule for rule in self.rules if rule.id == rule_id), None):
            return found
        raise NotFound(f'Version {self.version} of the rules has no rule "{shorten(rule_id, 40)}".')


@dataclass(frozen=True, kw_only=True)
class Book:
    """How an agent's rules stand."""

    version: int | None = None
    given: bool = False
    noticed: str | None = None
    judge_id: int | None = None
    enforced_version: int | None = None
    follow: Follow = Follow.EDITS


@dataclass(frozen=True)
class RulesChanged:
    """Another version has become the agent's current one."""

    agent: Agent
    current: RuleSet


def current_rule_set(tx: Tx, agent: Agent) -> RuleSet | None:
    version = book_of(tx, agent).version
    return None if version is None else rule_set(tx, agent, version)


def rule_set(tx: Tx, agent: Agent, version: int) -> RuleSet:
    if row := tx.first(rule_sets.select().where(rule_sets.c.agent_id == agent.id, rule_sets.c.version == version)):
        return RuleSet(agent=agent.name, **row._mapping)
    raise NotFound(f'The rules of "{agent.name}" have no version {version}.')


def need_rule_set(tx: Tx, agent: Agent, version: int | None = None) -> RuleSet:
    if found := current_rule_set(tx, agent) if version is None else rule_set(tx, agent, version):
        return found
    raise NotFound(f'"{agent.name}" has no rules yet. Give its instructions, or send runs with their system prompt.')


def rule_set_for(tx: Tx, agent: Agent, system_prompt: str | None) -> RuleSet | None:
    """The saved rules that fit a run's prompt, or None. With given instructions or no prompt, the current ones."""
    if not system_prompt or book_of(tx, agent).given:
        return current_rule_set(tx, agent)
    known = prompt_row(tx, agent, fingerprint(system_prompt)) or _nearest(
        prompts_of(tx, agent), {rule.id for rule in split_rules(system_prompt)}, NEARLY_ALL
    )
    return rule_set(tx, agent, known.version) if known else None


def ensure_rule_set(
    tx: Tx, agent: Agent, system_prompt: str | None, tools: Sequence[Tool] | None = None
) -> RuleSet | None:
    """As `rule_set_for`, but a new prompt gets a version first. Only live runs make that the current one."""
    lock_agents(tx, [agent.id])
    if not system_prompt or book_of(tx, agent).given:
        return current_rule_set(tx, agent)
    taken = take_prompt(tx, agent, read_instructions(system_prompt, tools))
    if taken and book_of(tx, agent).version is None:
        make_current(tx, agent, taken)
    return taken or rule_set_for(tx, agent, system_prompt)


def take_prompt(tx: Tx, agent: Agent, instructions: Instructions, *, recurs: bool = False) -> RuleSet | None:
    """The version for a prompt, made if need be. None if it has no rules, or if too many prompts have come.

    A prompt that only adds to what an agent's varying prompts share is one more of those, unless it `recurs`.
    """
    known = prompt_row(tx, agent, instructions.fingerprint)
    others = [] if known else prompts_of(tx, agent)
    if not (known or recurs or instructions.shared):
        known = _nearest([one for one in others if one.shared], instructions.rule_ids, 1)
    if known:
        return refreshed(tx, agent, rule_set(tx, agent, known.version), instructions)
    today = sum(one.made_at > tx.now - timedelta(days=1) for one in others)
    if not instructions.rules or today >= MOST_PROMPTS_A_DAY or len(others) >= MOST_PROMPTS:
        return None
    note = "What the runs' prompts have in common." if instructions.shared else "From the runs' system prompt."
    return save_instructions(tx, agent, instructions, source=Source.RUNS, note=note, author=BUILT_IN)


def save_instructions(
    tx: Tx, agent: Agent, instructions: Instructions, *, source: Source, note: str, author: str
) -> RuleSet:
    """A new version, whose unchanged rules keep their bindings and edits. The caller holds the agent's lock."""
    base, edits = current_rule_set(tx, agent), latest_edits(tx, agent)
    version = _insert(
        tx,
        agent,
        based_on=base and base.version,
        fingerprint=instructions.fingerprint,
        instructions=instructions.text,
        rules=edits.applied_to(carry_over(base.rules if base else [], instructions.rules)),
        edits=edits,
        source=source,
        note=note,
        author=author,
    )
    row = {"agent_id": agent.id, "fingerprint": instructions.fingerprint, "version": version, "made_at": tx.now}
    tx.upsert(rule_prompts, [row | {"rule_ids": instructions.rule_ids, "shared": instructions.shared}])
    return rule_set(tx, agent, version)


def save_revision(
    tx: Tx, agent: Agent, base: RuleSet, *, rules: list[Rule], edits: Edits, source: Source, note: str, author: str
) -> RuleSet:
    """A new version of the same instructions, which is current if they are. The caller holds the agent's lock."""
    same = {"based_on": base.version, "fingerprint": base.fingerprint, "instructions": base.instructions}
    version = _insert(tx, agent, **same, rules=rules, edits=edits, source=source, note=note, author=author)
    tx.execute(rule_prompts.update().where(*_prompt_key(agent, base.fingerprint)).values(version=version))
    saved, current = rule_set(tx, agent, version), current_rule_set(tx, agent)
    if current and current.fingerprint == saved.fingerprint:
        make_current(tx, agent, saved)
    return saved


def with_latest_edits(tx: Tx, agent: Agent, base: RuleSet) -> RuleSet:
    """Edits that were made beside another prompt reach this one's rules too."""
    edits = latest_edits(tx, agent)
    rules = edited(tx, agent, base, edits)
    if rules == base.rules:
        return base
    note = "Carried edits over."
    return save_revision(tx, agent, base, rules=rules, edits=edits, source=Source.EDIT, note=note, author=BUILT_IN)


def refreshed(tx: Tx, agent: Agent, base: RuleSet, instructions: Instructions) -> RuleSet:
    """With the latest edits, and with bindings for the rules whose tools were not yet known when it was made."""
    base = with_latest_edits(tx, agent, base)
    fresh = {(rule.id, rule.text, rule.when): rule for rule in instructions.rules if rule.binding}
    rules = [_bound_as(rule, fresh.get((rule.id, rule.text, rule.when))) for rule in base.rules]
    if rules == base.rules:
        return base
    note, edits = "Bound more rules, now that their tools are known.", latest_edits(tx, agent)
    return save_revision(tx, agent, base, rules=rules, edits=edits, source=Source.RUNS, note=note, author=BUILT_IN)


def edited(tx: Tx, agent: Agent, base: RuleSet, edits: Edits) -> list[Rule]:
    """The rules of `base` under `edits`. One that a person added, and has since removed, goes."""
    written = tx.scalar(sa.select(rule_prompts.c.rule_ids).where(*_prompt_key(agent, base.fingerprint)))
    return edits.applied_to([rule for rule in base.rules if rule.id in written])


def latest_edits(tx: Tx, agent: Agent) -> Edits:
    latest = sa.select(rule_sets.c.edits).where(rule_sets.c.agent_id == agent.id).order_by(rule_sets.c.version.desc())
    return tx.scalar(latest.limit(1)) or Edits()


def make_current(tx: Tx, agent: Agent, chosen: RuleSet) -> None:
    if book_of(tx, agent).version != chosen.version:
        update_book(tx, agent, version=chosen.version)
        tx.emit(RulesChanged(agent, chosen))


def book_of(tx: Tx, agent: Agent) -> Book:
    row = tx.first(sa.select(*rule_books.c[*Book.__dataclass_fields__]).where(rule_books.c.agent_id == agent.id))
    return Book(**row._mapping) if row else Book()


def update_book(tx: Tx, agent: Agent, **fields: Any) -> None:
    """The caller holds the agent's lock."""
    tx.upsert(rule_books, [{"agent_id": agent.id, **vars(book_of(tx, agent)), **fields}])


def latest_of(tx: Tx, agent: Agent, version: int | None) -> RuleSet:
    """The latest version of the same instructions as `version`; with None, the current one."""
    known = prompt_row(tx, agent, need_rule_set(tx, agent, version).fingerprint)
    return need_rule_set(tx, agent, known.version if known else version)


def prompts_of(tx: Tx, agent: Agent) -> Sequence[Row]:
    return tx.all(rule_prompts.select().where(rule_prompts.c.agent_id == agent.id).order_by(rule_prompts.c.version))


def prompt_row(tx: Tx, agent: Agent, its_fingerprint: str) -> Row | None:
    return tx.first(rule_prompts.select().where(*_prompt_key(agent, its_fingerprint)))


def _bound_as(rule: Rule, fresh: Rule | None) -> Rule:
    if fresh is None or rule.bound_by:
        return rule
    return rule.model_copy(update=fresh.model_dump(include={"binding", "bound_by", "partial"}))


def _prompt_key(agent: Agent, its_fingerprint: str) -> tuple[sa.ColumnElement[bool], ...]:
    return rule_prompts.c.agent_id == agent.id, rule_prompts.c.fingerprint == its_fingerprint


def _nearest(known: Sequence[Row], rule_ids: set[str] | frozenset[str], share: float) -> Row | None:
    """Of the prompts that have this share of their rules among `rule_ids`, the one with most, and then the latest."""
    fitting = [one for one in known if len(one.rule_ids & rule_ids) >= share * len(one.rule_ids)]
    return max(fitting, key=lambda one: (len(one.rule_ids & rule_ids), one.version), default=None)


def _insert(tx: Tx, agent: Agent, **fields: Any) -> int:
    version = tx.count(rule_sets, rule_sets.c.agent_id == agent.id) + 1
    tx.execute(rule_sets.insert().values(agent_id=agent.id, version=version, saved_at=tx.now, **fields))
    return version
