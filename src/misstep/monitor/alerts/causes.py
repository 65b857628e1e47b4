"""The alerts that follow straight from an event: a novel behavior, a watched one's incident, and spend."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.spend import Spent, this_month
from misstep.infra.store.transaction import Row, Tx
from misstep.monitor.alerts.raising import raise_alert
from misstep.monitor.alerts.tables import AlertKind
from misstep.monitor.behaviors.events import BehaviorDiscovered
from misstep.monitor.behaviors.tables import behavior_runs, behaviors
from misstep.monitor.incidents.events import IncidentOpened
from misstep.monitor.incidents.tables import incidents
from misstep.wire import links
from misstep.wire.wording import counted, share

NEAR_THE_CAP = 0.8  # at an even pace, that leaves about a week in which to raise it


def on_discovery(tx: Tx, event: BehaviorDiscovered) -> None:
    if event.recent:
        members = _members(tx, event.behavior_id)
        raise_alert(
            tx,
            key=str(event.behavior_id),
            kind=AlertKind.NOVEL_BEHAVIOR,
            title=f"New behavior: {event.name}",
            text=f"Discovery found it in {_extent(members)}.",
            link=links.behavior(event.behavior_id),
            agent_id=event.agent_id,
            behavior_id=event.behavior_id,
            run_numbers=[member.run_number for member in members],
        )


def on_incident(tx: Tx, event: IncidentOpened) -> None:
    opened = sa.select(behaviors.c.name, incidents.c.began_at).join_from(incidents, behaviors)
    if event.recent and (watched := tx.first(opened.where(incidents.c.id == event.incident_id, behaviors.c.watched))):
        members = _members(tx, event.behavior_id, behavior_runs.c.started_at >= watched.began_at)
        raise_alert(
            tx,
            key=str(event.incident_id),
            kind=AlertKind.INCIDENT,
            title=f"Incident opened: {watched.name}",
            text=f"A watched behavior keeps recurring: {_extent(members)} since {watched.began_at:%b %d, %H:%M} UTC.",
            link=links.incident(event.incident_id),
            agent_id=event.agent_id,
            behavior_id=event.behavior_id,
            run_numbers=[member.run_number for member in members],
            figures={"incident_id": event.incident_id},
        )


def on_spend(tx: Tx, _event: Spent) -> None:
    spend = this_month(tx)
    if not spend.counted or spend.counted < NEAR_THE_CAP * spend.monthly_cap:
        return
    if spend.over_budget:
        level, title = "reached", "This month's spend cap is used up"
        outlook = "Models have stopped until the cap is raised or the month ends. Checks go on."
    else:
        level, title = "near", f"Spend is at {share(spend.counted, spend.monthly_cap)} of this month's cap"
        outlook = "At the cap, models stop and checks go on."
    raise_alert(
        tx,
        key=f"{spend.month}:{level}",
        kind=AlertKind.SPEND,
        title=title,
        text=f"Models have used ${spend.counted:,.2f} of ${spend.monthly_cap:,.2f}. {outlook}",
        link=f"{links.settings()}#spend",
        figures={"spent": spend.counted, "monthly_cap": spend.monthly_cap},
    )


def _members(tx: Tx, behavior_id: int, *conditions: sa.ColumnElement[bool]) -> Sequence[Row]:
    query = sa.select(behavior_runs.c.run_number, behavior_runs.c.session)
    return tx.all(query.where(behavior_runs.c.behavior_id == behavior_id, *conditions))


def _extent(members: Sequence[Row]) -> str:
    sessions = len({member.session for member in members})
    return counted(len(members), "run") + ("" if sessions == len(members) else f" of {counted(sessions, 'session')}")


def _watch_spend(installation: Installation, _batch: Sequence[Task]) -> None:
    """A cap that is lowered beneath what was spent stops models with no further spend to tell of it."""
    with installation.write() as tx:
        on_spend(tx, Spent())


WATCH_SPEND = Job(name="watch_spend", run=_watch_spend, every=timedelta(hours=1))
