"""The DBOS side of a worker: a queue for each job, and one workflow that drains a job's due tasks.

A workflow claims tasks under its own id. If its process dies, DBOS hands the workflow to another worker, which
takes the claims back. All state is in the backlog, so DBOS's own tables can be lost without losing work.
"""

import logging
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer

from misstep.infra.installation import Installation
from misstep.infra.jobs import backlog
from misstep.infra.jobs.backlog import Job
from misstep.infra.jobs.queue_file import WORKFLOWS_FILE, discard_if_damaged
from misstep.infra.jobs.runner import run_batch
from misstep.infra.settings import Settings
from misstep.infra.store.engines import postgres_url
from misstep.wire.errors import Unavailable

log = logging.getLogger(__name__)

APPLICATION_VERSION = "1"  # never derived from the code, or an upgrade would strand unfinished workflows
DRAIN_SECONDS = 30  # a workflow then ends, and the next takes over
LINGER_SECONDS = 0.4  # after a batch that was not full, so that a steady trickle costs few commits and one workflow
LISTENER_SECONDS = 0.5  # nothing is sent to it, but a stop waits for its sleep to end
STRANDED_SECONDS = 12  # for which a workflow of this worker's may count as running while it is not
FORGOTTEN_AT_ONCE = 2_000
POLL_SECONDS = 30  # only a fallback: the worker wakes a queue when it has work


class Workflows:
    """DBOS is global to a process, so there is one of these at a time."""

    def __init__(self, installation: Installation, jobs: Sequence[Job], worker_id: str) -> None:
        self._installation, self._worker_id = installation, worker_id
        self._jobs = {job.name: job for job in jobs}
        self._stopping = threading.Event()
        self._running: dict[str, str] = {}  # jobs by workflow id, in this process
        self._lingering: dict[str, str] = {}  # those of them that are between two batches
        self._unseen_since: dict[str, float] = {}  # by workflow id
        self._idle = threading.Condition()
        DBOS(
            config={
                "name": "misstep",
                "system_database_url": _system_database(installation.settings),
                "sys_db_pool_size": 5,
                "application_version": APPLICATION_VERSION,
                "executor_id": worker_id,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
                "use_listen_notify": False,
                "notification_listener_polling_interval_sec": LISTENER_SECONDS,
            }
        )

        @DBOS.step(name="drain_tasks", retries_allowed=True, max_attempts=5)
        def drain_tasks(name: str) -> None:
            self._drain(self._jobs[name], str(DBOS.workflow_id))

        @DBOS.workflow(name="drain")
        def drain(name: str) -> None:
            drain_tasks(name)

        self._workflow = drain

    def launch(self) -> None:
        if not self._installation.settings.database_url:
            discard_if_damaged(self._installation)
            _write_ahead(_system_database(self._installation.settings))
        DBOS.launch()
        for job in self._jobs.values():
            DBOS.register_queue(
                job.name,
                worker_concurrency=job.concurrency,
                global_concurrency=1 if job.alone else None,
                polling_interval_sec=POLL_SECONDS,
                on_conflict="always_update",
            )

    def start(self, names: Collection[str]) -> None:
        """See that a workflow waits in each of these jobs' queues. Any worker with room may take it."""
        lingering, running = list(self._lingering.values()), list(self._running.values())
        names = [name for name in names if name not in lingering and running.count(name) < self._jobs[name].concurrency]
        if not names:
            return
        waiting = DBOS.list_queued_workflows(status="ENQUEUED", load_input=False)
        for name in set(names) - {workflow.queue_name for workflow in waiting}:
            DBOS.enqueue_workflow(name, self._workflow, name)
        for name in names:
            DBOS.wake_queue(name)

    def tidy(self, living_workers: Collection[str]) -> set[str]:
        """Takes over from every other worker, and forgets the workflows that are over. Returns the ids of the rest."""
        workflows = DBOS.list_workflows(load_input=False, load_output=False)
        executors = {one.workflow_id: str(one.executor_id) for one in workflows if one.status == "PENDING"}
        if (dead := set(executors.values()) - set(living_workers)) and DBOS.recover_workflows(list(dead)):
            for name in self._jobs:
                DBOS.wake_queue(name)
        unfinished = {*executors, *(one.workflow_id for one in workflows if one.status == "ENQUEUED")}
        unfinished -= self._stranded({name for name, executor in executors.items() if executor == self._worker_id})
        if over := [one.workflow_id for one in workflows if one.workflow_id not in unfinished]:
            DBOS.delete_workflows(over[:FORGOTTEN_AT_ONCE])
        return unfinished

    def _stranded(self, own: set[str]) -> set[str]:
        """Those whose start or end DBOS could not record, as on a full disk. Each would keep its place for ever."""
        now = time.monotonic()
        self._unseen_since = {name: self._unseen_since.get(name, now) for name in own - set(self._running)}
        return {name for name, since in self._unseen_since.items() if now - since > STRANDED_SECONDS}

    def stop(self, wait_seconds: float) -> None:
        """Let the batches in hand finish, for a while. What is cut off is taken over like a dead worker's."""
        self._stopping.set()
        with self._idle:
            self._idle.wait_for(lambda: not self._running, wait_seconds)
        DBOS.destroy(destroy_registry=True)

    def _drain(self, job: Job, workflow_id: str) -> None:
        self._running[workflow_id] = job.name
        try:
            self._work_off(job, workflow_id)
        except Unavailable as error:
            log.warning("Job %s has to wait: %s", job.name, error)
            self._hand_back(job, workflow_id)
        finally:
            with self._idle:
                self._running.pop(workflow_id, None)
                self._idle.notify_all()

    def _work_off(self, job: Job, workflow_id: str) -> None:
        with self._installation.write() as tx:
            backlog.release(tx, workflow_id, job=job)  # from before a crash
        deadline = time.monotonic() + DRAIN_SECONDS
        while not self._stopping.is_set() and time.monotonic() < deadline:
            done = run_batch(self._installation, job, workflow_id)
            if not done:
                return
            if done < job.batch:
                self._lingering[workflow_id] = job.name
                self._stopping.wait(LINGER_SECONDS)
                self._lingering.pop(workflow_id, None)

    def _hand_back(self, job: Job, workflow_id: str) -> None:
        """As soon as the database allows, however long that takes, so that an outage never counts against a task."""
        is_last_try = False
        while not is_last_try:
            is_last_try = self._stopping.wait(Unavailable.retry_after_seconds)
            with suppress(Unavailable):
                with self._installation.write() as tx:
                    backlog.release(tx, workflow_id, job=job, forgive=True)
                return


def _system_database(settings: Settings) -> str:
    if settings.database_url:
        return postgres_url(settings.database_url).render_as_string(hide_password=False)
    return sa.URL.create("sqlite", database=str(settings.home / WORKFLOWS_FILE)).render_as_string()


def _write_ahead(url: str) -> None:
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
