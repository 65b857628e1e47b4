"""What agents send: whole runs, and outcomes confirmed later."""

from typing import Annotated, Any

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.store.transaction import Tx
from misstep.operations.operation import ANY_DEPTH, Call, Effect, operation
from misstep.runs.confirmations import Confirmation, confirm
from misstep.runs.intake import accept_runs
from misstep.runs.loading import find_ref, no_such_run
from misstep.runs.model import Run
from misstep.runs.packing import indexed
from misstep.runs.privacy import current_redactor
from misstep.runs.readers import read_run
from misstep.runs.sealing import has_trace
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import Name, Request, Shape
from misstep.wire.vocabulary import Outcome

MOST_RUNS = 10_000  # in one request; they are committed together


class SendRuns(Request):
    agent: Name
    runs: Annotated[list[Any], ANY_DEPTH] = Field(
        max_length=MOST_RUNS,
        description='Each is `{"id", "messages", "tools"?, "attributes"?, "session_id"?, "outcome"?}`, '
        "or a run in any other format that `misstep grade` reads from one line.",
    )
    imported: bool = Field(
        False, description="They are history, so those that carry no time raise no alert and fire no automation."
    )


class RefusedRun(Shape):
    index: int
    message: str


class SentRuns(Shape):
    ids: list[str | None] = Field(description="In the order sent; null for a run that was refused.")
    errors: list[RefusedRun]
    added: int
    revised: int


class Confirm(Request):
    id: str = Field(min_length=1, max_length=2_000)
    outcome: Outcome
    source: Name | None = Field(None, description="Who says so, such as `ci`. Default: the caller.")
    note: str | None = Field(None, max_length=10_000)


class ConfirmSession(Confirm):
    agent: Name


@operation("POST /runs", Effect.WRITE, Role.INGEST)
def send_runs(call: Call, request: SendRuns) -> SentRuns:
    """Store finished runs; they are graded within seconds. A run that cannot be read does not hold up the others.

    Sending the same run again changes nothing, and a changed one is a new revision.
    """
    call.reach(request.agent)
    runs: dict[int, Run] = {}
    errors = []
    for index, value in enumerate(request.runs):
        try:
            runs[index] = read_run(value)
        except InvalidInput as error:
            errors.append(RefusedRun(index=index, message=str(error)))
    if errors and not runs:
        others = f" The other {len(errors) - 1:,} could not be read either." if len(errors) > 1 else ""
        raise InvalidInput(f"runs[0]: {errors[0].message.rstrip('.')}.{others}")
    stored = accept_runs(call.installation, request.agent, list(runs.values()), imported=request.imported)
    ids = dict(zip(runs, stored.ids, strict=True))
    in_order = [ids.get(index) for index in range(len(request.runs))]
    return SentRuns(ids=in_order, errors=errors, added=stored.added, revised=stored.revised)


@operation("POST /runs/{id}/outcome", Effect.WRITE, Role.INGEST)
def confirm_run_outcome(call: Call, request: Confirm) -> Confirmation:
    """Record how a run turned out according to something outside the agent: CI, a monitor or a reviewer."""
    run_id = request.id.strip().lower()
    with call.write() as tx:
        if ref := find_ref(tx, run_id):
            call.reach(ref.agent)
        elif not has_trace(tx, run_id):
            raise no_such_run(request.id)
        return confirm(tx, ref.agent_id if ref else None, _confirmation(call, tx, request, run_id=run_id))


@operation("POST /sessions/{id}/outcome", Effect.WRITE, Role.INGEST)
def confirm_session_outcome(call: Call, request: ConfirmSession) -> Confirmation:
    """Record how a whole conversation turned out according to something outside the agent."""
    with call.write() as tx:
        agent = call.agent(tx, request.agent)
        return confirm(tx, agent.id, _confirmation(call, tx, request, session_id=indexed(request.id)))


def _confirmation(call: Call, tx: Tx, request: Confirm, **target: str) -> Confirmation:
    note = request.note and current_redactor(tx).text(request.note)
    return Confirmation(
        **target, outcome=request.outcome, source=request.source or call.caller.name, note=note, confirmed_at=tx.now
    )
