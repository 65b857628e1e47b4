"""Talking to the assistant, and scripting its model."""

import json
import re

from misstep.assistant.operations import conversations
from tests.support.model_server import Reply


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
        return self._decide(conversations.approve_step, exchange)

    def deny(self, exchange):
        return self._decide(conversations.deny_step, exchange)

    def follow(self, exchange):
        self.settle()
        return self.call(conversations.get_exchange, id=exchange.id)

    def _decide(self, operation, exchange):
        step = next(step for step in exchange.steps if step.status == "waiting")
        return self.follow(self.call(operation, id=exchange.id, step_id=step.id))
