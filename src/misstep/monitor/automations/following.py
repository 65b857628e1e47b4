"""Automations name their judges, so they have to hear when one is renamed or deleted."""

from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.catalog import JudgeDeleted, JudgeRenamed
from misstep.monitor.alerts.raising import raise_alert
from misstep.monitor.alerts.tables import AlertKind
from misstep.monitor.automations.actions.run_judge import RunJudge
from misstep.monitor.automations.tables import automations
from misstep.monitor.search.filters import RunFilter
from misstep.wire import links
from misstep.wire.shapes import Request


def follow_rename(tx: Tx, event: JudgeRenamed) -> None:
    def renamed(part: Request) -> Request:
        return part.model_copy(update={"judge": event.new}) if _names(part, event.old) else part

    for row in _naming(tx, event.agent_id, event.old):
        changes = {"filters": list(map(renamed, row.filters)), "action": renamed(row.action)}
        tx.execute(automations.update().where(automations.c.id == row.id).values(changes))


def tell_of_deletion(tx: Tx, event: JudgeDeleted) -> None:
    """It stays on, so that it works again once a judge has that name."""
    judge = event.judge
    for row in _naming(tx, judge.agent_id, judge.name):
        if row.enabled:
            raise_alert(
                tx,
                key=f"{row.id}:without:{judge.id}",
                kind=AlertKind.AUTOMATION,
                title=f"An automation has stopped: {row.name}",
                text=f"It needs the judge {judge.name}, which was deleted. Edit it, or make a judge of that name.",
                link=links.automation(row.id),
                agent_id=judge.agent_id,
                figures={"automation_id": row.id},
            )


def _naming(tx: Tx, agent_id: int, judge: str) -> list[Row]:
    rows = tx.all(automations.select().where(automations.c.agent_id == agent_id).order_by(automations.c.id))
    return [row for row in rows if any(_names(part, judge) for part in (*row.filters, row.action))]


def _names(part: Request, judge: str) -> bool:
    named = part.judge if isinstance(part, RunFilter | RunJudge) else None
    return named is not None and named.casefold() == judge.casefold()
