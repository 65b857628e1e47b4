"""How the backlog stands, for those who keep Misstep running."""

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.jobs.backlog import tasks
from misstep.infra.store.transaction import Tx
from misstep.wire.shapes import Shape


class JobBacklog(Shape):
    job: str
    due: int = Field(description="Tasks whose time has come, also those in hand.")
    oldest_seconds: float = Field(description="How long the oldest of them has been due.")
    parked: int = Field(description="Tasks given up on after repeated errors.")
    parked_error: str | None = Field(description="The kind of error that parked one of them.")


def backlog_by_job(tx: Tx) -> list[JobBacklog]:
    """The jobs that have tasks due or parked."""
    job, count = tasks.c.job, sa.func.count()
    waiting = sa.select(job, count, sa.func.min(tasks.c.due_at)).where(tasks.c.due_at <= tx.now).group_by(job)
    given_up = sa.select(job, count, sa.func.max(tasks.c.error)).where(tasks.c.due_at.is_(None)).group_by(job)
    due = {name: (number, (tx.now - since).total_seconds()) for name, number, since in tx.all(waiting)}
    parked = {name: (number, error) for name, number, error in tx.all(given_up)}
    return [_line(name, *due.get(name, (0, 0)), *parked.get(name, (0, None))) for name in sorted(due | parked)]


def retry_parked(tx: Tx, job: str | None) -> int:
    chosen = tasks.update().where(tasks.c.due_at.is_(None), sa.true() if job is None else tasks.c.job == job)
    return tx.execute(chosen.values(due_at=tx.now, attempts=0, error=None)).rowcount


def _line(job: str, due: int, oldest_seconds: float, parked: int, error: str | None) -> JobBacklog:
    return JobBacklog(job=job, due=due, oldest_seconds=oldest_seconds, parked=parked, parked_error=error)
