"""Write down what is public, in tests/public_surface.txt, so that a later release cannot take any of it away.

    python scripts/record_surface.py [--force]

Run it before a release. A line is an item and its members. A member is `name:kind|kind`, or a bare name for text;
`!` marks an input that is required, and a number is a Python parameter's position.
"""

import argparse
import ast
import inspect
import re
import sys
import textwrap
from dataclasses import dataclass
from enum import EnumType
from importlib.resources import files
from pathlib import Path
from typing import Literal, get_args, get_origin

from typer.main import get_command

import misstep
from misstep.cli.main import app
from misstep.fronts.mcp.tools import TOOLS
from misstep.fronts.rest.openapi import API_ROOT, openapi_document

RECORD = Path(__file__).parents[1] / "tests" / "public_surface.txt"

# These have no underscore because the rest of Misstep uses them. The manual does not list them.
_INTERNAL = {
    "GradedRun": {"run", "stands", "without_rules", "filtered_out", "model_reading", "rules_error", "rules_usage"},
    "Grades": {"runs"},
}

_TEXT = frozenset({"str"})
_KINDS = {"string": "str", "integer": "int", "number": "num", "boolean": "bool"}


@dataclass(frozen=True)
class Member:
    kinds: frozenset[str] = _TEXT
    required: bool = False


def surface():
    """By item, its members by name."""
    return dict([*_api(openapi_document()), *_tools(), *_commands(get_command(app)), *_variables(), *_python()])


def broken(recorded, current):
    """What a program that was written against the record would trip over."""
    for item, members in recorded.items():
        if item not in current:
            yield f"{item} is gone"
            continue
        now = current[item]
        yield from (f"{item}: {name} is gone" for name in members if name not in now)
        for name, member in now.items():
            if member.required and not members.get(name, Member()).required:
                yield f"{item}: {name} is now required"
            if name in members and (lost := members[name].kinds - member.kinds):
                yield f"{item}: {name} is no longer {' or '.join(sorted(lost))}"


def as_text(items):
    return "".join(f"{item} = {' '.join(map(_word, items[item].items()))}".rstrip() + "\n" for item in sorted(items))


def from_text(text):
    lines = (line.partition(" =") for line in text.splitlines())
    return {item: dict(map(_member, words.split())) for item, _, words in lines}


def _word(named):
    name, member = named
    return name + "!" * member.required + ("" if member.kinds == _TEXT else ":" + "|".join(sorted(member.kinds)))


def _member(word):
    name, _, kinds = word.partition(":")
    return name.removesuffix("!"), Member(frozenset(kinds.split("|")) if kinds else _TEXT, name.endswith("!"))


def _api(document):
    shapes, inputs = document["components"]["schemas"], []
    for path, methods in document["paths"].items():
        for method, described in methods.items():
            body, answer = _json_of(described.get("requestBody", {})), _json_of(described["responses"]["200"])
            given = described.get("parameters", [])
            members = {one["name"]: Member(_kinds(one["schema"]), one["required"]) for one in given}
            item = f"route {path.removeprefix(API_ROOT)} {method.upper()} {described['operationId']}"
            yield item, members | _fields(body, is_input=True) | {"->": Member(_kinds(answer))}
            inputs += [given, body]
    sent = _named_in(inputs, shapes)
    for name, shape in shapes.items():
        words = {str(word): Member() for word in shape.get("enum", [])}
        yield f"shape {name}", words | _fields(shape, is_input=name in sent)


def _json_of(message):
    return message.get("content", {}).get("application/json", {}).get("schema", {})


def _fields(shape, *, is_input):
    required = shape.get("required", []) if is_input else []
    return {name: Member(_kinds(one), name in required) for name, one in shape.get("properties", {}).items()}


def _kinds(schema):
    if "$ref" in schema:
        return frozenset({schema["$ref"].rpartition("/")[2]})
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return frozenset().union(*(_kinds(one) for one in choices if one.get("type") != "null"))
    if "enum" in schema or "const" in schema:
        return frozenset(map(str, schema.get("enum") or [schema["const"]]))
    for key, around in (("items", "[{}]"), ("additionalProperties", "{{{}}}")):
        if isinstance(schema.get(key), dict):
            return frozenset(map(around.format, _kinds(schema[key])))
    kind = "time" if schema.get("format") == "date-time" else schema.get("type", "any")
    return frozenset({_KINDS.get(kind, kind)})


def _named_in(schemas, shapes):
    found, unread = set(), [schemas]
    while unread:
        new = set(re.findall(r"#/components/schemas/([\w-]+)", str(unread.pop()))) - found
        found |= new
        unread += [shapes[name] for name in new]
    return found


def _tools():
    """An argument's kind stands with the route of the same operation."""
    for name, tool in TOOLS.items():
        for action, operation in tool.actions.items():
            required = tool.arguments(tool.required_by(operation))
            members = {one: Member(required=one in required) for one in tool.arguments(tool.fields_of(operation))}
            members |= {"(default)": Member()} if action == tool.default_action else {}
            yield f"tool {name} {action}", members | {"->": Member(frozenset({operation.name}))}


def _commands(command, name="misstep"):
    members, places = {}, iter(range(1, len(command.params) + 1))
    for one in command.params:
        kind = one.type_descriptor.annotation
        choices = [choice for part in (kind, *get_args(kind)) if isinstance(part, EnumType) for choice in part]
        kinds = frozenset(map(str, get_args(kind) if get_origin(kind) is Literal else choices)) or _TEXT
        names = [f"<{next(places)}>"] if one.param_type_name == "argument" else [*one.opts, *one.secondary_opts]
        members |= dict.fromkeys(names, Member(kinds, one.required))
    yield f"command {name}", members
    for word, below in getattr(command, "commands", {}).items():
        yield from _commands(below, f"{name} {word}")


def _variables():
    sources = (path.read_text("utf-8") for path in Path(str(files("misstep"))).rglob("*.py"))
    for name in {name for source in sources for name in re.findall(r'"(MISSTEP_[A-Z_]+)"', source)}:
        yield f"variable {name}", {}


def _python():
    for name in misstep.errors.__all__:
        bases = [one.__name__ for one in getattr(misstep.errors, name).__mro__[1:-3]]
        yield f"python errors.{name}", dict.fromkeys(bases, Member())
    yield "python Misstep()", _parameters(misstep.Misstep)  # the only class that programs make themselves
    for name in misstep.__all__:
        thing = getattr(misstep, name)
        if inspect.isfunction(thing):
            yield f"python {name}()", _parameters(thing)
        elif inspect.isclass(thing):
            attributes = [one for one in _attributes(thing) if one not in _INTERNAL.get(name, ())]
            methods = [one for one in attributes if inspect.isroutine(getattr(thing, one, None))]
            yield f"python {name}", {one: Member() for one in attributes if one not in methods}
            yield from ((f"python {name}.{one}()", _parameters(getattr(thing, one))) for one in methods)


def _attributes(kind):
    names = set()
    for own in (one for one in kind.__mro__ if one.__module__.startswith("misstep")):
        stored = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(own))))
        names |= {one.attr for one in stored if isinstance(one, ast.Attribute) and _is_stored_on_self(one)}
        names |= {*vars(own), *inspect.get_annotations(own)}
    protocols = {"__enter__", "__aenter__", "__call__", "__iter__", "__len__", "__getitem__"}
    return sorted(name for name in names - {"model_config"} if not name.startswith("_") or name in protocols)


def _is_stored_on_self(node):
    return isinstance(node.ctx, ast.Store) and getattr(node.value, "id", None) == "self"


def _parameters(function):
    members = {}
    for place, one in enumerate(one for one in inspect.signature(function).parameters.values() if one.name != "self"):
        stars = {one.VAR_POSITIONAL: "*", one.VAR_KEYWORD: "**"}.get(one.kind, "")
        kinds = _TEXT if stars or one.kind is one.KEYWORD_ONLY else frozenset({str(place + 1)})
        members[stars or one.name] = Member(kinds, one.default is one.empty and not stars)
    return members


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--force", action="store_true", help="also if something that was recorded is broken")
    force, current = parser.parse_args().force, surface()
    faults = list(broken(from_text(RECORD.read_text("utf-8")), current)) if RECORD.exists() else []
    print(*faults, f"{len(current)} items, {len(faults)} broken", sep="\n")
    if faults and not force:
        return 1
    RECORD.write_text(as_text(current), "utf-8", newline="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
