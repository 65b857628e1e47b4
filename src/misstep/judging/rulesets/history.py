"""The versions of an agent's rules, and what each one changed."""

from datetime import datetime

import sqlalchemy as sa

from misstep.accounts.agents import Agent
from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Tx
from misstep.judging.rulesets.catalog import rule_set
from misstep.judging.rulesets.edits import RuleChange, changes_between
from misstep.judging.rulesets.tables import Source, rule_sets
from misstep.wire.shapes import Page, PageRequest, Shape


class RuleSetVersion(Shape):
    version: int
    based_on: int | None
    source: Source
    note: str
    author: str
    saved_at: datetime


class RuleSetDiff(Shape):
    before: int | None
    after: int
    changes: list[RuleChange]


def list_versions(tx: Tx, agent: Agent, request: PageRequest) -> Page[RuleSetVersion]:
    query = sa.select(*rule_sets.c[*RuleSetVersion.model_fields]).where(rule_sets.c.agent_id == agent.id)
    rows, cursor = page_of(tx, query, [rule_sets.c.version], request)
    return Page(items=[RuleSetVersion.model_validate(row) for row in rows], next_cursor=cursor)


def diff(tx: Tx, agent: Agent, before: int | None, after: int) -> RuleSetDiff:
    """With no `before`, against the version that `after` was made from."""
    later = rule_set(tx, agent, after)
    before = before or later.based_on
    earlier = rule_set(tx, agent, before).rules if before else []
    return RuleSetDiff(before=before, after=after, changes=changes_between(earlier, later.rules))
