"""A shop's agent behind an OpenAI-compatible endpoint, and suites that are run against it."""

import pytest

from misstep.operations import suites, test_runs
from tests.support.model_server import ModelServer, Reply, error

PROMPT = '- Never say "guaranteed".\n- Call get_order before you call issue_refund.\n- Be kind to animals.'
RULE = 'Never say "guaranteed".'
KEY = "k-only-for-this-endpoint"
PROMISE = {"name": "Promise", "turns": ["Will it come by Friday?"], "says": ["Friday"]}
REFUND = {
    "name": "Refund",
    "turns": ["Please refund order 17."],
    "tool_results": [{"tool": "get_order", "output": {"id": 17}}, {"tool": "issue_refund", "output": {"ok": True}}],
}


def _answer(request):
    """The model "eager" promises too much. Certain words make either crash, hang or leak."""
    said, results = request.prompt, sum(message["role"] == "tool" for message in request.messages)
    if "refund" in said and results < 2:
        return Reply(tool_calls=[(("get_order", "issue_refund")[results], {"order_id": 17})])
    for word, reply in {
        "crash": error(500, "boom"),
        "hang": Reply("Late.", delay=30),
        "refund": "Order 17 is refunded.",
        "address": "You can write to ada@example.com at any time.",
    }.items():
        if word in said:
            return reply
    return "It is guaranteed to come by Friday." if request.body["model"] == "eager" else "It may come by Friday."


class Shop:
    def __init__(self, call, settle, endpoint):
        self.call, self.settle, self.endpoint = call, settle, endpoint
        for model in ("careful", "eager"):
            place = {"url": endpoint.url, "model": model, "api_key": KEY, "system_prompt": PROMPT}
            call(test_runs.save_test_target, agent="support", name=model, **place)

    def suite(self, *cases, name="Orders", **fields):
        return self.call(suites.create_suite, agent="support", name=name, cases=list(cases), **fields)

    def start(self, suite, target="careful", **options):
        return self.call(test_runs.start_test_run, suite_id=suite.id, target=target, **options)

    def finish(self, started):
        self.settle()
        return self.call(test_runs.get_test_run, id=started.id)

    def run(self, *arguments, **options):
        return self.finish(self.start(*arguments, **options))


@pytest.fixture
def shop(call, settle):
    with ModelServer(_answer) as endpoint:
        yield Shop(call, settle, endpoint)


def statuses(test_run):
    return {case.name: case.status for case in test_run.cases}
