"""One running Misstep: what jobs and operations are handed."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

from misstep.infra.clock import Clock
from misstep.infra.processes import Processes
from misstep.infra.settings import Settings
from misstep.infra.store.database import Database
from misstep.infra.store.transaction import Tx


@dataclass(frozen=True, kw_only=True)
class Installation:
    settings: Settings
    clock: Clock
    database: Database
    processes: Processes
    owed_early: tuple[str, ...]  # the jobs whose tasks are pending before they are due

    def read(self) -> AbstractContextManager[Tx]:
        return self.database.read()

    def write(self) -> AbstractContextManager[Tx]:
        return self.database.write()

    def close(self) -> None:
        self.processes.close()
        self.database.close()
