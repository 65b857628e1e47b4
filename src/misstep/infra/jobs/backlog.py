"""The work that is owed. A task is committed with the data that causes it, so neither is ever without the other."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from misstep.infra.installation import Installation
from misstep.infra.store.columns import Json, Text, Time, metadata
from misstep.infra.store.transaction import Tx, chunks

MOST_ATTEMPTS = 8  # with doubling waits that is about four minutes; then the task is parked, and `status` counts it

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("job", Text, primary_key=True),
    sa.Column("key", Text, primary_key=True),
    sa.Column("payload", Json()),
    sa.Column("due_at", Time),  # NULL: parked after too many failures
    sa.Column("revision", sa.Integer, nullable=False),  # rises when the task is added again, even while it runs
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("claimed_by", Text),
    sa.Column("claimed_at", Time),
    sa.Column("error", Text),
    sa.Index("ix_tasks_due", "job", "claimed_by", "due_at"),
    sqlite_with_rowid=False,
)

_ADD = sa.text(
    'INSERT INTO tasks (job, "key", payload, due_at, revision, attempts) VALUES (:job, :key, :payload, :due_at, 1, 0) '
    'ON CONFLICT (job, "key") DO UPDATE SET payload = excluded.payload, due_at = excluded.due_at, '
    "revision = tasks.revision + 1, attempts = 0, error = NULL"
).bindparams(*(sa.bindparam(name, type_=tasks.c[name].type) for name in ("key", "payload", "due_at")))


@dataclass(frozen=True, kw_only=True)
class Task:
    key: str
    payload: Any
    revision: int
    attempts: int


@dataclass(frozen=True, kw_only=True)
class Job:
    """A kind of work. `run` may see a task twice, so doing it again must change nothing."""

    name: str
    run: Callable[[Installation, Sequence[Task]], None]
    batch: int = 1  # the most tasks that one call of `run` takes
    concurrency: int = 1  # calls at once in each worker
    alone: bool = False  # one call at a time in the whole installation
    every: timedelta | None = None  # a schedule: one task, which comes due again after it ran
    owed_before_due: bool = False  # `pending` counts its tasks while they wait, as it does a trace's quiet period

    def add(self, tx: Tx, keys: Iterable[object] | Mapping[Any, Any], *, at: datetime | None = None) -> None:
        """Owe a task for each key, with the mapping's values as JSON payloads. A key owed already is owed once."""
        payloads = keys if isinstance(keys, Mapping) else dict.fromkeys(keys)
        rows = [
            {"job": self.name, "key": str(key), "payload": payload, "due_at": at or tx.now}
            for key, payload in payloads.items()
        ]
        tx.execute_many(_ADD, sorted(rows, key=itemgetter("key")))  # one order, so writers cannot deadlock

    def owed(self, tx: Tx, prefix: str = "") -> int:
        return tx.count(tasks, self._keys_from(prefix), tasks.c.due_at.is_not(None))

    def owes(self, tx: Tx, key: object) -> bool:
        return bool(tx.count(tasks, tasks.c.job == self.name, tasks.c.key == str(key), tasks.c.due_at.is_not(None)))

    def cancel(self, tx: Tx, prefix: str) -> None:
        tx.execute(tasks.delete().where(self._keys_from(prefix)))

    def _keys_from(self, prefix: str) -> sa.ColumnElement[bool]:
        return sa.and_(tasks.c.job == self.name, tasks.c.key >= prefix, tasks.c.key < prefix + "\U0010ffff")


def start_schedules(tx: Tx, jobs: Iterable[Job]) -> None:
    rows = [
        {"job": job.name, "key": "", "due_at": tx.now + job.every, "revision": 1, "attempts": 0}
        for job in jobs
        if job.every
    ]
    tx.execute_many(tx.insert(tasks).on_conflict_do_nothing(), rows)


def next_due(tx: Tx, jobs: Iterable[Job]) -> dict[str, datetime]:
    """When each job's next unclaimed task is due."""
    rows = tx.all(
        sa.select(tasks.c.job, sa.func.min(tasks.c.due_at))
        .where(tasks.c.job.in_([job.name for job in jobs]), tasks.c.claimed_by.is_(None))
        .group_by(tasks.c.job)
    )
    return {name: due for name, due in rows if due is not None}


def pending(tx: Tx, owed_early: Iterable[str]) -> int:
    early = tasks.c.job.in_(owed_early) & tasks.c.due_at.is_not(None)
    return tx.count(tasks, (tasks.c.due_at <= tx.now) | early)


def parked(tx: Tx) -> int:
    return tx.count(tasks, tasks.c.due_at.is_(None))


def claim(tx: Tx, job: Job, claimant: str) -> list[Task]:
    due = (
        sa.select(tasks.c.key)
        .where(tasks.c.job == job.name, tasks.c.claimed_by.is_(None), tasks.c.due_at <= tx.now)
        .order_by(tasks.c.due_at, tasks.c.key)
        .limit(job.batch)
        .with_for_update(skip_locked=True)
    )
    keys = tx.scalars(due)
    if not keys:
        return []
    rows = tx.all(
        tasks.update()
        .where(tasks.c.job == job.name, tasks.c.key.in_(keys))
        .values(claimed_by=claimant, claimed_at=tx.now, attempts=tasks.c.attempts + 1)
        .returning(tasks.c.key, tasks.c.payload, tasks.c.revision, tasks.c.attempts)
    )
    return [Task(**row._asdict()) for row in rows]


def finish(tx: Tx, job: Job, done: Sequence[Task], claimant: str) -> None:
    """Strike off what was done. A task that was added again meanwhile stays, and runs once more."""
    for unchanged in _unchanged(job, done, claimant):
        if job.every:
            tx.execute(tasks.update().where(unchanged).values(due_at=tx.now + job.every, attempts=0, error=None))
        else:
            tx.execute(tasks.delete().where(unchanged))


def fail(tx: Tx, job: Job, task: Task, claimant: str, error: str) -> None:
    """Try again later, or park the task. A schedule is never parked: it waits for its next turn."""
    wait = timedelta(seconds=2**task.attempts) if task.attempts < MOST_ATTEMPTS else job.every
    attempts = task.attempts if task.attempts < MOST_ATTEMPTS else 0
    for unchanged in _unchanged(job, [task], claimant):
        due_at = tx.now + wait if wait else None
        tx.execute(tasks.update().where(unchanged).values(due_at=due_at, attempts=attempts, error=error))


def release(tx: Tx, claimant: str, *, job: Job | None = None, forgive: bool = False) -> None:
    """Let others take what `claimant` holds. `forgive` says that the tasks were not at fault."""
    held = tasks.update().where(tasks.c.claimed_by == claimant, sa.true() if job is None else tasks.c.job == job.name)
    tx.execute(held.values(claimed_by=None, claimed_at=None, **({"attempts": 0} if forgive else {})))


def claimants(tx: Tx, *, since_before: datetime) -> list[str]:
    return tx.scalars(sa.select(tasks.c.claimed_by).where(tasks.c.claimed_at < since_before).distinct())


def _unchanged(job: Job, batch: Sequence[Task], claimant: str) -> Iterable[sa.ColumnElement[bool]]:
    by_revision: dict[int, list[str]] = {}
    for task in batch:
        by_revision.setdefault(task.revision, []).append(task.key)
    held = (tasks.c.job == job.name) & (tasks.c.claimed_by == claimant)
    for revision, keys in by_revision.items():
        yield from (held & (tasks.c.revision == revision) & tasks.c.key.in_(chunk) for chunk in chunks(keys))
