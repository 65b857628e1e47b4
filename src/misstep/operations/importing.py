"""Importing files: their runs are sent in batches, to this installation or to a server."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from misstep.operations.ingest import send_runs
from misstep.operations.operation import Invoke
from misstep.runs.files import Problem, Skipped
from misstep.runs.files.passed_over import PassedOver
from misstep.runs.model import Origin, Run
from misstep.runs.records import to_exact_record
from misstep.wire.errors import InvalidInput

BATCH_RUNS = 200
BATCH_CHARACTERS = 4_000_000  # a batch closes after the run that passes this, which keeps each commit short


@dataclass(kw_only=True)
class Imported:
    added: int = 0
    revised: int = 0
    unchanged: int = 0
    problems: int = 0
    passed_over: PassedOver = field(default_factory=PassedOver)


@dataclass(kw_only=True)
class _Batch:
    records: list[dict[str, Any]] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    characters: int = 0

    def add(self, run: Run) -> None:
        self.records.append(to_exact_record(run).model_dump(mode="json", exclude_defaults=True))
        self.origins.append(run.origin or Origin(file="the input"))
        self.characters += sum(len(step.text("input")) + len(step.text("output")) for step in run.steps + run.context)


def import_runs(
    invoke: Invoke, agent: str, items: Iterable[Run | Problem | Skipped], *, on_problem: Callable[[Problem], None]
) -> Imported:
    imported, batch = Imported(), _Batch()

    def send(full: _Batch) -> None:
        for problem in _send(invoke, agent, full, imported):
            report(problem)

    def report(problem: Problem) -> None:
        imported.problems += 1
        on_problem(problem)

    for item in items:
        if isinstance(item, Problem):
            report(item)
        elif isinstance(item, Skipped):
            imported.passed_over.add(item)
        else:
            batch.add(item)
        if len(batch.records) >= BATCH_RUNS or batch.characters >= BATCH_CHARACTERS:
            send(batch)
            batch = _Batch()
    if batch.records:
        send(batch)
    return imported


def _send(invoke: Invoke, agent: str, batch: _Batch, imported: Imported) -> list[Problem]:
    try:
        sent = invoke(send_runs, agent=agent, runs=batch.records, imported=True)
    except InvalidInput as error:
        others = f" Nor were the {len(batch.records) - 1:,} runs after it imported." if len(batch.records) > 1 else ""
        return [Problem(origin=batch.origins[0], message=f"{error}{others}")]
    imported.added += sent.added
    imported.revised += sent.revised
    imported.unchanged += len(batch.records) - len(sent.errors) - sent.added - sent.revised
    return [Problem(origin=batch.origins[error.index], message=error.message) for error in sent.errors]
