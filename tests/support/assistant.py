"""Talking to the assistant, and scripting its model."""

import json
import re

from misstep.assistant.operations import conversations
from misstep.operations import suites, test_runs
from tests.support.model_server import ModelServer, Reply


def calls(*tool_calls, text=None):
    """A move of the model: `calls(("get_run", {"id": ...}), ...)`."""
    return Reply(text, tool_calls=list(tool_calls))


def results(request):
    """What the tools have returned to the model in this answer, decoded where it is JSON."""
    texts = [message["content"] for message in request.messages if message["role"] == "tool"]
    inner = [re.search(r"<data-\w+>\n(.*)\n</data-\w+>", text, re.DOTALL)[1] for text in texts]
    return [json.loads(text) if text.startswith("{") else text for text in inner]


def in_turn(*moves):
    """A script whose moves may be functions of the results so far. It counts the moves of each answer anew."""

    def script(request):
        move = moves[sum(bool(message.get("tool_calls")) for message in request.messages)]
        return move(results(request)) if callable(move) else move

    return script


class Chat:
    def __init__(self, call, settle):
        self.call, self.settle, self.conversation_id = call, settle, None

    def ask(self, question="What is wrong?", *, at=None, **fields):
        page = {"page": {"path": at}} if at else {}
        asked = self.call(conversations.ask, question=question, conversation_id=self.conversation_id, **page | fields)
        self.conversation_id = asked.conversation_id
        return self.follow(asked)

    def approve(self, exchange):
        step = _waiting(exchange)
        return self.follow(self.call(conversations.approve_step, id=exchange.id, step_id=step.id, digest=step.digest))

    def deny(self, exchange):
        return self.follow(self.call(conversations.deny_step, id=exchange.id, step_id=_waiting(exchange).id))

    def follow(self, exchange):
        self.settle()
        return self.call(conversations.get_exchange, id=exchange.id)


def _waiting(exchange):
    return next(step for step in exchange.steps if step.status == "waiting")


def regressed_suite(call, settle):
    """Two test runs of "support", in the second of which the case "Angry" regresses. Gives their ids."""
    cases = [
        {"name": "Angry", "turns": ["This is useless."], "never_says": ["calm down"]},
        {"name": "Kind", "turns": ["Good morning."], "never_says": ["calm down"]},
    ]
    suite, ids = call(suites.create_suite, agent="support", name="Manners", cases=cases), []
    for retort in ("I am sorry to hear it.", "Please calm down at once."):
        with ModelServer(lambda request, said=retort: said if "useless" in request.prompt else "Hello.") as agent:
            call(test_runs.save_test_target, agent="support", name="Staging", url=agent.url, model="agent")
            ids.append(call(test_runs.start_test_run, suite_id=suite.id, target="Staging").id)
            settle()
    return ids
