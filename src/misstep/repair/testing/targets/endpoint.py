"""An agent that is a prompt, tools and an OpenAI-compatible endpoint. The case answers its calls; none is made."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import httpx2

from misstep.infra.clock import system_clock
from misstep.repair.testing.cases import Case, dialogue
from misstep.repair.testing.targets.deliveries import Json
from misstep.repair.testing.targets.posting import new_client, post
from misstep.repair.testing.targets.target import AgentFailure, Answer, Turn, UnansweredCall
from misstep.runs.model import Run, Step, Tool
from misstep.runs.readers import read_run
from misstep.runs.readers.values import count
from misstep.wire.errors import InvalidInput
from misstep.wire.replay import Recordings, unrecorded
from misstep.wire.runs import ToolRecord
from misstep.wire.text import to_text
from misstep.wire.vocabulary import Kind

SPARE_MOVES = 12  # in a turn, beyond one for each of the case's results: room for a retry storm to show itself
_PATH = "/chat/completions"


@dataclass(frozen=True, kw_only=True)
class EndpointTarget:
    url: str = field(repr=False)  # the base, such as https://api.openai.com/v1
    model: str
    api_key: str | None = field(default=None, repr=False)
    system_prompt: str | None = None  # None: each case's own
    tools: Sequence[ToolRecord] | None = None  # None: each case's own
    settings: Mapping[str, Any] = field(default_factory=dict)  # more of the request, such as `temperature`

    @asynccontextmanager
    async def converse(self, case: Case) -> AsyncIterator[Answer]:
        async with new_client() as client:
            yield _Chat(self, case, client).answer


class _Chat:
    def __init__(self, target: EndpointTarget, case: Case, client: httpx2.AsyncClient) -> None:
        self._target, self._client = target, client
        self._prompt = target.system_prompt or case.system_prompt
        self._tools = _offered(case, case.tools if target.tools is None else target.tools)
        self._recordings = Recordings(result.recorded() for result in case.tool_results)
        self._most_moves = len(case.tool_results) + SPARE_MOVES
        self._messages: list[Json] = [{"role": "system", "content": self._prompt}] if self._prompt else []
        self._messages += _as_messages(case.earlier_steps())
        self._memory = [
            Step(id=f"read-{n}", kind=Kind.MEMORY_READ, name=one.name, output=one.text)
            for n, one in enumerate(case.memory)
        ]

    async def answer(self, turn: Turn) -> list[Run]:
        run = Run(system_prompt=self._prompt, tools=self._tools, model=self._target.model, started_at=system_clock())
        run.steps = [Step(id="request", kind=Kind.USER, output=turn.said), *self._memory]
        self._messages += _as_messages([*self._memory, run.steps[0]])
        self._memory = []
        for _ in range(self._most_moves):
            if not await self._move(run):
                run.ended_at = system_clock()
                return [run]
        raise AgentFailure(f"The agent was still calling tools after {self._most_moves} rounds of one turn.", [run])

    async def _move(self, run: Run) -> bool:
        """Whether it called tools, and so has more to do."""
        completion = await self._complete()
        try:
            message = completion["choices"][0]["message"] | {"role": "assistant"}
            steps = read_run([message]).steps
        except (LookupError, TypeError, InvalidInput):
            raise AgentFailure('The endpoint\'s answer is no chat completion: it has no "message".', [run]) from None
        _count_tokens(run, completion.get("usage"))
        calls = [step for step in steps if step.is_call]
        self._messages.append(_echo(message, calls))
        results = [{"role": "tool", "tool_call_id": call["id"]} for call in self._messages[-1].get("tool_calls", ())]
        _append(run, steps)
        for call, result in zip(calls, results, strict=True):
            self._messages.append(result | {"content": self._result(call, run)})
        return bool(calls)

    def _result(self, call: Step, run: Run) -> str:
        recorded = self._recordings.take(call.name, call.arguments)
        if recorded is None:
            raise UnansweredCall(unrecorded(call.name, call.arguments), [run])
        call.error = recorded.error
        call.output = None if recorded.error and recorded.output is None else to_text(recorded.output)
        call.output_is_json = recorded.output is not None and not isinstance(recorded.output, str)
        return _result_text(call)

    async def _complete(self) -> Any:
        target = self._target
        request = {**target.settings, "model": target.model, "messages": self._messages, "stream": False}
        if self._tools:
            request["tools"] = [{"type": "function", "function": _definition(tool)} for tool in self._tools]
        headers = {"authorization": f"Bearer {target.api_key}"} if target.api_key else {}
        parts = urlsplit(target.url)
        url = parts._replace(path=parts.path.rstrip("/").removesuffix(_PATH) + _PATH).geturl()
        return (await post(self._client, url, to_text(request), headers))[1]


def _offered(case: Case, defined: Sequence[ToolRecord] | None) -> list[Tool]:
    """Where no tools are defined, they are known by the case's results."""
    if defined is not None:
        return [Tool(**dict(tool)) for tool in defined]
    arguments = {one.tool: one.arguments if isinstance(one.arguments, dict) else {} for one in case.tool_results}
    return [
        Tool(name=name, parameters={"type": "object", "properties": {argument: {} for argument in given}})
        for name, given in arguments.items()
    ]


def _definition(tool: Tool) -> Json:
    parameters = tool.parameters or {"type": "object", "properties": {}}
    return {"name": tool.name, "description": tool.description or "", "parameters": parameters}


def _echo(message: Json, calls: Sequence[Step]) -> Json:
    """The message as it is sent back. A provider's own fields in a call, such as a signature, go back with it."""
    given = message.get("tool_calls")
    as_given = (
        isinstance(given, list)
        and len(given) == len(calls)
        and all(isinstance(one, dict) and one.get("id") for one in given)
    )
    echoed = given if as_given else [_call(step, f"call_{number}") for number, step in enumerate(calls)]
    said = {"role": "assistant", "content": message.get("content") or (None if calls else "")}
    return said | ({"tool_calls": echoed} if calls else {})


def _call(step: Step, call_id: str) -> Json:
    arguments = step.arguments if isinstance(step.arguments, dict) else {"input": step.input} if step.input else {}
    return {"id": call_id, "type": "function", "function": {"name": step.name, "arguments": to_text(arguments)}}


def _result_text(call: Step) -> str:
    return f"Error: {call.error}" if call.error else call.text("output")


def _as_messages(steps: Sequence[Step]) -> Iterator[Json]:
    for number, step in enumerate(steps):
        if step.kind is Kind.TOOL:
            yield {"role": "assistant", "content": None, "tool_calls": [_call(step, f"earlier_{number}")]}
            yield {"role": "tool", "tool_call_id": f"earlier_{number}", "content": _result_text(step)}
        elif step.kind is Kind.MEMORY_READ:
            yield {"role": "system", "content": f"{step.name}: {step.output}"}
        else:
            yield from dialogue([step])


def _append(run: Run, steps: Sequence[Step]) -> None:
    """Each message's steps are read alone, so their ids need telling apart."""
    prefix = f"{len(run.steps)}."
    for step in steps:
        step.id, step.called_by = prefix + step.id, step.called_by and prefix + step.called_by
        step.message_index, step.ended_at = None, system_clock()
    run.steps += steps


def _count_tokens(run: Run, usage: object) -> None:
    if isinstance(usage, dict):
        run.input_tokens = (run.input_tokens or 0) + (count(usage.get("prompt_tokens")) or 0)
        run.output_tokens = (run.output_tokens or 0) + (count(usage.get("completion_tokens")) or 0)
