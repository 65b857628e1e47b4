"""How long runs and reports are kept, and deleting on request."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.store.transaction import chunks
from misstep.operations.operation import Call, Effect, operation
from misstep.operations.runs import OneRun
from misstep.operations.sessions import OneSession, reach_session
from misstep.retention import agents, expiry
from misstep.retention.expiry import LONGEST_DAYS, RETENTION, RUNS_AT_ONCE, Expiring, Retention
from misstep.runs.deleting import delete_runs
from misstep.runs.loading import session_refs
from misstep.runs.tables import runs
from misstep.wire.shapes import OneAgent, Request, Shape


class Period(Request):
    run_days: int = Field(ge=1, le=LONGEST_DAYS)


class Deleted(Shape):
    agent: str
    runs: int
    finished: bool = Field(default=True, description="False while a large agent is still being deleted.")


@operation("GET /settings/retention", Effect.READ, Role.VIEWER)
def get_retention(call: Call, request: Request) -> Retention:
    """Say how long runs and reports are kept."""
    with call.read() as tx:
        return RETENTION.get(tx)


@operation("GET /settings/retention/preview", Effect.READ, Role.ADMIN)
def preview_retention(call: Call, request: Period) -> Expiring:
    """Count the runs that a period would delete now."""
    with call.read() as tx:
        return expiry.expiring(tx, request.run_days)


@operation("PUT /settings/retention", Effect.DESTRUCTIVE, Role.ADMIN)
def set_retention(call: Call, request: Retention) -> Retention:
    """Choose how long runs and reports are kept. What is older is deleted within the hour. A field left out stays."""
    with call.write() as tx:
        return RETENTION.change(tx, request)


@operation("DELETE /runs/{id}", Effect.DESTRUCTIVE, Role.EDITOR)
def delete_run(call: Call, request: OneRun) -> Deleted:
    """Delete a run for good, with its spans, verdicts, replays and cases, and whatever else quotes it."""
    with call.write() as tx:
        ref = call.run(tx, request.id)
        return Deleted(agent=ref.agent, runs=delete_runs(tx, [ref]))


@operation("DELETE /sessions/{id}", Effect.DESTRUCTIVE, Role.EDITOR)
def delete_session(call: Call, request: OneSession) -> Deleted:
    """Delete every run of a session for good, with its report and whatever else quotes them."""
    with call.read() as tx:
        first = reach_session(call, tx, request.id, request.agent)[0]
        refs = session_refs(tx, first.session, first.agent_id)
    deleted = 0
    for chunk in chunks(refs, RUNS_AT_ONCE):
        with call.write() as tx:
            deleted += delete_runs(tx, chunk)
    return Deleted(agent=first.agent, runs=deleted)


@operation("DELETE /agents", Effect.DESTRUCTIVE, Role.ADMIN)
def delete_agent(call: Call, request: OneAgent) -> Deleted:
    """Delete an agent for good: its runs, judges, behaviors, fixes, suites and memory. A new run brings it back."""
    with call.read() as tx:
        agent = call.agent(tx, request.agent)
        count = tx.count(runs, runs.c.agent_id == agent.id)
    return Deleted(agent=agent.name, runs=count, finished=agents.delete_agent(call.installation, agent))
