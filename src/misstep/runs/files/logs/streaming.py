"""Reading a log record by record, with only one run in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from misstep.runs.files.items import Problem, Record, Skipped
from misstep.runs.files.logs.recorder import Recorder, summed_up
from misstep.runs.files.logs.shelf import Log
from misstep.runs.files.logs.subagents import Subagents
from misstep.runs.model import Run
from misstep.runs.readers.values import Json
from misstep.wire.errors import InvalidInput


class LogReader(ABC):
    log: Log
    recorder: Recorder
    subagents: Subagents

    @abstractmethod
    def add(self, record: Record, fields: Json) -> None:
        """Tell the recorder what the record says."""

    def read(self, records: Iterator[Record]) -> Iterator[Run | Skipped]:
        for record in records:
            try:
                self.add(record, record.value if isinstance(record.value, dict) else {})
            except InvalidInput as error:
                self.log.remarks.append(Problem(origin=record.origin, message=str(error)))
            if self.log.waits:
                return
            yield from self._closed_runs(is_last=False)
        self.recorder.close()
        yield from self._closed_runs(is_last=True)
        yield from self.recorder.skipped()

    def read_as_part(self) -> list[Run]:
        items = list(self.read(self.log.records()))
        self.log.remarks += (item for item in items if isinstance(item, Skipped))
        return [item for item in items if isinstance(item, Run)]

    def _closed_runs(self, *, is_last: bool) -> Iterator[Run]:
        for run in self.recorder.take_closed():
            self.subagents.place(run, None if is_last else self.recorder.time)
            is_stray = self.recorder.is_subagent and not self.log.whole  # such as a client's own warm-up
            if not is_stray or any(step.is_call for step in run.steps):
                yield summed_up(run)
