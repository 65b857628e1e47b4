"""What those who keep Misstep running watch, and mend."""

from datetime import datetime
from importlib.metadata import version

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.jobs.inspecting import JobBacklog, backlog_by_job, retry_parked
from misstep.infra.store import counters
from misstep.judging.grading.recording import verdict_counter
from misstep.operations.operation import Call, Effect, operation
from misstep.runs.storage import INGESTED_COUNTER
from misstep.wire.shapes import Name, Request, Shape
from misstep.wire.vocabulary import Engine, Result


class VerdictTotal(Shape):
    engine: Engine
    result: Result
    count: int


class Workload(Shape):
    version: str
    time: datetime = Field(description="By the server's clock.")
    ingested_runs: int = Field(description="Runs ever stored, also those deleted since.")
    verdicts: list[VerdictTotal] = Field(description="Verdicts ever given.")
    jobs: list[JobBacklog] = Field(description="The jobs that have tasks due or parked.")


class RetryTasks(Request):
    job: Name | None = Field(None, description="Default: every job.")


class RetriedTasks(Shape):
    retried: int


@operation("GET /workload", Effect.READ, Role.VIEWER)
def get_workload(call: Call, request: Request) -> Workload:
    """The work that the whole installation has done, and what each background job still owes."""
    with call.read() as tx:
        totals = counters.totals(tx)
        return Workload(
            version=version("misstep"),
            time=tx.now,
            ingested_runs=totals.get(INGESTED_COUNTER, 0),
            verdicts=[
                VerdictTotal(engine=engine, result=result, count=totals.get(verdict_counter(engine, result), 0))
                for engine in Engine
                for result in Result
            ],
            jobs=backlog_by_job(tx),
        )


@operation("POST /workload/retry", Effect.WRITE, Role.ADMIN)
def retry_parked_tasks(call: Call, request: RetryTasks) -> RetriedTasks:
    """Have the tasks that were given up on tried again."""
    with call.write() as tx:
        return RetriedTasks(retried=retry_parked(tx, request.job))
