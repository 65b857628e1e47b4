"""A question, its steps and its answer, as they are stored. Every change here holds the conversation's lock."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from misstep.assistant.conversations import lock_conversation
from misstep.assistant.shapes import Exchange, ExchangeStatus, Step, StepStatus
from misstep.assistant.tables import exchanges, moves, steps
from misstep.infra.llm.usage import Usage
from misstep.infra.store.transaction import Row, Tx
from misstep.wire.errors import NotFound
from misstep.wire.text import parse_json, shorten

PROBLEM_CHARACTERS = 400
UNDER_WAY = (ExchangeStatus.ANSWERING, ExchangeStatus.WAITING)

_NOT_BEGUN = (StepStatus.PLANNED, StepStatus.WAITING, StepStatus.APPROVED)
_SHOWN = [column for column in steps.c if column.name not in ("result", "sources")]
_PROBLEM = sa.case((steps.c.status == StepStatus.FAILED, steps.c.result)).label("problem")


def exchange_by_id(tx: Tx, exchange_id: int) -> Row:
    if row := tx.first(exchanges.select().where(exchanges.c.id == exchange_id)):
        return row
    raise NotFound(f"You have no exchange {exchange_id}. Its conversation may have been deleted.")


def lock_exchange(tx: Tx, exchange_id: int) -> Row:
    lock_conversation(tx, exchange_by_id(tx, exchange_id).conversation_id)
    return exchange_by_id(tx, exchange_id)


def exchanges_of(tx: Tx, conversation_id: int) -> Sequence[Row]:
    return tx.all(exchanges.select().where(exchanges.c.conversation_id == conversation_id).order_by(exchanges.c.id))


def steps_of(tx: Tx, exchange_ids: Sequence[int]) -> Sequence[Row]:
    return tx.all(steps.select().where(steps.c.exchange_id.in_(exchange_ids)).order_by(steps.c.id))


def add_step(tx: Tx, exchange_id: int, **values: Any) -> int:
    defaults = {"move": 0, "call_id": "", "status": StepStatus.PLANNED, "sources": []}
    return tx.add(steps, exchange_id=exchange_id, **defaults | values)


def update_step(tx: Tx, step: Row, **values: Any) -> None:
    tx.execute(steps.update().where(steps.c.id == step.id).values(**values))
    update_exchange(tx, step.exchange_id)


def update_exchange(tx: Tx, exchange_id: int, **values: Any) -> None:
    tx.execute(
        exchanges.update().where(exchanges.c.id == exchange_id).values(revision=exchanges.c.revision + 1, **values)
    )


def usage_of(exchange: Row) -> Usage:
    return Usage(input_tokens=exchange.input_tokens, output_tokens=exchange.output_tokens, cost=exchange.cost)


def add_usage(tx: Tx, exchange_id: int, usage: Usage, **values: Any) -> None:
    update_exchange(tx, exchange_id, **asdict(usage_of(lock_exchange(tx, exchange_id)) + usage), **values)


def end_exchange(tx: Tx, exchange_id: int, status: ExchangeStatus, **values: Any) -> None:
    """What had not begun never will. An exchange that has ended already stays as it is."""
    if lock_exchange(tx, exchange_id).status in UNDER_WAY:
        unbegun = steps.update().where(steps.c.exchange_id == exchange_id, steps.c.status.in_(_NOT_BEGUN))
        tx.execute(unbegun.values(status=StepStatus.DENIED, result="It was not run."))
        tx.execute(moves.delete().where(moves.c.exchange_id == exchange_id))
        update_exchange(tx, exchange_id, status=status, **values)


def views_of(tx: Tx, rows: Sequence[Row]) -> list[Exchange]:
    shown: dict[int, list[Step]] = {row.id: [] for row in rows}
    for step in tx.all(sa.select(*_SHOWN, _PROBLEM).where(steps.c.exchange_id.in_(shown)).order_by(steps.c.id)):
        shown[step.exchange_id].append(_view_of_step(step))
    return [Exchange.model_validate({**row._mapping, "steps": shown[row.id]}) for row in rows]


def view_of(tx: Tx, exchange_id: int) -> Exchange:
    return views_of(tx, [exchange_by_id(tx, exchange_id)])[0]


def _view_of_step(step: Row) -> Step:
    arguments = step.arguments
    with suppress(ValueError, RecursionError):
        arguments = parse_json(arguments)
    derived = {
        "title": shorten(step.tool.replace("_", " ").capitalize(), 60),
        "arguments": arguments,
        "digest": step.proposal and step.proposal.digest,
        "problem": step.problem and shorten(step.problem.splitlines()[-1], PROBLEM_CHARACTERS),
    }
    return Step.model_validate({**step._mapping, **derived})
