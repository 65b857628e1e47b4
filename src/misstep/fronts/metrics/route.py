"""The scrape. What workers do is read from the database, so any server speaks for all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from misstep import pipeline
from misstep.fronts.access import require_caller
from misstep.fronts.responses import explained, problem
from misstep.infra.installation import Installation
from misstep.infra.jobs.inspecting import JobBacklog
from misstep.operations.operation import Call
from misstep.operations.overview import get_status
from misstep.operations.settings import get_spend
from misstep.operations.upkeep import get_workload

_OF_A_JOB = {
    "due": ("misstep_tasks_due", "Tasks whose time has come."),
    "oldest_seconds": ("misstep_oldest_task_seconds", "How long the oldest task has been due."),
    "parked": ("misstep_tasks_parked", "Tasks given up on after repeated errors."),
}


def metrics_route(installation: Installation, of_this_process: CollectorRegistry) -> Route:
    return Route("/metrics", partial(_scrape, installation, of_this_process))


def _scrape(installation: Installation, of_this_process: CollectorRegistry, request: Request) -> Response:
    try:
        shared = generate_latest(_Shared(Call(installation, require_caller(installation, request))))
    except Exception as error:
        return problem(explained(error))
    return Response(shared + generate_latest(of_this_process), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@dataclass(frozen=True)
class _Shared:
    """The figures of the whole installation."""

    call: Call

    def collect(self) -> Iterator[Metric]:
        workload, status, spend = self.call(get_workload), self.call(get_status), self.call(get_spend)
        about = GaugeMetricFamily("misstep_info", "The version of this server.", labels=["version"])
        about.add_metric([workload.version], 1)
        verdicts = CounterMetricFamily("misstep_verdicts", "Verdicts given.", labels=["engine", "result"])
        for total in workload.verdicts:
            verdicts.add_metric([total.engine, total.result], total.count)
        yield from (about, verdicts, *_by_job(workload.jobs))
        yield CounterMetricFamily("misstep_ingested_runs", "Runs taken in.", workload.ingested_runs)
        yield GaugeMetricFamily("misstep_stored_runs", "Runs in the database.", status.runs)
        yield GaugeMetricFamily("misstep_stored_spans", "Spans in the database.", status.spans)
        yield GaugeMetricFamily("misstep_workers", "Workers that are alive.", status.workers)
        yield GaugeMetricFamily("misstep_spend_dollars", "What counts toward this month's cap.", spend.counted)
        yield GaugeMetricFamily("misstep_spend_cap_dollars", "The monthly cap.", spend.monthly_cap)


def _by_job(backlog: Sequence[JobBacklog]) -> Iterator[Metric]:
    """Every job has its series, also at zero. The label is not `job`, which Prometheus keeps for itself."""
    for field, (name, meaning) in _OF_A_JOB.items():
        family = GaugeMetricFamily(name, meaning, labels=["queue"])
        values = {job.name: 0 for job in pipeline.JOBS} | {line.job: getattr(line, field) for line in backlog}
        for job, value in values.items():
            family.add_metric([job], value)
        yield family
