"""Vercel AI SDK messages: model messages, with a list of `content`, and UI messages, with a list of `parts`."""

from misstep.runs.readers.blocks import Blocks
from misstep.runs.readers.chat import CallResult, Message, role_of
from misstep.runs.readers.content import any_part_text, as_parts, objects_among, result_of
from misstep.runs.readers.values import Json, first, label, object_at, word

_DISPLAY_ONLY = ("step-start", "source", "data-", "tool-approval")


def matches(item: Json) -> bool:
    parts = first(item, "parts", "content")
    if not isinstance(parts, list | tuple) or "role" not in item:
        return False
    return any(
        "toolCallId" in part or part.get("type") in ("step-start", "tool-invocation") for part in objects_among(parts)
    )


def parse(item: Json) -> list[Message]:
    blocks = Blocks(role_of(item["role"]))
    for part in as_parts(first(item, "parts", "content")):
        kind = word(part.get("type"))
        if kind == "reasoning":
            blocks.think(first(part, "text", "reasoning"))
        elif kind == "tool-result":
            blocks.result(_result(part))
        elif kind.startswith(_DISPLAY_ONLY):
            continue
        elif "toolCallId" in (call := object_at(part, "toolInvocation") or part):
            _add_call(blocks, call)
        else:
            blocks.say(any_part_text(part))
    return blocks.messages()


def _add_call(blocks: Blocks, part: Json) -> None:
    """A UI message names the tool in the part's type, and holds the result in the same part."""
    name = part.get("toolName") or (label(part.get("type")) or "").removeprefix("tool-")
    blocks.call(name, part["toolCallId"], first(part, "input", "args"))
    if first(part, "output", "result", "errorText") is not None:
        blocks.result(_result(part))


def _result(part: Json) -> CallResult:
    output, holder = first(part, "output", "result", "errorText"), part | {"error": part.get("errorText")}
    wrapper = object_at(part, "output")
    if part.get("type") == "tool-result" and "type" in wrapper and "value" in wrapper:
        output, holder = wrapper["value"], {"is_error": word(wrapper["type"]).startswith("error")}
    return result_of(output, holder, call_id=part.get("toolCallId"), name=part.get("toolName"))
