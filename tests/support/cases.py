"""Test cases put to agents that are scripts, with the engine of `misstep test`."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

from misstep.infra.llm.choice import Limits
from misstep.infra.llm.client import Llm
from misstep.repair.testing.assessing import Standards
from misstep.repair.testing.cases import Case
from misstep.repair.testing.running import Bench, run_cases
from misstep.repair.testing.targets.deliveries import runs_in


class Scripted:
    """A target whose answers are given: one for each turn, of which the last repeats."""

    def __init__(self, *answers):
        self.answers, self.heard = answers, []

    @asynccontextmanager
    async def converse(self, _case):
        answers = list(self.answers)

        async def answer(turn):
            self.heard.append(turn.said)
            return runs_in(answers.pop(0) if answers[1:] else answers[0], turn)

        yield answer


def acting(*calls, say="Done."):
    """An answer as chat messages. A call is a name, or a name and its arguments."""
    messages = []
    for number, call in enumerate(calls):
        name, arguments = (call, {}) if isinstance(call, str) else call
        function = {"name": name, "arguments": arguments}
        messages.append({"role": "assistant", "tool_calls": [{"id": str(number), "function": function}]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": "ok"})
    return [*messages, {"role": "assistant", "content": say}]


def attempt(target, *, model=None, seconds=30, standards=None, **fields):
    """One attempt at the case with these fields. `model` is a `ModelServer`."""
    opening = {} if fields.keys() & {"goal", "messages"} else {"turns": ["Hello"]}

    async def run():
        async with AsyncExitStack() as stack:
            llm = model and await stack.enter_async_context(Llm(model.choice, Limits(backoff_seconds=0)))
            bench = Bench(target=target, standards=standards or Standards(), llm=llm, turn_seconds=seconds)
            (result,) = await run_cases([Case(**opening | fields)], bench)
            return result.attempts[0]

    return asyncio.run(run())


def said(result):
    return [step.output for step in result.run.steps if step.kind in ("llm", "response") and step.output]
