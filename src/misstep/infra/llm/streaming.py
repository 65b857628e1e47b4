"""One streamed request with tools, through pydantic-ai. Like `provider`, it is loaded late."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from misstep.infra.llm.dialogue import Asked, Dialogue, Message, Move, Said, ToolCall
from misstep.infra.llm.provider import settings_for
from misstep.infra.llm.usage import Usage
from misstep.wire.text import clean_text

Pricing = Callable[[int | None, int | None, int | None], Usage]


async def stream(
    model: Model, dialogue: Dialogue, on_text: Callable[[str], None], *, timeout: float, price: Pricing
) -> Move:
    """One attempt. `on_text` is given the whole text so far."""
    settings = settings_for(model, max_tokens=dialogue.max_tokens, timeout=timeout)
    if not dialogue.most_calls:
        settings["tool_choice"] = "none"
    tools = [
        ToolDefinition(name=one.name, description=one.description, parameters_json_schema=one.parameters, strict=False)
        for one in dialogue.tools
    ]
    async with model_request_stream(
        model,
        list(_as_sent(dialogue.instructions, dialogue.messages)),
        model_settings=settings,
        model_request_parameters=ModelRequestParameters(function_tools=tools),
        instrument=False,
    ) as streamed:
        async for _event in streamed:
            response = streamed.get()
            on_text(_text_of(response))
            if _has_run_away(response.tool_calls, dialogue.most_calls):
                kept = [part for part in response.parts if part is not response.tool_calls[-1]]
                return _move(replace(response, parts=kept), price)
        return _move(streamed.get(), price)


def _has_run_away(calls: Sequence[ToolCallPart], most: int) -> bool:
    """A small model may write call after call until its room is spent, which takes minutes on a local server."""
    written = [(call.tool_name, call.args) for call in calls]
    return len(written) > max(most, 1) or (len(written) > 1 and bool(written[-1][1]) and written[-1] in written[:-1])


def _as_sent(instructions: str, messages: Sequence[Message]) -> Iterator[ModelMessage]:
    parts: list[UserPromptPart | ToolReturnPart] = []
    for message in messages:
        if isinstance(message, Said):
            yield ModelRequest(parts=parts, instructions=instructions)
            parts = []
            if message.native:
                yield from ModelMessagesTypeAdapter.validate_json(message.native)
            else:
                yield ModelResponse(parts=[TextPart(message.text)])
        elif isinstance(message, Asked):
            parts.append(UserPromptPart(message.text))
        else:
            parts.append(ToolReturnPart(message.name, message.text, message.call_id))
    yield ModelRequest(parts=parts, instructions=instructions)


def _text_of(response: ModelResponse) -> str:
    return clean_text("".join(part.content for part in response.parts if isinstance(part, TextPart)))


def _move(response: ModelResponse, price: Pricing) -> Move:
    calls = [
        ToolCall(
            id=call.tool_call_id,
            name=clean_text(call.tool_name),
            arguments=clean_text(call.args if isinstance(call.args, str) else json.dumps(call.args or {})),
        )
        for call in response.tool_calls
    ]
    used = response.usage
    counted = used.input_tokens or used.output_tokens
    return Move(
        text=_text_of(response),
        calls=calls,
        native=ModelMessagesTypeAdapter.dump_json([response]).decode(),
        cut_off=response.finish_reason == "length",
        usage=price(used.input_tokens, used.output_tokens, used.cache_read_tokens) if counted else Usage(),
    )
