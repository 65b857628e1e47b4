"""Having a model read sessions for what code cannot see: on request, and a share of all that complete."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.llm.usage import Usage
from misstep.infra.models import ModelAccess, find_model, need_model
from misstep.infra.spend import OverBudget, metered
from misstep.infra.store.transaction import Tx
from misstep.judging.diagnostics.diagnosing import ModelReading, SessionTurn
from misstep.judging.diagnostics.model_reading import ANSWER_TOKENS, read_with_model
from misstep.judging.evidence.asking import BYTES_PER_TOKEN
from misstep.judging.grading.managed import is_sampled
from misstep.monitor.health.examining import Assignment, Diagnosis, turns_of
from misstep.monitor.health.reports import SessionReport, gather, report_of
from misstep.monitor.health.sessions import SessionKey
from misstep.monitor.health.settings import REPORTS
from misstep.monitor.health.storing import SessionsCompleted
from misstep.wire.errors import Conflict, InvalidInput, NotFound

log = logging.getLogger(__name__)

PURPOSE = "diagnostics"
INSTRUCTION_TOKENS = 1_000  # about what is sent beside the conversation


def read_on_request(installation: Installation, key: SessionKey) -> SessionReport:
    with installation.read() as tx:
        model, (_, assignment) = need_model(tx, to="read a session"), gather(tx, key)
    reading = _read(installation, model, assignment)
    if reading.failure:
        raise Conflict(f"The model could not read the session, so its report is as it was. {reading.failure}")
    return report_of(installation, key, model_reading=reading)


def queue_sampled(tx: Tx, event: SessionsCompleted) -> None:
    settings = REPORTS.get(tx)
    if settings.automatic and find_model(tx):
        sampled = {
            number: key for number, key in event.reports.items() if is_sampled(key.session, settings.model_share)
        }
        READ.add(tx, {number: [key.agent_id, key.session] for number, key in sampled.items()})


def _read_sampled(installation: Installation, batch: Sequence[Task]) -> None:
    """A session that goes unread keeps a report which says what a model would have to assess."""
    for task in batch:
        try:
            with suppress(NotFound, OverBudget):
                _read_if_unread(installation, SessionKey(*task.payload))
        except InvalidInput as error:
            log.warning("A session was not read by the model: %s", error)


def _read_if_unread(installation: Installation, key: SessionKey) -> None:
    with installation.read() as tx:
        model, (session, assignment) = find_model(tx), gather(tx, key)
    earlier = Diagnosis.unpacked(assignment.earlier).model_reading if assignment.earlier else None
    if model is None or (earlier and {ref.id for ref in session.refs} <= set(earlier.run_ids)):
        return
    reading = _read(installation, model, assignment)
    if not (reading.failure and earlier):
        report_of(installation, key, model_reading=reading)


def _read(installation: Installation, model: ModelAccess, assignment: Assignment) -> ModelReading:
    turns = turns_of(assignment)
    with metered(installation, purpose=PURPOSE, model=model.name, estimates=[_estimate(model, turns)]) as meter:
        if not meter.granted:
            raise OverBudget
        reading = asyncio.run(_ask(model, turns))
        meter.add(reading.usage)
    return reading


def _estimate(model: ModelAccess, turns: Sequence[SessionTurn]) -> Usage:
    texts = [step.text("input") + step.text("output") for turn in turns for step in turn.reading.run.steps]
    size = sum(len(text.encode()) for text in [turns[-1].reading.run.system_prompt or "", *texts])
    return model.estimate(INSTRUCTION_TOKENS + round(size / BYTES_PER_TOKEN), ANSWER_TOKENS)


async def _ask(model: ModelAccess, turns: Sequence[SessionTurn]) -> ModelReading:
    async with model.open() as llm:
        return await read_with_model(turns, llm)


READ = Job(name="diagnose_by_model", run=_read_sampled, concurrency=2)
