"""Keeping automations."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent, agents, lock_agents
from misstep.infra.store.transaction import Row, Tx
from misstep.monitor.automations.actions import AnyAction
from misstep.monitor.automations.tables import FiringStatus, automations, firings
from misstep.monitor.automations.triggers import Filters, Match, Minutes, Trigger, matching
from misstep.monitor.search.filters import RunFilter
from misstep.runs.tables import runs
from misstep.wire.errors import Conflict, InvalidInput, NotFound
from misstep.wire.shapes import Name, Request, Shape

MOST_AUTOMATIONS = 50  # for one agent; each is a query for every batch of runs

_AUTOMATIONS = sa.select(automations, agents.c.name.label("agent")).join_from(automations, agents)


class AutomationSpec(Trigger):
    name: Name = Field(description="It is also the title of the automation's alerts.")
    action: AnyAction
    cooldown_minutes: Minutes | None = Field(
        None, description="After it fires, matches are only recorded for this long. Default: 60 to notify, else 0."
    )
    enabled: bool = True


class AutomationChanges(Request):
    """Fields that are left out stay as they are."""

    name: Name | None = None
    filters: Filters | None = None
    match: Match | None = None
    action: AnyAction | None = None
    cooldown_minutes: Minutes | None = None
    enabled: bool | None = None


class Automation(Shape):
    id: int
    agent_id: int = Field(exclude=True)
    agent: str
    name: str
    filters: list[RunFilter]
    match: Match
    action: AnyAction
    cooldown_minutes: int
    enabled: bool
    problem: str | None = Field(description="Why it cannot work now, such as that its judge was deleted.")
    fired: int
    held_back: int = Field(description="Runs that matched during a cooldown.")
    last_fired_at: datetime | None
    created_by: str
    created_at: datetime


def list_automations(tx: Tx, agent_ids: Sequence[int] | None) -> list[Automation]:
    query = _AUTOMATIONS if agent_ids is None else _AUTOMATIONS.where(automations.c.agent_id.in_(agent_ids))
    return [_view(tx, row) for row in tx.all(query.order_by(automations.c.id))]


def get_automation(tx: Tx, automation_id: int) -> Automation:
    if row := tx.first(_AUTOMATIONS.where(automations.c.id == automation_id)):
        return _view(tx, row)
    raise NotFound(f"There is no automation {automation_id}. It may have been deleted.")


def create_automation(tx: Tx, agent: Agent, spec: AutomationSpec, *, author: str) -> Automation:
    lock_agents(tx, [agent.id])
    if tx.count(automations, automations.c.agent_id == agent.id) >= MOST_AUTOMATIONS:
        raise Conflict(f"An agent can have {MOST_AUTOMATIONS} automations. Delete one first.")
    values = {name: getattr(spec, name) for name in AutomationSpec.model_fields}
    if spec.cooldown_minutes is None:
        values["cooldown_minutes"] = spec.action.usual_cooldown_minutes
    _vet(tx, agent.id, spec)
    started = {"after_run": _last_run(tx), "held_back": 0, "created_by": author, "created_at": tx.now}
    return get_automation(tx, tx.add(automations, agent_id=agent.id, **values, **started))


def edit_automation(tx: Tx, old: Automation, changes: AutomationChanges) -> Automation:
    lock_agents(tx, [old.agent_id])
    given = {name: getattr(changes, name) for name in AutomationChanges.model_fields}
    changed = {name: value for name, value in given.items() if value is not None and value != getattr(old, name)}
    if changed.keys() & {"filters", "match", "action"} or changed.get("enabled"):
        _vet(tx, old.agent_id, old.model_copy(update=changed))
        changed["after_run"] = _last_run(tx)
    if changed:
        tx.execute(automations.update().where(automations.c.id == old.id).values(changed))
    return get_automation(tx, old.id)


def delete_automation(tx: Tx, automation: Automation) -> None:
    lock_agents(tx, [automation.agent_id])
    tx.execute(automations.delete().where(automations.c.id == automation.id))


def _vet(tx: Tx, agent_id: int, automation: AutomationSpec | Automation | Row) -> None:
    matching(tx, agent_id, automation.filters, automation.match)
    automation.action.vet(tx, agent_id)


def _problem(tx: Tx, row: Row) -> str | None:
    try:
        _vet(tx, row.agent_id, row)
    except (Conflict, InvalidInput, NotFound) as error:
        return str(error)
    return None


def _last_run(tx: Tx) -> int:
    return int(tx.scalar(sa.select(sa.func.max(runs.c.number))) or 0)


def _view(tx: Tx, row: Row) -> Automation:
    query = sa.select(firings.c.status, sa.func.count().label("runs")).where(firings.c.automation_id == row.id)
    counts = Counter({row.status: row.runs for row in tx.all(query.group_by(firings.c.status))})
    held_back = counts.pop(FiringStatus.HELD_BACK, 0)
    return Automation.model_validate(
        {**row._mapping, "problem": _problem(tx, row), "fired": counts.total(), "held_back": held_back}
    )
