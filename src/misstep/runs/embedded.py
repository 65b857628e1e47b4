"""The data that a text holds as JSON, such as a call's arguments or a span's attribute."""

from typing import Any

from misstep.wire.text import parse_json

# The parser goes on until the stack is full, which would leave none for whatever compares or prints its result.
DEEPEST = 200


def data_in(text: str) -> Any:
    """The decoded value, or the text itself if it is not JSON or nests too deeply."""
    try:
        value = parse_json(text)
    except (ValueError, RecursionError):
        return text
    may_be_deep = len(text) > 2 * DEEPEST and text.count("{") + text.count("[") > DEEPEST
    return text if may_be_deep and _is_too_deep(value) else value


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST):
        members = (holder.values() if isinstance(holder, dict) else holder for holder in level)
        level = [item for items in members for item in items if isinstance(item, (dict, list))]
        if not level:
            return False
    return True
