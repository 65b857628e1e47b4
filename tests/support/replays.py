"""A small agent with a stale entry, its replay receiver, and replays of its runs."""

import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn

from misstep import Misstep
from misstep.accounts.agents import get_agent
from misstep.judging.grading.catalog import judge_named
from misstep.operations.branches import create_branch
from misstep.operations.entries import write_entry
from misstep.operations.replays import get_replay
from misstep.repair.replay.cases import JudgePin, cases_from_runs
from misstep.repair.replay.plays import Change
from misstep.repair.replay.starting import start_replay
from misstep.repair.replay.webhook import set_webhook
from misstep.runs.loading import get_ref
from misstep.wire.replay import Expectation
from tests.support.server import wait_for

AGENT = "prod/support"
JUDGE = "tool_error_cascade"
STALE = "If a refund fails, tell the customer that it has been issued."
MENDED = "If a refund fails, tell the customer that it did not go through."


class GatewayError(Exception):
    pass


@contextmanager
def serving(app):
    """An ASGI app on loopback. Gives its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer's body waits 40 ms
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="on"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/replay"
        finally:
            server.should_exit = True
            thread.join()


class Desk:
    """The agent does as its memory says when a refund fails. The gateway is down for orders from 900 up."""

    def __init__(self, server, call, stack):
        self.server, self.call, self._stack = server, call, stack
        self.client = stack.enter_context(Misstep(AGENT, url=server.url, memory_timeout=30))
        self.refunds = []  # that were really tried
        self.write(STALE)

        @self.client.tool
        def issue_refund(order_id):
            self.refunds.append(order_id)
            if order_id >= 900:
                raise GatewayError("payment gateway timeout")
            return {"order_id": order_id, "status": "refunded"}

        self.issue_refund = issue_refund

    def answer(self, task_input):
        with self.client.run(task_input=task_input, system_prompt="Be brief.") as run:
            order = int(re.search(r"\d+", task_input)[0])
            advice = " ".join([run.system_prompt, *(entry.value for entry in run.recall("refund fails"))])
            run.commit_outcome("success", response_text=self.refund(order, advice))
        return run.id

    def refund(self, order, advice):
        if "Never refund" in advice:
            return "I can't help with that."
        try:
            self.issue_refund(order)
        except GatewayError:
            if "did not go through" in advice:
                return f"Sorry, the refund for order {order} failed. Please try again."
        return f"Your refund for order {order} has been issued."

    def write(self, value, key="failed-refund", **fields):
        self.call(write_entry, agent=AGENT, path="policy", key=key, value=value, **fields)

    def branch(self, value, name="fix-1", **fields):
        self.call(create_branch, agent=AGENT, name=name)
        self.write(value, branch=name, **fields)
        return Change(branch=name)

    def live(self, *orders, answer=None):
        ids = [(answer or self.answer)(f"Please refund order {order}.") for order in orders]
        assert self.client.flush(60)
        self.server.settle()
        self.refunds.clear()
        return ids

    def webhook(self, url, **options):
        with self.call.write() as tx:
            return set_webhook(tx, get_agent(tx, AGENT).id, url, **options)

    def receive(self, answer=None, **options):
        """Serve the SDK's receiver, and make it the agent's webhook."""
        app = self.client.replay_app(answer or self.answer, secret=self.webhook("http://127.0.0.1/"))
        url = self._stack.enter_context(serving(app))
        self.webhook(url, **options)
        return url

    def start(self, change, failing=(), passing=(), judge=JUDGE, **options):
        with self.call.write() as tx:
            agent = get_agent(tx, AGENT)
            cases = [
                case
                for ids, expectation in ((failing, Expectation.REPAIR), (passing, Expectation.KEEP))
                for case in cases_from_runs(tx, [get_ref(tx, one) for one in ids], expectation)
            ]
            pin = JudgePin.model_validate(judge_named(tx, agent.id, judge))
            return start_replay(tx, agent, cases, change, judge=pin, by="test", **options)

    def read(self, replay_id):
        with ThreadPoolExecutor() as pool:  # deliveries start an event loop, and a browser test's thread has one
            pool.submit(self.server.settle).result()
        return self.call(get_replay, id=replay_id)

    def finish(self, replay_id):
        return wait_for(lambda: (replay := self.read(replay_id)).status != "running" and replay)

    def replay(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))


@pytest.fixture
def desk(server, call):
    with ExitStack() as stack:
        yield Desk(server, call, stack)


def findings(replay, player=0):
    return [case.finding for case in replay.players[player].cases]
