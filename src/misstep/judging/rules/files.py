"""The files that people keep beside their agent: its instructions, and rules with hand bindings in TOML."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from misstep.infra.text_files import parse_toml, read_text, suggestion
from misstep.judging.rules.rule import MOST_RULES, Rule, rule_id
from misstep.judging.rules.splitting import split_rules, with_compiled_binding
from misstep.runs.model import Tool
from misstep.wire.errors import InvalidInput, TooLarge
from misstep.wire.text import clean_text, shorten

_KEYS = ("text", "binding", "partial", "required", "enabled", "step", "when", "id")
_EXAMPLE = 'Start each with a line [[rule]], followed by text = "..." and, to bind it by hand, binding = "...".'


def load_instructions(path: Path) -> str:
    text = read_text(path, holding="instructions")
    if not text.strip():
        raise InvalidInput(f"{path} is empty. It should hold the agent's instructions.")
    return text


def load_rules(path: Path) -> list[Rule]:
    """Raises `InvalidInput` that names the file, the rule and the key."""
    return parse_rules(read_text(path, holding="a file of rules"), str(path))


def parse_rules(text: str, source: str) -> list[Rule]:
    tables = [table for key, value in parse_toml(text, source).items() for table in _tables(key, value, source)]
    if not tables:
        raise InvalidInput(f"{source} holds no rules. {_EXAMPLE}")
    if len(tables) > MOST_RULES:
        raise TooLarge(f"{source} holds {len(tables):,} rules; the limit is {MOST_RULES:,}.")
    rules: dict[str, Rule] = {}
    for number, table in enumerate(tables, 1):
        rule = define_rule(table, f"{source}, rule {number}")
        if rules.setdefault(rule.id, rule) is not rule:
            raise InvalidInput(
                f'{source}, rule {number}: an earlier rule has these words. Join their bindings with ";".'
            )
    return list(rules.values())


def define_rule(table: Mapping[str, Any], place: str) -> Rule:
    """`binding = false` takes the compiled binding off; with no `binding`, it stays."""
    fields = {key.lower(): value for key, value in table.items()}
    if isinstance(text := fields.get("text"), str):
        place, fields["text"] = f'{place} ("{shorten(text, 40)}")', clean_text(text).strip()
    if unknown := next((key for key in fields if key not in _KEYS), None):
        raise InvalidInput(f'{place}: there is no key "{unknown}"; {suggestion(unknown, list(_KEYS))}.')
    if isinstance(binding := fields.get("binding"), list):
        fields["binding"] = "; ".join(map(str, binding))
    elif binding is False or binding == "":
        fields |= {"binding": None, "bound_by": "person"}
    try:
        return Rule.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        key = problem["loc"][0]
        detail = f'"{key}" is missing' if problem["type"] == "missing" else f'"{key}": {message}'
        raise InvalidInput(f"{place}: {message if problem['type'] == 'value_error' else detail}.") from None


def rules_as_toml(rules: Iterable[Rule]) -> str:
    """A file that `load_rules` reads back. Keys at their default are left out."""
    return "\n".join(f"[[rule]]\n{tomli_w.dumps(_table_of(rule), multiline_strings=True)}" for rule in rules)


def rules_in_force(
    instructions: str | None, own: Sequence[Rule] = (), tools: Sequence[Tool] | None = None
) -> list[Rule]:
    """The instructions' rules with a file's bindings and flags, then the file's other rules."""
    rules = split_rules(instructions, tools) if instructions else []
    if not own:
        return rules
    unused = {rule.id: rule for rule in own}
    for place, rule in enumerate(rules):
        if chosen := unused.pop(rule.id, None) or unused.pop(rule_id(rule.text), None):
            kept = ("required", "enabled", *(("binding", "bound_by", "partial") if chosen.bound_by else ()))
            rules[place] = rule.model_copy(update={name: getattr(chosen, name) for name in kept})
    return [*rules, *(with_compiled_binding(rule, tools) for rule in unused.values())]


def _table_of(rule: Rule) -> dict[str, Any]:
    table = rule.model_dump(exclude_defaults=True, exclude={"id", "bound_by"})
    if rule.binding is None and rule.bound_by == "person":
        table["binding"] = False
    return table if rule.id == rule_id(rule.text) else table | {"id": rule.id}


def _tables(key: str, value: object, source: str) -> list[Mapping[str, Any]]:
    """People write `[[rule]]`, `[[rules]]`, `[rule]` and `rules = ["..."]`, and none of them is ambiguous."""
    if key.lower() not in ("rule", "rules"):
        raise InvalidInput(f'{source}: "{key}" is not in a rule. {_EXAMPLE}')
    tables: list[Any] = [
        {"text": one} if isinstance(one, str) else one for one in (value if isinstance(value, list) else [value])
    ]
    if not all(isinstance(table, dict) for table in tables):
        raise InvalidInput(f'{source}: "{key}" must hold tables. {_EXAMPLE}')
    return tables
