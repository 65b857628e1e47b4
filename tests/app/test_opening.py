"""Two installations that share PostgreSQL and nothing else, as two machines do."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from misstep.app.opening import open_installation
from misstep.fronts.access import SIGN_IN_COOKIE
from misstep.infra.llm.usage import Usage
from misstep.infra.spend import metered
from misstep.operations.keys import create_key
from misstep.operations.settings import get_spend, set_budget, set_redaction
from misstep.runs.privacy import current_redactor
from tests.support.server import ThreadServer

DOLLAR = Usage(input_tokens=10, output_tokens=0, cost=1.0)


@pytest.fixture
def other(settings, clock, tmp_path):
    if not settings.database_url:
        pytest.skip("machines do not share SQLite")
    with closing(open_installation(replace(settings, home=tmp_path / "other"), clock=clock)) as opened:
        yield opened


def test_a_sign_in_and_a_placeholder_are_the_same_on_every_machine(other, installation, call, server):
    key = call(create_key, role="admin").key
    token = server.client.post("/sign-in", data={"key": key}).cookies[SIGN_IN_COOKIE]
    with closing(ThreadServer(other)) as second:
        assert second.client.get("/api/v1/me").status_code == 401
        assert second.client.get("/api/v1/me", headers={"Cookie": f"{SIGN_IN_COOKIE}={token}"}).status_code == 200
    call(set_redaction, personal=True)
    with installation.read() as one, other.read() as two:
        here, there = (current_redactor(tx).text("a@example.com") for tx in (one, two))
    assert here == there
    assert here.startswith("[email:")


def test_the_spend_cap_holds_when_machines_reserve_at_once(other, installation, call):
    call(set_budget, monthly_cap=5)
    machines = [installation, other] * 4
    together = threading.Barrier(len(machines), timeout=60)

    def work(machine):
        together.wait()
        with metered(machine, purpose="grading", model="m", estimates=[DOLLAR] * 2) as meter:
            together.wait()
            meter.used += [DOLLAR] * meter.granted

    with ThreadPoolExecutor(len(machines)) as pool:
        list(pool.map(work, machines))
    assert call(get_spend).cost == 5
