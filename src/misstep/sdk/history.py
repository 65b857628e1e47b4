"""Earlier turns of a conversation, given as chat messages, as the steps of a run's context."""

from collections.abc import Iterable

from misstep.sdk.snapshots import Json, snapshot
from misstep.wire.text import to_text
from misstep.wire.vocabulary import Kind

_SPEAKERS = {
    **dict.fromkeys(("user", "human"), Kind.USER),
    **dict.fromkeys(("assistant", "ai", "model"), Kind.LLM),
    **dict.fromkeys(("system", "developer"), Kind.SYSTEM),
}


def context_steps(messages: Iterable[object]) -> list[Json]:
    """Reads OpenAI's and Anthropic's messages. Steps in Misstep's own format stay as they are."""
    history = _History()
    for message in [messages] if isinstance(messages, str | dict) else messages:
        data = snapshot(message).data
        history.add(data if isinstance(data, dict) else {"content": data})
    return history.steps


class _History:
    def __init__(self) -> None:
        self.steps: list[Json] = []
        self._calls: dict[str, Json] = {}

    def add(self, message: Json) -> None:
        role = to_text(message.get("role") or message.get("type")).strip().lower()
        if message.get("kind") in list(Kind):
            self.steps.append(message)
        elif role in ("tool", "function"):
            self._result(message.get("tool_call_id"), message.get("content"), name=message.get("name"))
        else:
            self._turn(_SPEAKERS.get(role, Kind.OTHER), message)

    def _turn(self, kind: Kind, message: Json) -> None:
        blocks = _objects(message.get("content"))
        for block in blocks:
            if block.get("type") == "tool_result":
                self._result(block.get("tool_use_id"), block.get("content"), failed=block.get("is_error") is True)
        calls = _objects(message.get("tool_calls")) + [block for block in blocks if block.get("type") == "tool_use"]
        text = _text(message.get("content", message if kind is Kind.OTHER else None))
        if text or calls:
            turn = self._step(kind, output=text)
            for call in calls:
                self._call(call, called_by=turn["id"])

    def _call(self, call: Json, *, called_by: str) -> None:
        body = call["function"] if isinstance(call.get("function"), dict) else call
        arguments = next((body[key] for key in ("arguments", "input", "args") if key in body), None)
        step = self._step(Kind.TOOL, name=body.get("name") or "", input=arguments, called_by=called_by)
        self._calls[to_text(call.get("id"))] = step

    def _result(self, call_id: object, content: object, *, name: object = None, failed: bool = False) -> None:
        step = self._calls.pop(to_text(call_id), None) or self._step(Kind.TOOL, name=name or "")
        step["error" if failed else "output"] = _text(content) or to_text(content)

    def _step(self, kind: Kind, **fields: object) -> Json:
        self.steps.append({"id": f"context.{len(self.steps) + 1}", "kind": kind, **fields})
        return self.steps[-1]


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(content: object) -> str | None:
    if not isinstance(content, list):
        return None if content is None else to_text(content)
    parts = (part.get("text") if isinstance(part, dict) else part for part in content)
    return "\n".join(part for part in parts if isinstance(part, str)) or None
