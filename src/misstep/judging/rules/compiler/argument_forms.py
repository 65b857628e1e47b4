"""Bindings for rules that limit an amount, a count or a choice: limits on a tool's argument."""

import re
from collections.abc import Iterator

from misstep.judging.evidence.calls import name_words
from misstep.judging.rules.compiler.grammar import Compiled, number
from misstep.judging.rules.compiler.toolbox import Argument, Toolbox, meanings, spelled

_MONEY = frozenset({"amount", "price", "total", "value", "cost", "usd", "eur", "gbp", "dollars", "cents", "sum"})
_PERCENT = frozenset({"percent", "percentage", "pct"})
_COUNTING = "number num count size quantity total"
_HEADS = "people persons guests party size covers attendees"


def _targets(subject: str, unit: str, toolbox: Toolbox) -> Iterator[tuple[str, Argument]]:
    """The arguments that measure `unit`, of the tools that account for every word of the subject."""
    said = meanings(subject) - meanings(
        f"make take accept invite include single parameter argument field set pass {_COUNTING}"
    )
    for tool, argument in toolbox.arguments():
        own = meanings(argument.name)
        is_literal = bool(said) and said <= own
        if not is_literal and (meanings(tool) & meanings("get")) - said:
            continue
        if said and said <= meanings(tool) | own and _measures(argument, unit, said):
            yield tool, argument


def _measures(argument: Argument, unit: str, said: frozenset[str]) -> bool:
    parts, own = set(name_words(argument.name)), meanings(argument.name) - meanings(_COUNTING)
    is_number = argument.type in ("integer", "number")
    if unit in ("$", "dollars", "euros", "pounds", "usd", "eur"):
        return is_number and not parts.isdisjoint(_MONEY) and parts.isdisjoint(_PERCENT)
    if unit in ("%", "percent"):
        return is_number and not parts.isdisjoint(_PERCENT)
    if not unit:
        return bool(own) and own <= said
    is_headcount = unit in _HEADS.split() and not parts.isdisjoint(_HEADS.split())
    return (is_number or argument.type == "array") and (is_headcount or (bool(own) and own == meanings(unit)))


def _limit(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    groups = found.groupdict()
    unit = "$" if groups["sign"] else (groups["unit"] or "").strip().lower()
    subject = " ".join(filter(None, [groups["subject"], groups.get("verb"), groups["per"]]))
    if groups["per"] and not meanings(groups["per"]):
        return None  # "per customer" is a sum over calls
    subject = re.sub(r"(?i)\b(?:transaction|amount|value)s?\b", "", subject) if unit == "$" else subject
    targets = [one for one in _targets(subject, unit, toolbox) if one[1].type in ("integer", "number", "array")]
    if groups["per"] and not all(meanings(groups["per"]) <= meanings(f"{tool} transaction") for tool, _ in targets):
        return None
    if not targets or len({tool for tool, _ in targets}) < len(targets):
        return None  # two arguments of one tool fit, and the words do not say which
    return Compiled("; ".join(_clause(tool, argument, found) for tool, argument in targets))


def _clause(tool: str, argument: Argument, found: re.Match[str]) -> str:
    scale = 100 if argument.in_cents else 1
    most, least = (found.groupdict().get(name) for name in ("most", "least"))
    limit = round(number(most or "0") * scale, 4)
    subject = f"{spelled(argument.name)} of {spelled(tool)}"
    comparison = "at least" if found.groupdict().get("floor") else "at most"
    if argument.type == "array":
        return f"{subject} has {comparison} {int(limit)} items"
    if least:
        return f"{subject} is between {round(number(least) * scale, 4)} and {limit}"
    return f"{subject} is {comparison} {limit}"


def _choice(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    values = [value.strip("`'\" ") for value in re.split(r",? or |, ", found["values"].strip("()[]"))]
    if len(values) < 2 or not all(re.fullmatch(r"[\w-]+(?: [\w-]+){0,2}", value) for value in values):
        return None
    is_marked = re.search(r"[`'\"]", found["values"]) or "one of" in found[0]
    if not is_marked and (len(values) < 3 or any(" " in value for value in values)):
        return None
    listed = ", ".join(f'"{value}"' for value in values)
    targets = [one for one in _targets(found["subject"], "", toolbox) if one[1].type == "string"]
    clauses = [f"{spelled(argument.name)} of {spelled(tool)} is one of {listed}" for tool, argument in targets]
    return Compiled("; ".join(clauses)) if clauses else None


def _given(found: re.Match[str], toolbox: Toolbox) -> Compiled | None:
    tools, said = toolbox.exactly_named(found["act"]), meanings(found["subject"]) - meanings("parameter argument field")
    fitting = [one for one in toolbox.arguments(tools.tools if tools else ()) if meanings(one[1].name) == said]
    clauses = [f"{spelled(argument.name)} of {spelled(tool)} is given" for tool, argument in fitting]
    return Compiled("; ".join(clauses)) if clauses else None


BUILDERS = {"argument_limit": _limit, "argument_choice": _choice, "argument_given": _given}
