"""Working off the backlog, one batch at a time."""

import logging
import uuid
from collections.abc import Sequence
from datetime import timedelta

from misstep.infra.installation import Installation
from misstep.infra.jobs import backlog
from misstep.infra.jobs.backlog import Job, Task
from misstep.wire.errors import NotFound, Unavailable

log = logging.getLogger(__name__)

# Work done outside a worker has no workflow that could show it to be alive, so its claims simply expire.
INLINE = "inline:"
INLINE_CLAIM = timedelta(minutes=10)


def run_batch(installation: Installation, job: Job, claimant: str) -> int:
    """Claim, run and strike off one batch. Returns how many tasks it held."""
    with installation.write() as tx:
        batch = backlog.claim(tx, job, claimant)
    if not batch:
        return 0
    failures = _attempt(installation, job, batch)
    with installation.write() as tx:
        backlog.finish(tx, job, [task for task in batch if task.key not in failures], claimant)
        for task in batch:
            if task.key in failures:
                backlog.fail(tx, job, task, claimant, failures[task.key])
        backlog.release(tx, claimant, job=job)
    return len(batch)


def run_due(installation: Installation, jobs: Sequence[Job]) -> None:
    """Do everything that is due, in this thread. For commands that run with no server."""
    claimant = f"{INLINE}{uuid.uuid4()}"
    try:
        while due := _due_now(installation, jobs):
            for job in due:
                run_batch(installation, job, claimant)
    except BaseException:
        with installation.write() as tx:
            backlog.release(tx, claimant, forgive=True)
        raise


def _due_now(installation: Installation, jobs: Sequence[Job]) -> list[Job]:
    with installation.read() as tx:
        due = backlog.next_due(tx, jobs)
        return [job for job in jobs if job.name in due and due[job.name] <= tx.now]


def _attempt(installation: Installation, job: Job, batch: Sequence[Task]) -> dict[str, str]:
    """Run the tasks, halving a batch that fails, so that one bad task holds up no other. Returns errors by key."""
    first = batch[0]
    if len(batch) == 1 and first.attempts > backlog.MOST_ATTEMPTS:
        return {first.key: "The process stopped each time that it ran this task."}
    if len(batch) == 1 or all(task.attempts < backlog.MOST_ATTEMPTS // 2 for task in batch):
        try:
            job.run(installation, batch)
            return {}
        except Unavailable:
            raise
        except Exception as error:
            if len(batch) == 1 and isinstance(error, NotFound):
                log.info("Job %s dropped task %s, whose subject has been deleted", job.name, first.key)
                return {}
            if len(batch) == 1:
                log.exception("Job %s failed on task %s, attempt %d", job.name, first.key, first.attempts)
                return {first.key: type(error).__name__}
    middle = len(batch) // 2
    return _attempt(installation, job, batch[:middle]) | _attempt(installation, job, batch[middle:])
