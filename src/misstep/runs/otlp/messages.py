"""Chat messages out of whatever a span holds. What cannot be read is left out, and never raises.

Providers' own shapes go to the transcript readers. Only the parts of the GenAI conventions are read here.
"""

from contextlib import suppress
from typing import Any

from misstep.runs.otlp.payloads import as_dict, decoded
from misstep.runs.otlp.spans import Values
from misstep.runs.readers.blocks import Blocks
from misstep.runs.readers.chat import ROLES, Message
from misstep.runs.readers.content import any_part_text, as_parts, content_text, joined, media_text, result_of
from misstep.runs.readers.messages import is_message, parse_messages
from misstep.runs.readers.values import first, word
from misstep.wire.errors import InvalidInput

# A response holds choices, which hold a message, and so on; no library needs more than five such steps.
DEEPEST_ENVELOPE = 8

_LISTS = ("messages", "contents", "choices", "candidates", "generations")
_SINGLES = ("message", "content", "output", "input", "kwargs")
_INSTRUCTIONS = ("system", "instructions", "system_instruction", "systemInstruction")
_CALLS = frozenset({"tool_call", "server_tool_call"})
_RESULTS = frozenset({"tool_call_response", "server_tool_call_response"})
_MEDIA = frozenset({"blob", "uri", "binary", "image-url", "audio-url", "video-url", "document-url"})


def find_messages(value: Any, depth: int = 0) -> list[Message]:
    """The messages in a list, a single message, or a request, response or graph state that holds some."""
    value = decoded(value) if depth == 0 else value
    if depth > DEEPEST_ENVELOPE:
        return []
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[1], str) and word(value[0]) in ROLES:
            return read_message({"role": value[0], "content": value[1]})
        return [message for item in value for message in find_messages(item, depth + 1)]
    if not isinstance(value, dict):
        return []
    if is_message(value):
        return read_message(value)
    if key := next((key for key in _LISTS if isinstance(value.get(key), list)), None):
        alternatives = key in ("choices", "candidates")
        return find_messages(value[key][:1] if alternatives else value[key], depth + 1)
    return next((found for key in _SINGLES if (found := find_messages(value.get(key), depth + 1))), [])


def read_prompt(value: Any) -> list[Message]:
    """What a model was sent: a provider's request, its messages, or bare text."""
    data = decoded(value)
    request = data if isinstance(data, dict) else {}
    bare = first(request, "input", "prompt", "contents") if request else data
    messages = find_messages(data) or ([Message(role="user", text=bare)] if isinstance(bare, str) and bare else [])
    return instructions(first(request | as_dict(request.get("config")), *_INSTRUCTIONS)) + messages


def read_reply(value: Any) -> list[Message]:
    """What a model answered: a provider's response, its messages, or bare text, which may well be JSON."""
    if messages := find_messages(value):
        return messages
    data = decoded(value)
    if isinstance(data, list) and data and all(isinstance(part, dict) and _is_part(part) for part in data):
        return read_message({"role": "assistant", "content": data})
    with suppress(InvalidInput):
        if said := content_text(data if isinstance(data, str) else value):
            return [Message(role="assistant", text=said)]
    return []


def instructions(value: Any) -> list[Message]:
    """A system message from text, or from a list of parts or strings."""
    data = decoded(value) if isinstance(value, str) and value.startswith("[") else value
    with suppress(InvalidInput):
        parts = as_parts(data.get("parts", data) if isinstance(data, dict) else data)
        if said := joined([any_part_text(part) for part in parts]):
            return [Message(role="system", text=said)]
    return []


def read_message(item: Values) -> list[Message]:
    parts = item.get("parts")
    try:
        if isinstance(parts, list) and "role" in item and _are_conventional(parts):
            return _read_parts(word(item["role"]), parts)
        return parse_messages([item])
    except InvalidInput:
        return []


def _is_part(part: Values) -> bool:
    return word(part.get("type")) in ("text", "tool_use", "thinking") or part.keys() in ({"text"}, {"toolUse"})


def _are_conventional(parts: list[Any]) -> bool:
    """Gemini's parts have no type, and the AI SDK's name a call's id in their own way."""
    objects = [part for part in parts if isinstance(part, dict)]
    return any("type" in part for part in objects) and not any("toolCallId" in part for part in objects)


def _read_parts(role: str, parts: list[Any]) -> list[Message]:
    blocks = Blocks(ROLES.get(role, "user"))
    for part in as_parts(parts):
        with suppress(InvalidInput):
            _add_part(blocks, part)
    return blocks.messages()


def _add_part(blocks: Blocks, part: Values) -> None:
    kind = word(part.get("type"))
    if kind in _CALLS:
        blocks.call(part.get("name"), part.get("id"), first(part, "arguments", kind))
    elif kind in _RESULTS:
        output = first(part, "response", "result", kind)
        result = result_of(output, part, call_id=part.get("id"), name=part.get("name"))
        if output is None:  # not recorded, as opposed to empty
            result.text = None
        blocks.result(result)
    elif kind in ("reasoning", "thinking"):
        blocks.think(first(part, "content", "text"))
    elif kind in _MEDIA:
        blocks.say(media_text(None, part | {"data": part.get("content"), "url": first(part, "uri", "url")}))
    else:
        blocks.say(any_part_text(part))
