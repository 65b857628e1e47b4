"""The tools that an agent was offered, as a run's record lists them."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from misstep.sdk.snapshots import snapshot, snapshot_text

_JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
RECEIVERS = ("self", "cls")


def tool_definitions(tools: Iterable[object]) -> list[Any]:
    """A provider's definitions go as they are, since the server reads each provider's layout."""
    return [_definition(tool) for tool in ([tools] if isinstance(tools, str | Mapping) else tools)]


def defined_name(definition: Mapping[str, Any]) -> object:
    """OpenAI's chat layout holds the name one level down, and a provider's built-in tool has only a type."""
    return definition.get("function", definition).get("name") or definition["type"]


def name_of(function: object) -> str:
    inner = getattr(function, "func", function)  # a partial has no name of its own
    return str(getattr(inner, "__name__", type(inner).__name__))


def signature_of(function: Callable[..., object]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError, NameError):  # built-ins have none; an annotation may name what does not exist yet
        return None


def _definition(tool: Any) -> Any:
    if isinstance(tool, str):
        return {"name": snapshot_text(tool)}
    if isinstance(tool, Mapping) or (hasattr(type(tool), "model_dump") and not hasattr(tool, "name")):
        return snapshot(tool).data
    if isinstance(getattr(tool, "name", None), str):  # a framework's tool object
        return snapshot({"name": tool.name, "description": getattr(tool, "description", None)}).data
    function = tool.__func__ if inspect.ismethod(tool) else tool
    return _described_once(function) if inspect.isfunction(function) else _described(tool)


def _described(tool: Callable[..., object]) -> Any:
    return snapshot({"name": name_of(tool), "description": inspect.getdoc(tool), "parameters": _schema(tool)}).data


_described_once = lru_cache(maxsize=512)(_described)  # an agent offers the same functions in every run


def _schema(function: Callable[..., object]) -> dict[str, Any] | None:
    if (signature := signature_of(function)) is None:
        return None
    named = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.name not in RECEIVERS and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    return {
        "type": "object",
        "properties": {parameter.name: _property(parameter.annotation) for parameter in named},
        "required": [parameter.name for parameter in named if parameter.default is parameter.empty],
    }


def _property(annotation: object) -> dict[str, str]:
    name = annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")
    return {"type": _JSON_TYPES[name]} if name in _JSON_TYPES else {}
