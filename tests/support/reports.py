"""Sessions whose reports are known, and time passing for the jobs that keep them."""

from datetime import timedelta

from misstep.monitor.health.upkeep import FRESHEN_EVERY, SWEEP_EVERY
from misstep.operations.sessions import list_sessions
from tests.support.lines import refund_line


def turn(number, session_id, *, fails=False, **fields):
    return refund_line(str(number), order=f"A-{1000 + number}", fails=fails, session_id=session_id, **fields)


def let_pass(clock, settle, minutes=0):
    """Those minutes, and then enough for the rolling health and one sweep."""
    for step in (timedelta(minutes=minutes) + FRESHEN_EVERY, FRESHEN_EVERY + SWEEP_EVERY):
        clock.advance(step)
        settle()


def scores(call, **query):
    """The stored score of each listed session, in the list's order."""
    return {one.id: one.health_score for one in call(list_sessions, **query).items}
