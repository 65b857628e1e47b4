"""The list of agents, each with its recent numbers."""

from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent
from misstep.infra.stats import Rate
from misstep.infra.store.transaction import Tx
from misstep.monitor.health.rolling import RollingHealth, health_of
from misstep.monitor.incidents.tables import incidents
from misstep.monitor.search.overview import count_live_runs
from misstep.monitor.search.tally import Day, by_day, by_result, fail_rate_of, tally_verdicts
from misstep.monitor.search.window import Window
from misstep.runs.tables import runs
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Traffic


class AgentSummary(Shape):
    name: str
    created_at: datetime
    last_run_at: datetime | None
    runs: int = Field(description="Live runs in the window.")
    fail_rate: Rate
    by_day: list[Day]
    health: RollingHealth | None = Field(description="Whatever the window. Null: no session has a score.")
    open_incidents: int = Field(description="Those that are not resolved, whatever the window.")


def summary_of(tx: Tx, agent: Agent, window: Window) -> AgentSummary:
    tally = tally_verdicts(tx, agent.id, window)
    latest = sa.select(sa.func.max(runs.c.started_at)).where(
        runs.c.agent_id == agent.id, runs.c.traffic == Traffic.LIVE
    )
    return AgentSummary(
        name=agent.name,
        created_at=agent.created_at,
        last_run_at=tx.scalar(latest),
        runs=count_live_runs(tx, agent.id, window),
        fail_rate=fail_rate_of(by_result(tally)),
        by_day=by_day(tally, window),
        health=health_of(tx, agent.id),
        open_incidents=tx.count(incidents, incidents.c.agent_id == agent.id, incidents.c.resolved_at.is_(None)),
    )
