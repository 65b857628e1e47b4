"""A script for `ModelServer` that has a harmless answer to whatever Misstep asks. Not a knock itself."""

from tests.support.assistant import calls, in_turn

_ASSISTANT = in_turn(calls(("list_runs", {})), "Refunds fail.")
_PLAIN = {"string": "Nothing wrong.", "array": [], "boolean": False, "null": None}
_NEVER_EMPTY = {"steps": ["Read the tool's result."]}


def any_answer(request):
    """The assistant looks something up and answers. A judge passes the run. Any other question gets the least."""
    if request.tool_names:
        return _ASSISTANT(request)
    schema = request.body.get("response_format", {}).get("json_schema", {}).get("schema")
    return _least_of(schema, schema.get("$defs", {})) if schema else "Hello."


def _least_of(schema, definitions):
    if "$ref" in schema:
        return _least_of(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _least_of(schema["anyOf"][-1], definitions)
    if "enum" in schema:
        return "pass" if "pass" in schema["enum"] else schema["enum"][0]
    if "properties" in schema:
        fields = schema["properties"]
        return {name: _NEVER_EMPTY.get(name) or _least_of(field, definitions) for name, field in fields.items()}
    return _PLAIN.get(schema.get("type"), 1)
