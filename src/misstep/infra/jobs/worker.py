"""A worker: it starts workflows when tasks come due, shows that it is alive, and takes over from the dead."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import sqlalchemy as sa

from misstep.infra.clock import system_clock
from misstep.infra.installation import Installation
from misstep.infra.jobs import backlog, queue_file
from misstep.infra.jobs.backlog import Job
from misstep.infra.jobs.runner import INLINE, INLINE_CLAIM
from misstep.infra.llm.interrupting import interrupting
from misstep.infra.store.columns import Text, Time, metadata
from misstep.infra.store.faults import explaining_faults
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import MisstepError, Unavailable

if TYPE_CHECKING:
    from misstep.infra.jobs.workflows import Workflows

log = logging.getLogger(__name__)

GATHER_SECONDS = 0.15  # between looks at the backlog, so that a stream of small requests is worked in batches
POLL_SECONDS = 1.0  # for tasks that other processes add
HEARTBEAT_SECONDS = 3
DEAD_AFTER = timedelta(seconds=12)  # four missed beats; a wrong guess only repeats work, which changes nothing
STOP_SECONDS = 10
AWAY_SECONDS = 3  # a stop takes a database that has not answered by then to be away
HEAD_START_SECONDS = 0.2  # loading DBOS holds the interpreter, so a server gets to answer first

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", Text, primary_key=True),
    sa.Column("seen_at", Time, nullable=False),
)


def live_workers(tx: Tx) -> int:
    return tx.count(workers, workers.c.seen_at > _shared_time(tx) - DEAD_AFTER)


def _shared_time(tx: Tx) -> datetime:
    """Heartbeats go by one clock, the database's, so a machine whose own is wrong takes nobody for dead."""
    return tx.scalar(sa.select(sa.func.clock_timestamp())).astimezone(UTC) if tx.on_postgres else system_clock()


class Worker:
    def __init__(self, installation: Installation, jobs: Sequence[Job]) -> None:
        self._installation, self._jobs = installation, jobs
        self._id = uuid.uuid4().hex
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="misstep-worker", daemon=True)
        self._next_beat = 0.0

    def start(self) -> None:
        """Returns at once. DBOS loads in the worker's thread, so the server answers meanwhile."""
        self._thread.start()

    def stop(self) -> bool:
        """False if the database is away. DBOS would wait for it without end, and no work in hand could be stored."""
        self._stopping.set()
        self._installation.database.changed.set()
        deadline = time.monotonic() + 2 * STOP_SECONDS
        with interrupting():
            while self._thread.is_alive() and time.monotonic() < deadline:
                self._thread.join(POLL_SECONDS)
                if self._thread.is_alive() and not self._database_answers():
                    log.warning("The database is away, so the next worker will take over the work in hand")
                    return False
        return True

    def _database_answers(self) -> bool:
        """Asked in a thread, since a connection to a host that has gone silent never fails."""
        answered = threading.Event()

        def ask() -> None:
            with suppress(MisstepError), self._installation.read() as tx:
                live_workers(tx)
                answered.set()

        threading.Thread(target=ask, name="misstep-probe", daemon=True).start()
        return answered.wait(AWAY_SECONDS)

    def _run(self) -> None:
        self._stopping.wait(HEAD_START_SECONDS)
        while not self._stopping.is_set():
            if workflows := self._launch():
                self._work(workflows)

    def _work(self, workflows: "Workflows") -> None:
        """Until the stop, or until the queues have to be made anew."""
        while not self._stopping.is_set():
            if not self._survive(lambda: self._tick(workflows)) and queue_file.is_damaged(self._installation):
                break
        workflows.stop(STOP_SECONDS)
        self._survive(lambda: self._beat(ago=DEAD_AFTER))

    def _launch(self) -> "Workflows | None":
        from misstep.infra.jobs.workflows import Workflows

        workflows = Workflows(self._installation, self._jobs, self._id)
        if self._survive(self._beat) and self._survive(workflows.launch):
            return workflows
        workflows.stop(0)
        return None

    def _survive(self, action: Callable[[], None]) -> bool:
        """Whatever goes wrong, the worker must be there when the database is back."""
        try:
            with explaining_faults():
                action()
            return True
        except Unavailable as error:
            log.warning("The worker has to wait: %s", error)
        except Exception:
            log.exception("The worker met an error, and will try again")
        self._stopping.wait(Unavailable.retry_after_seconds)
        return False

    def _tick(self, workflows: "Workflows") -> None:
        if time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + HEARTBEAT_SECONDS
            self._beat()
            self._tidy(workflows)
        changed = self._installation.database.changed
        changed.clear()
        with self._installation.read() as tx:
            waits = {name: (due - tx.now).total_seconds() for name, due in backlog.next_due(tx, self._jobs).items()}
        if due := [name for name, wait in waits.items() if wait <= 0]:
            workflows.start(due)
        if not self._stopping.wait(GATHER_SECONDS):
            changed.wait(min([POLL_SECONDS, *waits.values()]))

    def _beat(self, ago: timedelta = timedelta()) -> None:
        with self._installation.write() as tx:
            tx.upsert(workers, [{"id": self._id, "seen_at": _shared_time(tx) - ago}])

    def _tidy(self, workflows: "Workflows") -> None:
        self._installation.processes.close_if_idle()
        with self._installation.read() as tx:
            beats = tx.all(sa.select(workers.c.id, workers.c.seen_at > _shared_time(tx) - DEAD_AFTER))
            holders = backlog.claimants(tx, since_before=tx.now - DEAD_AFTER)
            expired = backlog.claimants(tx, since_before=tx.now - INLINE_CLAIM) if holders else []
        living = {self._id, *(worker_id for worker_id, is_recent in beats if is_recent)}
        dead = [worker_id for worker_id, _ in beats if worker_id not in living]
        unfinished = workflows.tidy(living)
        lost = [name for name in holders if (name in expired if name.startswith(INLINE) else name not in unfinished)]
        if dead or lost:
            with self._installation.write() as tx:
                tx.execute(workers.delete().where(workers.c.id.in_(dead)))
                for claimant in lost:
                    backlog.release(tx, claimant)
