"""What models have cost this month, and the cap on it. Work reserves first, so the cap holds across workers."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.installation import Installation
from misstep.infra.llm.usage import Usage
from misstep.infra.store.columns import Text, Time, metadata, serial
from misstep.infra.store.preferences import Preference
from misstep.infra.store.transaction import Tx
from misstep.wire.errors import Conflict, Overloaded, Unavailable
from misstep.wire.shapes import Request, Shape

RESERVATION_LIFE = timedelta(minutes=30)  # longer than any call with its retries; a dead worker's then lapses
MOST_WAITING = 32  # for models, in one process. Each holds a thread, and a server has 40 for all its requests
BOOKING_TRIES = 15  # half a minute, which outlasts a restart of the database

_waiting = threading.BoundedSemaphore(MOST_WAITING)

spend = sa.Table(
    "spend",
    metadata,
    sa.Column("month", Text, primary_key=True),
    sa.Column("purpose", Text, primary_key=True),
    sa.Column("model", Text, primary_key=True),
    sa.Column("cost", sa.Float, nullable=False),
    sa.Column("tokens", sa.BigInteger, nullable=False),
    sa.Column("unpriced_tokens", sa.BigInteger, nullable=False),
)

reservations = sa.Table(
    "spend_reservations",
    metadata,
    serial(),
    sa.Column("dollars", sa.Float, nullable=False),
    sa.Column("made_at", Time, nullable=False),
    sqlite_autoincrement=True,
)


class Budget(Request):
    monthly_cap: float = Field(50, ge=0, description="US dollars. At the cap models stop, and checks go on.")
    tokens_per_dollar: int = Field(
        500_000, ge=1, le=10**12, description="How tokens count toward the cap when a model's price is unknown."
    )

    def weigh(self, usage: Usage) -> float:
        return _tokens(usage) / self.tokens_per_dollar if usage.cost is None else usage.cost


BUDGET = Preference("budget", Budget)


class SpendLine(Shape):
    purpose: str
    model: str
    cost: float
    tokens: int
    unpriced_tokens: int


class Spend(Shape):
    month: str
    monthly_cap: float
    cost: float = Field(description="US dollars, for the models whose price is known.")
    unpriced_tokens: int
    counted: float = Field(description="What counts toward the cap: `cost` plus the unpriced tokens' weight.")
    over_budget: bool
    lines: list[SpendLine]


@dataclass(frozen=True)
class Spent:
    """Model work was paid for."""


class OverBudget(Conflict):
    title = "Over the monthly spend cap"

    def __init__(self) -> None:
        super().__init__("This month's spend cap is used up. Raise it in Settings, or wait for the new month.")


@dataclass(kw_only=True)
class Meter:
    granted: int  # how many of the estimates, from the first, fit under the cap
    used: list[Usage] = field(default_factory=list)

    def add(self, usage: Usage) -> None:
        self.used.append(usage)


def this_month(tx: Tx) -> Spend:
    budget, month = BUDGET.get(tx), f"{tx.now:%Y-%m}"
    rows = tx.all(spend.select().where(spend.c.month == month).order_by(spend.c.purpose, spend.c.model))
    cost, unpriced = sum(row.cost for row in rows), sum(row.unpriced_tokens for row in rows)
    counted = cost + unpriced / budget.tokens_per_dollar
    return Spend(
        month=month,
        monthly_cap=budget.monthly_cap,
        cost=cost,
        unpriced_tokens=unpriced,
        counted=counted,
        over_budget=counted >= budget.monthly_cap,
        lines=[SpendLine.model_validate(row) for row in rows],
    )


@contextmanager
def metered(installation: Installation, *, purpose: str, model: str, estimates: Sequence[Usage]) -> Iterator[Meter]:
    """Reserve for as many estimates as fit, and afterwards book what was added to the meter.

    A piece of work starts while anything is left, so the cap can be passed by at most one piece.
    """
    with _place_to_wait():
        with installation.write() as tx:
            granted, reservation = _reserve(tx, estimates)
        meter = Meter(granted=granted)
        try:
            yield meter
        finally:
            _settle(installation, reservation, lambda tx: _book(tx, purpose, model, meter.used))


@contextmanager
def _place_to_wait() -> Iterator[None]:
    """So that a model which hangs never takes the threads that pages and new runs need."""
    if not _waiting.acquire(blocking=False):
        raise Overloaded("Too much is waiting for the model already. Try again when it has answered.")
    try:
        yield
    finally:
        _waiting.release()


def _settle(installation: Installation, reservation: int, book: Callable[[Tx], None]) -> None:
    """The answers are paid for, so they are worth waiting for the database."""
    free = reservations.delete().where(reservations.c.id == reservation)
    for earlier_tries in range(BOOKING_TRIES):
        try:
            with installation.write() as tx:
                if tx.execute(free).rowcount or not earlier_tries:  # else a commit went through unconfirmed
                    book(tx)
            return
        except Unavailable as error:
            if earlier_tries == BOOKING_TRIES - 1:
                raise
            time.sleep(error.retry_after_seconds)


def _reserve(tx: Tx, estimates: Sequence[Usage]) -> tuple[int, int]:
    tx.lock("spend")
    tx.execute(reservations.delete().where(reservations.c.made_at < tx.now - RESERVATION_LIFE))
    budget = BUDGET.get(tx)
    # Reservations are read first: work that is booked between the two reads then counts twice, never not at all.
    held = tx.scalar(sa.select(sa.func.sum(reservations.c.dollars))) or 0
    left = budget.monthly_cap - held - this_month(tx).counted
    granted, dollars = 0, 0.0
    while granted < len(estimates) and dollars < left:
        dollars += budget.weigh(estimates[granted])
        granted += 1
    return granted, tx.add(reservations, dollars=dollars, made_at=tx.now)


def _book(tx: Tx, purpose: str, model: str, used: Sequence[Usage]) -> None:
    amounts = {
        "cost": sum(usage.cost or 0 for usage in used),
        "tokens": sum(map(_tokens, used)),
        "unpriced_tokens": sum(_tokens(usage) for usage in used if usage.cost is None),
    }
    if any(amounts.values()):
        line = tx.insert(spend).values(month=f"{tx.now:%Y-%m}", purpose=purpose, model=model, **amounts)
        sums = {name: spend.c[name] + amount for name, amount in amounts.items()}
        tx.execute(line.on_conflict_do_update(index_elements=spend.primary_key, set_=sums))
        tx.emit(Spent())


def _tokens(usage: Usage) -> int:
    return (usage.input_tokens or 0) + (usage.output_tokens or 0)
