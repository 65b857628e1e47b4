"""Looking at an installation through its operations, here or on a server."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from misstep.app.doctor.finding import Finding, fine, problem, warning
from misstep.infra.clock import system_clock
from misstep.infra.jobs.inspecting import JobBacklog
from misstep.operations.operation import Invoke
from misstep.operations.overview import get_status
from misstep.operations.settings import get_model_in_use, get_spend, try_model
from misstep.operations.upkeep import Workload
from misstep.wire.errors import Forbidden

MOST_SKEW_SECONDS = 5  # synchronized clocks are far closer, and tasks start late by as much
LATE_SECONDS = 600  # a backfill or a burst may keep tasks waiting for some minutes


def look_at_work(invoke: Invoke, workload: Workload) -> Iterator[Finding]:
    status = invoke(get_status)
    if status.workers:
        yield fine("workers", f"{status.workers} alive.")
    else:
        yield warning("workers", "None is alive, so nothing is graded.", "Start `misstep serve` or `misstep worker`.")
    yield _backlog(workload.jobs, is_worked=bool(status.workers))
    yield _parked([job for job in workload.jobs if job.parked])
    yield from _model(invoke)


def clock_finding(other: str, its_time: datetime) -> Finding:
    skew = abs((system_clock() - its_time).total_seconds())
    if skew > MOST_SKEW_SECONDS:
        detail = f"This machine's clock and that of {other} are {skew:,.0f} seconds apart."
        return problem("clock", detail, "Turn on time synchronization (NTP) on both. Due times and signatures need it.")
    return fine("clock", f"It agrees with that of {other}.")


def _backlog(jobs: Sequence[JobBacklog], *, is_worked: bool) -> Finding:
    due, latest = sum(job.due for job in jobs), max(jobs, key=lambda job: job.oldest_seconds, default=None)
    if is_worked and latest and latest.oldest_seconds > LATE_SECONDS:
        detail = (
            f"Tasks due: {due:,}. The oldest, of {latest.job}, has waited {latest.oldest_seconds / 60:,.0f} minutes."
        )
        return warning("backlog", detail, "Look for errors in the log. If there are none, add a worker.")
    return fine("backlog", f"Tasks due: {due:,}.")


def _parked(jobs: Sequence[JobBacklog]) -> Finding:
    if not jobs:
        return fine("parked tasks", "None.")
    listed = ", ".join(f"{job.parked:,} of {job.job} ({job.parked_error})" for job in jobs)
    advice = "The log has the cause. Once that is mended, run `misstep doctor --retry-parked`."
    return problem("parked tasks", f"Given up on: {listed}.", advice)


def _model(invoke: Invoke) -> Iterator[Finding]:
    name = invoke(get_model_in_use).model
    if name is None:
        yield fine("model", "None is named, so checks alone grade.")
        return
    if invoke(get_spend).over_budget:
        yield warning("spend", "This month's cap is used up, so models have stopped.", "Raise the cap in Settings.")
    try:
        trial = invoke(try_model)
    except Forbidden:
        yield warning("model", f"{name} was not tried.", "That takes an admin's key in MISSTEP_API_KEY.")
        return
    if trial.ok:
        yield fine("model", f"{name} answered in {trial.seconds:.1f} s.")
    else:
        advice = "Check its name and address, and the provider's key in the environment of every server and worker."
        yield problem("model", f"{name}: {trial.message}", advice)
