"""Anthropic Messages, whose content is a list of typed blocks."""

from misstep.runs.readers import openai_chat
from misstep.runs.readers.blocks import Blocks
from misstep.runs.readers.chat import CallResult, Message, Role, role_of
from misstep.runs.readers.content import any_part_text, as_parts, content_text, objects_among, result_of
from misstep.runs.readers.values import Json, as_object, first, word

_THINKING = frozenset({"thinking", "redacted_thinking", "incomplete_thinking", "reasoning"})


def matches(item: Json) -> bool:
    content = item.get("content")
    if not isinstance(content, list | tuple) or "role" not in item:
        return False
    return any(_is_own(block) for block in objects_among(content))


def parse(item: Json) -> list[Message]:
    messages = parse_blocks(role_of(item["role"]), item["content"])
    if not any(message.calls for message in messages):  # gateways put thinking blocks beside OpenAI's calls
        messages[-1].calls = openai_chat.calls_of(item)
    return messages


def parse_blocks(role: Role, content: object) -> list[Message]:
    blocks, after_citation = Blocks(role), False
    for block in as_parts(content):
        kind = word(block.get("type"))
        cited = kind == "text" and bool(block.get("citations"))
        if kind in _THINKING:
            blocks.think(content_text(first(block, "thinking", "reasoning", "text", "summary") or None))
        elif kind == "compaction":  # the model's summary of earlier turns, which the person never saw
            blocks.think(block.get("content"))
        elif kind.endswith("tool_use") or kind == "server_tool_call":  # the latter is LangChain's name
            blocks.call(
                block.get("name"), first(block, "id", "tool_use_id"), first(block, "input", "args", "partial_json")
            )
        elif kind.endswith("tool_result"):
            blocks.result(_result(block, kind))
        else:  # a sentence with a citation in it arrives cut into several blocks
            blocks.say(any_part_text(block), run_on=cited or after_citation)
        after_citation = cited
    return blocks.messages()


def _is_own(block: Json) -> bool:
    kind = word(block.get("type"))
    return kind in _THINKING or kind.endswith(("tool_use", "tool_result", "compaction")) or bool(block.get("citations"))


def _result(block: Json, kind: str) -> CallResult:
    content = first(block, "content", "output")
    if kind == "web_search_tool_result" and isinstance(content, list):
        content = [{key: item for key, item in hit.items() if key != "encrypted_content"} for hit in as_parts(content)]
    result = result_of(content, block, call_id=first(block, "tool_use_id", "tool_call_id"))
    if word((as_object(content) or {}).get("type")).endswith("tool_result_error"):
        result.error = result.text
    return result
