import json
from pathlib import Path

import pytest

from misstep.accounts.callers import LOCAL, Caller, Role
from misstep.fronts.mcp.listing import list_tools
from misstep.fronts.mcp.tools import TOOLS
from misstep.fronts.registry import OPERATIONS

LISTED = {tool.name.removeprefix("misstep_"): tool for tool in list_tools(LOCAL).tools}


def nested(schema):
    yield schema
    for inner in [
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", []),
        *filter(None, [schema.get("items")]),
    ]:
        yield from nested(inner)


def test_the_list_stays_small_enough_for_a_models_context():
    assert len(LISTED) <= 30
    assert len(list_tools(LOCAL).model_dump_json(by_alias=True, exclude_none=True)) < 37_500  # 30 tools need 37,200


@pytest.mark.parametrize("name", LISTED)
def test_a_schema_is_a_flat_object_that_stands_alone(name):
    schema = LISTED[name].input_schema
    assert set(schema) <= {"type", "properties", "required"} and LISTED[name].description
    assert "agent" not in schema.get("required", [])
    for part in nested(schema):
        assert not part.keys() & {"$ref", "$defs", "oneOf", "allOf"} and "null" not in json.dumps(part.get("type", ""))
        assert set(part.get("required", [])) <= set(part.get("properties", {}))
        assert part.get("type") != "array" or "items" in part


def test_the_manual_lists_every_tool_with_its_actions():
    manual = (Path(__file__).parents[3] / "docs" / "mcp.md").read_text()
    for name, tool in TOOLS.items():
        (row,) = [line for line in manual.splitlines() if line.startswith(f"| `{name.removeprefix('misstep_')}` |")]
        assert len(tool.actions) == 1 or ", ".join(f"`{action}`" for action in tool.actions) in row


def test_every_action_is_an_operation_of_the_api():
    assert {operation for tool in TOOLS.values() for operation in tool.actions.values()} <= set(OPERATIONS)


@pytest.mark.parametrize(
    ("name", "read_only", "destructive"),
    [("verdicts", True, False), ("write", False, False), ("incident", False, False), ("judge_delete", False, True)],
)
def test_annotations_follow_the_strongest_effect(name, read_only, destructive):
    hints = LISTED[name].annotations
    assert (hints.read_only_hint, hints.destructive_hint) == (read_only, destructive)


def test_a_role_that_may_not_take_the_default_action_must_name_one():
    tools = {tool.name: tool for tool in list_tools(Caller(name="v", role=Role.VIEWER)).tools}
    schema = tools["misstep_backfill"].input_schema
    assert (schema["required"], schema["properties"]["action"]) == (["action"], {"type": "string", "enum": ["list"]})
    assert "last" not in schema["properties"] and "start" not in tools["misstep_backfill"].description
