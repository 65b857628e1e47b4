"""Taking in OpenTelemetry exports. Its route and its answers are the OTLP specification's, not the API's."""

from dataclasses import replace

from misstep.accounts.callers import Role
from misstep.infra.store.transaction import Tx, chunks
from misstep.operations.operation import Call, Effect, operation
from misstep.runs.loading import REFS, as_refs
from misstep.runs.otlp.protocol import Encoding, Signal
from misstep.runs.otlp.requests import Batch, Piece, split_request
from misstep.runs.preparing import UNNAMED_AGENT
from misstep.runs.privacy import current_redactor
from misstep.runs.sealing import accept_pieces
from misstep.runs.tables import runs
from misstep.wire.errors import Forbidden
from misstep.wire.shapes import Request


class SendSpans(Request):
    signal: Signal
    encoding: Encoding
    body: bytes


@operation("POST /v1/{signal}", Effect.WRITE, Role.INGEST)
def send_spans(call: Call, request: SendSpans) -> Batch:
    """OTLP/HTTP, as protobuf or JSON. One trace is one run, and its id is the trace id in hex.

    The agent is the resource's `misstep.agent`, else its `service.name`.
    """
    with call.read() as tx:
        redactor = current_redactor(tx)
    batch = split_request(request.body, signal=request.signal, encoding=request.encoding, redactor=redactor)
    batch = _within_reach(call, batch)
    accept_pieces(call.installation, batch.pieces)
    return batch


def _within_reach(call: Call, batch: Batch) -> Batch:
    """A trace's id travels in headers. Whoever learns one must not add to that run, or have it move to their agent."""
    if call.caller.agents is None:
        return batch
    with call.read() as tx:
        taken = _runs_of_others(call, tx, list({piece.trace_id for piece in batch.pieces}))
    own: list[Piece] = []
    foreign: list[Piece] = []
    for piece in batch.pieces:
        is_own = call.caller.reaches(piece.agent or UNNAMED_AGENT) and piece.trace_id not in taken
        (own if is_own else foreign).append(piece)
    if not foreign:
        return batch
    rejection = (
        f"The trace {foreign[0].trace_id} is a run of an agent that this key does not reach."
        if foreign[0].trace_id in taken
        else f'This key may not send runs of the agent "{foreign[0].agent or UNNAMED_AGENT}".'
    )
    if not own:
        raise Forbidden(rejection)
    rejected = batch.rejected + sum(piece.span_count or 1 for piece in foreign)
    return replace(batch, pieces=own, rejected=rejected, rejection=rejection)


def _runs_of_others(call: Call, tx: Tx, run_ids: list[str]) -> set[str]:
    refs = (ref for chunk in chunks(run_ids) for ref in as_refs(tx.all(REFS.where(runs.c.id.in_(chunk)))))
    return {ref.id for ref in refs if not call.caller.reaches(ref.agent)}
