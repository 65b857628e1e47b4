"""A test case as the editor's fields, and back. What the editor has no field for stays as it was."""

import json
from itertools import zip_longest
from typing import Any

from pydantic import ValidationError
from starlette.datastructures import ImmutableMultiDict

from misstep.fronts.web.typed import lines_of
from misstep.repair.testing.cases import Case, ToolResult
from misstep.wire.errors import InvalidInput
from misstep.wire.replay import ANY_ARGUMENTS
from misstep.wire.shapes import InvalidFields
from misstep.wire.text import parse_json, shorten

Draft = dict[str, Any]  # a case as the editor holds it, which need not be valid

_TEXTS = ("name", "expected", "outcome", "rule", "system_prompt")
_OF_A_PERSONA = ("goal", "persona", "most_turns")
_PHRASES, _CALLS = ("says", "never_says"), ("calls", "never_calls")
_RESULT = ("tool", "arguments", "output", "error")


def draft_of(case: Case | None) -> Draft:
    if case is None:
        return {"kind": "scripted", "turns": [], "results": []}
    calls = {
        name: [f"{call.tool} {_json(call.arguments)}".removesuffix(" {}") for call in getattr(case, name)]
        for name in _CALLS
    }
    lines = calls | {name: getattr(case, name) for name in _PHRASES}
    return {
        **{name: getattr(case, name) for name in (*_TEXTS, *_OF_A_PERSONA, "turns", "in_order")},
        **{name: "\n".join(own) for name, own in lines.items()},
        "kind": "persona" if case.goal else "scripted",
        "tags": ", ".join(case.tags),
        "results": [_shown(result) for result in case.tool_results],
    }


def typed_draft(typed: ImmutableMultiDict[str, str]) -> Draft:
    rows = zip_longest(*(typed.getlist(f"result_{name}") for name in _RESULT), fillvalue="")
    return {
        **typed,
        "in_order": typed.get("in_order") == "true",
        "turns": [turn for turn in typed.getlist("turns") if turn.strip()],
        "results": [dict(zip(_RESULT, row, strict=True)) for row in rows if any(map(str.strip, row))],
    }


def case_from(draft: Draft, saved: Case | None) -> Case:
    """Raises `InvalidInput`, which names the editor's fields."""
    texts = (*_TEXTS, *(_OF_A_PERSONA if draft.get("kind") == "persona" else ()))
    fields = saved.model_dump(mode="json", exclude={*_TEXTS, *_OF_A_PERSONA}) if saved else {}
    fields |= {name: draft[name] for name in texts if draft.get(name, "").strip()}
    fields |= {name: lines_of(draft.get(name, "")) for name in _PHRASES}
    fields |= {name: [_call(line) for line in lines_of(draft.get(name, ""))] for name in _CALLS}
    fields |= {
        "turns": draft["turns"],
        "in_order": draft["in_order"],
        "tags": [tag for tag in draft.get("tags", "").split(",") if tag.strip()],
        "tool_results": [_result(row) for row in draft["results"]],
    }
    if not (fields["turns"] or fields.get("goal") or fields.get("messages")):
        raise InvalidInput("Write what the person says, or give a persona a goal.")
    try:
        return Case.model_validate(fields)
    except ValidationError as error:
        raise InvalidFields(error) from None


def _call(line: str) -> dict[str, Any]:
    tool, brace, rest = line.partition("{")
    return {"tool": tool, "arguments": _arguments(brace + rest, tool) if brace else {}}


def _result(row: dict[str, str]) -> dict[str, Any]:
    if not (tool := row["tool"].strip()):
        raise InvalidInput("A tool result needs the name of its tool.")
    arguments = _arguments(row["arguments"], tool) if row["arguments"].strip() else ANY_ARGUMENTS
    output = _data(row["output"]) if row["output"] else None
    return {"tool": tool, "arguments": arguments, "output": output, "error": row["error"] or None}


def _arguments(text: str, tool: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        named = shorten(tool.strip(), 60)
        raise InvalidInput(f'The arguments of {named} are not JSON. Write them as in {{"order_id": 17}}.') from None


def _data(text: str) -> Any:
    try:
        return parse_json(text)
    except (ValueError, RecursionError):
        return text


def _shown(result: ToolResult) -> dict[str, str]:
    """Text is shown bare, unless it would be read back as something else."""
    output = result.output
    is_bare = output is None or (isinstance(output, str) and output and _data(output) is output)
    return {
        "tool": result.tool,
        "arguments": "" if result.arguments == ANY_ARGUMENTS else _json(result.arguments),
        "output": (output or "") if is_bare else _json(output),
        "error": result.error or "",
    }


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
