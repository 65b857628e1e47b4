"""Amazon Bedrock Converse messages, where a block's only key says what it is."""

from misstep.runs.readers.blocks import Blocks
from misstep.runs.readers.chat import CallResult, Message, role_of
from misstep.runs.readers.content import any_part_text, as_parts, joined, media_text, objects_among, result_of
from misstep.runs.readers.values import Json, object_at, text

_MEDIA = ("image", "video", "audio", "document")
_OWN_KEYS = frozenset({"toolUse", "toolResult", "reasoningContent", *_MEDIA})


def matches(item: Json) -> bool:
    content = item.get("content")
    if not isinstance(content, list | tuple) or item.get("role") not in ("user", "assistant"):
        return False
    return any(len(block) == 1 and _OWN_KEYS.issuperset(block) for block in objects_among(content))


def parse(item: Json) -> list[Message]:
    blocks = Blocks(role_of(item["role"]))
    for block in as_parts(item["content"]):
        if call := object_at(block, "toolUse"):
            blocks.call(call.get("name"), call.get("toolUseId"), call.get("input"))
        elif result := object_at(block, "toolResult"):
            blocks.result(_result(result))
        elif thought := object_at(block, "reasoningContent"):
            blocks.think(object_at(thought, "reasoningText").get("text"))
        else:
            blocks.say(_block_text(block))
    return blocks.messages()


def _result(result: Json) -> CallResult:
    parts = as_parts(result.get("content"))
    only_data = len(parts) == 1 and "json" in parts[0]
    content = parts[0]["json"] if only_data else joined([_block_text(part) for part in parts])
    return result_of(content, result, call_id=result.get("toolUseId"))


def _block_text(block: Json) -> str | None:
    for kind in _MEDIA:
        if media := object_at(block, kind):
            return media_text("file" if kind == "document" else kind, media)
    return text(block["json"]) if "json" in block else any_part_text(block)
