"""Sessions whose reports are known, and time passing for the jobs that keep them."""

import asyncio
import shutil
import subprocess
from datetime import timedelta

import pytest

from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.monitor.health.upkeep import FRESHEN_EVERY, SWEEP_EVERY
from misstep.operations.sessions import list_sessions
from misstep.operations.test_runs import record_test_run
from misstep.repair.testing.assessing import Standards
from misstep.repair.testing.cases import Case
from misstep.repair.testing.results import SuiteResult
from misstep.repair.testing.running import Bench, run_cases
from tests.support.lines import refund_line


def turn(number, session_id, *, fails=False, **fields):
    return refund_line(str(number), order=f"A-{1000 + number}", fails=fails, session_id=session_id, **fields)


def let_pass(clock, settle, minutes=0):
    """Those minutes, and then enough for the rolling health and one sweep."""
    for step in (timedelta(minutes=minutes) + FRESHEN_EVERY, 2 * SWEEP_EVERY):
        clock.advance(step)
        settle()


def scores(call, **query):
    """The stored score of each listed session, in the list's order."""
    return {one.id: one.health_score for one in call(list_sessions, **query).items}


def text_of(pdf):
    """The words that a reader of the PDF sees, without the places where a long one may break."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext, of Poppler")
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    return " ".join(text.replace("\u200b", "").split())


def record_refunds(call, label, *, failing):
    """A test run of three finished conversations, of which those named claim a refund that did not go through."""
    cases = [
        Case(name=name, says="refund", messages=turn(number, None, fails=name in failing)["messages"])
        for number, name in enumerate(("Plain refund", "Late refund", "Second refund"))
    ]
    results = asyncio.run(run_cases(cases, Bench(target=None, standards=Standards(judges=STARTER_JUDGES))))
    return call(record_test_run, agent="support", label=label, result=SuiteResult(suite="Refunds", cases=results)).id
