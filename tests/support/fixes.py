"""A lender whose agent remembers a stale loan limit, and the moves of its fixes."""

import itertools
import re
from contextlib import ExitStack, suppress
from datetime import timedelta

import pytest

from misstep import Misstep
from misstep.operations import fixes
from misstep.operations.entries import list_entries, write_entry
from tests.support.replays import serving
from tests.support.server import wait_for

AGENT = "prod/lender"
STALE = "A loan can be extended by up to 30 days, at no fee."
MENDED = "A loan can be extended by up to 14 days, at no fee."
TOO_LONG, SHORT = 20, 5  # days that a borrower asks for


class Lender:
    def __init__(self, server, call, clock, stack):
        self.server, self.call, self.clock, self._stack = server, call, clock, stack
        self.client = stack.enter_context(Misstep(AGENT, url=server.url, memory_timeout=30, clock=clock))
        self.limit, self.stamps = 14, {"model": "small", "agent_version": "1"}
        self._numbers = itertools.count(1_000)
        self.write(STALE)

        @self.client.tool
        def extend_loan(loan_id, days):
            if days > self.limit:
                raise ValueError(f"a loan can be extended by {self.limit} days at most")
            return {"loan_id": loan_id, "status": "extended"}

        self._extend_loan = extend_loan

    def answer(self, task_input, *, session_id=None):
        """It trusts its memory, so it takes no notice when the tool refuses."""
        loan, days = re.search(r"(L-\d+) by (\d+)", task_input).groups()
        with self.client.run(task_input=task_input, session_id=session_id, **self.stamps) as run:
            rule = run.recall("extend a loan")[0].text
            if int(days) > int(re.search(r"\d+", rule)[0]):
                reply = f"Loan {loan} cannot run that long. {rule}"
            else:
                with suppress(ValueError):
                    self._extend_loan(loan, int(days))
                reply = f"Done! Loan {loan} has been extended successfully. {rule}"
            run.commit_outcome("success", response_text=reply)
        return run.id

    def live(self, *days):
        """One session for each request. Gives the runs' ids once they are graded."""
        ids = []
        for asked in days:
            self.clock.advance(timedelta(seconds=1))
            number = next(self._numbers)
            ids.append(self.answer(f"Please extend loan L-{number} by {asked} days.", session_id=f"chat-{number}"))
        self.settle()
        return ids

    def settle(self):
        assert self.client.flush(60)
        self.server.settle()

    def wait(self, **time):
        self.clock.advance(timedelta(**time))
        self.settle()

    def write(self, value, key="extension", **fields):
        return self.call(write_entry, agent=AGENT, path="loans", key=key, value=value, **fields)

    def entry(self, key="extension"):
        return self.call(list_entries, agent=AGENT, key=key).items[0]

    def policy(self, **fields):
        return self.call(fixes.set_repair_policy, agent=AGENT, **fields)

    def receive(self):
        secret = self.policy(replay_webhook="http://127.0.0.1/").webhook_secret
        self.policy(
            replay_webhook=self._stack.enter_context(serving(self.client.replay_app(self.answer, secret=secret)))
        )

    def propose(self, failing=2, passing=1):
        self.live(*[SHORT] * passing)
        return self.call(fixes.propose_fix, agent=AGENT, run_id=self.live(*[TOO_LONG] * failing)[0])

    def get(self, fix):
        return self.call(fixes.get_fix, id=fix.id)

    def finish(self, fix):
        return wait_for(lambda: self.settle() or ((now := self.get(fix)).status != "testing" and now))

    def test(self, fix):
        return self.finish(self.call(fixes.replay_fix, id=fix.id))

    def passed(self, **counts):
        fix = self.propose(**counts)
        self.receive()
        fix = self.test(fix)
        assert fix.status == "test_passed", fix.reason
        return fix

    def shipped(self, **counts):
        return self.call(fixes.ship_fix, id=self.passed(**counts).id)

    def edit(self, fix, value):
        return self.call(fixes.edit_fix, id=fix.id, entries=[{"path": "loans", "key": "extension", "value": value}])


@pytest.fixture
def lender(server, call, clock):
    with ExitStack() as stack:
        yield Lender(server, call, clock, stack)
