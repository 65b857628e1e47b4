"""The tools as a client is told of them. A caller sees only the actions that it may take."""

import mcp.types as mcp

from misstep.accounts.callers import Caller
from misstep.fronts.mcp.tool import LARGEST_PAGE, PAGE, Tool
from misstep.fronts.mcp.tools import TOOLS
from misstep.operations.for_models.schemas import Schema, either, properties_of
from misstep.operations.operation import AnyOperation, Effect

Actions = dict[str, AnyOperation]

_MORE = {"type": "string", "description": "From a cut mark, to read on."}
_CLIENT_ID = {"type": "string", "description": "As an earlier result gave it."}


def list_tools(caller: Caller, *, with_client_id: bool = False) -> mcp.ListToolsResult:
    """`with_client_id` is for a client that nothing else tells from others."""
    usable = [(tool, actions) for tool in TOOLS.values() if (actions := tool.actions_for(caller))]
    return mcp.ListToolsResult(tools=[_listed(tool, actions, with_client_id) for tool, actions in usable])


def _listed(tool: Tool, actions: Actions, with_client_id: bool) -> mcp.Tool:
    effects = {operation.effect for operation in actions.values()}
    schema = _input_schema(tool, actions)
    if Effect.READ in effects:
        schema["properties"]["more"] = _MORE
    if with_client_id:
        schema["properties"]["client_id"] = _CLIENT_ID
    annotations = mcp.ToolAnnotations(
        read_only_hint=effects == {Effect.READ}, destructive_hint=Effect.DESTRUCTIVE in effects, open_world_hint=False
    )
    return mcp.Tool(
        name=tool.name, description=_description(tool, actions), input_schema=schema, annotations=annotations
    )


def _description(tool: Tool, actions: Actions) -> str:
    if len(tool.actions) == 1:
        return _in_one_line(actions[tool.default_action])
    return "\n".join(f"{_signature(tool, action)}: {_in_one_line(operation)}" for action, operation in actions.items())


def _in_one_line(operation: AnyOperation) -> str:
    return " ".join(operation.description.split())


def _signature(tool: Tool, action: str) -> str:
    """A flat schema cannot say which action needs what, so the description does."""
    needed = tool.arguments(tool.required_by(tool.actions[action]))
    return f"{action}({', '.join(needed)})" if needed else action


def _input_schema(tool: Tool, actions: Actions) -> Schema:
    properties: dict[str, Schema] = {}
    if len(tool.actions) > 1:
        default = {"default": tool.default_action} if tool.default_action in actions else {}
        properties["action"] = {"type": "string", "enum": list(actions), **default}
    needed = [name for operation in actions.values() for name in tool.required_by(operation)]
    others = [name for operation in actions.values() for name in tool.fields_of(operation)]
    for name in dict.fromkeys([*needed, *sorted(others, key=lambda name: name in ("limit", "cursor"))]):
        takers = {action: operation for action, operation in actions.items() if name in tool.fields_of(operation)}
        properties[name] = _property(tool, name, takers)
    required = [name for name in properties if all(name in tool.required_by(one) for one in actions.values())]
    if tool.default_action not in actions:
        required.insert(0, "action")
    named = dict(zip(tool.arguments(properties), properties.values(), strict=True))
    return {"type": "object", "properties": named, **({"required": tool.arguments(required)} if required else {})}


def _property(tool: Tool, name: str, takers: Actions) -> Schema:
    schemas = {action: dict(properties_of(operation)[name]) for action, operation in takers.items()}
    meanings: dict[str, list[str]] = {}
    for action, schema in schemas.items():
        if meaning := schema.pop("description", None):
            meanings.setdefault(meaning, []).append(action)
    merged = either(list(schemas.values()))
    if name == "limit":
        return {"type": "integer", "default": min(merged.get("default", PAGE), PAGE), "maximum": LARGEST_PAGE}
    said = [text if len(meanings) == 1 else f"{', '.join(actions)}: {text}" for text, actions in meanings.items()]
    if name == "agent":
        said = [
            "An agent's name. Default: the run's." if "run_id" in tool.required else "An agent's name. Default: you."
        ]
    return merged | ({"description": " ".join(said)} if said else {})
