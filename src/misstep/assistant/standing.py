"""Where an exchange stands. It is read afresh before each step, so any process can carry an answer on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from misstep.assistant import own_tools
from misstep.assistant.citations import Returned
from misstep.assistant.conversations import conversation_by_id
from misstep.assistant.exchanges import exchange_by_id, exchanges_of, steps_of, usage_of
from misstep.assistant.limits import FRUITLESS_MOVES, LIMITS, AnswerLimits
from misstep.assistant.places import Place
from misstep.assistant.shapes import StepStatus
from misstep.assistant.tables import exchanges, moves, steps
from misstep.infra.spend import BUDGET
from misstep.infra.store.transaction import Row, Tx


@dataclass(frozen=True, kw_only=True)
class Standing:
    conversation: Row
    exchange: Row
    steps: Sequence[Row]
    moves: dict[int, str]
    earlier: Sequence[Row]  # the conversation's other exchanges
    earlier_writes: Sequence[Row]
    limits: AnswerLimits
    dollars: float  # spent so far, with unpriced tokens weighed as the spend cap weighs them
    now: datetime

    @classmethod
    def of(cls, tx: Tx, exchange_id: int) -> "Standing":
        exchange = exchange_by_id(tx, exchange_id)
        earlier = [one for one in exchanges_of(tx, exchange.conversation_id) if one.id < exchange_id]
        writes = steps.select().where(
            steps.c.exchange_id.in_([one.id for one in earlier]), steps.c.proposal.is_not(None)
        )
        return cls(
            conversation=conversation_by_id(tx, exchange.conversation_id),
            exchange=exchange,
            steps=steps_of(tx, [exchange_id]),
            moves={row.number: row.native for row in tx.all(moves.select().where(moves.c.exchange_id == exchange_id))},
            earlier=earlier,
            earlier_writes=tx.all(writes.order_by(steps.c.id)),
            limits=LIMITS.get(tx).of(exchange.mode),
            dollars=BUDGET.get(tx).weigh(usage_of(exchange)),
            now=tx.now,
        )

    @property
    def place(self) -> Place | None:
        return self.exchange.page and Place.of(self.exchange.page.path)

    def having(self, *statuses: StepStatus) -> list[Row]:
        return [step for step in self.steps if step.status in statuses]

    @property
    def calls(self) -> list[Row]:
        """The model's own."""
        return [step for step in self.steps if step.move]

    @property
    def is_spent(self) -> bool:
        return self.dollars >= self.limits.dollars

    @property
    def limit_reached(self) -> str | None:
        """A move that only asks for more tools has learnt nothing, so it is no round."""
        rounds = {step.move for step in self.calls if step.tool != own_tools.open_tools.name}
        if self.is_spent:
            return f"${self.limits.dollars:g}"
        if len(self.calls) >= self.limits.calls:
            return f"{self.limits.calls} tool calls"
        return f"{self.limits.rounds} rounds of tool calls" if len(rounds) >= self.limits.rounds else None

    @property
    def is_fruitless(self) -> bool:
        latest = [step for step in self.calls if step.move > len(self.moves) - FRUITLESS_MOVES]
        return len(self.moves) >= FRUITLESS_MOVES and all(step.status is StepStatus.FAILED for step in latest)


def returned_in(tx: Tx, conversation_id: int) -> list[Returned]:
    """Everything that tools have returned in a conversation, since an answer may cite what an earlier one read."""
    query = sa.select(steps.c.sources, steps.c.result).join_from(steps, exchanges)
    rows = tx.all(query.where(exchanges.c.conversation_id == conversation_id))
    return [Returned(sources=row.sources, text=row.result or "") for row in rows if row.sources]
