from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import timedelta

import pytest

from misstep.infra.llm.usage import Usage
from misstep.infra.spend import MOST_WAITING, Spent, metered, reservations
from misstep.infra.store.database import Database
from misstep.operations.settings import get_spend, set_budget
from misstep.wire.errors import Overloaded, Unavailable

DOLLAR = Usage(input_tokens=10, output_tokens=0, cost=1.0)


def meter_for(installation, *estimates):
    return metered(installation, purpose="grading", model="m", estimates=estimates)


def test_work_in_flight_counts_toward_the_cap_until_it_is_booked(installation, call):
    call(set_budget, monthly_cap=3)
    with meter_for(installation, DOLLAR, DOLLAR) as first:
        with meter_for(installation, DOLLAR, DOLLAR) as second:
            assert (first.granted, second.granted) == (2, 1)
        first.add(Usage(input_tokens=10, cost=0.5))
    assert call(get_spend).cost == 0.5
    with meter_for(installation, *[DOLLAR] * 5) as third:
        assert third.granted == 3


def test_an_unknown_price_is_capped_in_tokens_and_never_shown_as_a_cost(installation, call, clock):
    call(set_budget, monthly_cap=2, tokens_per_dollar=100)
    with meter_for(installation, DOLLAR) as meter:
        meter.add(Usage(input_tokens=150, output_tokens=50))
    spend = call(get_spend)
    assert (spend.cost, spend.unpriced_tokens, spend.over_budget) == (0, 200, True)
    clock.advance(timedelta(days=31))
    assert not call(get_spend).over_budget


@pytest.mark.sqlite_only
def test_only_so_much_work_waits_for_models_at_once(installation):
    with ExitStack() as waiting:
        for _ in range(MOST_WAITING):
            waiting.enter_context(meter_for(installation))
        with pytest.raises(Overloaded), meter_for(installation):
            pass
    with meter_for(installation, DOLLAR) as meter:
        assert meter.granted == 1


@pytest.mark.sqlite_only
def test_what_was_paid_for_is_booked_once_the_database_is_back(installation, call):
    outages = [Unavailable("away"), Unavailable("still away")]

    def fail_at_first(_tx, _event):
        if outages:
            outages[-1].retry_after_seconds = 0
            raise outages.pop()

    with (
        closing(Database(installation.settings, installation.clock, {Spent: [fail_at_first]})) as flaky,
        meter_for(replace(installation, database=flaky), DOLLAR) as meter,
    ):
        meter.add(DOLLAR)
    with call.read() as tx:
        assert (outages, call(get_spend).cost, tx.count(reservations)) == ([], 1, 0)
