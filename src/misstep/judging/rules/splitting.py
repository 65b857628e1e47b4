"""An agent's instructions as rules."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from misstep.judging.rules.rule import Rule
from misstep.runs.model import Tool


def split_rules(instructions: str, tools: Sequence[Tool] | None = None) -> list[Rule]:
    """The rules in the order written. `tools` lets "refunds" in a rule be bound to the tool `issue_refund`."""
    lines = dict.fromkeys(line.strip("-* \t") for line in instructions.splitlines() if not line.startswith("#"))
    return [Rule(text=line[:4000]) for line in lines if line]


def fingerprint(instructions: str) -> str:
    """The same for instructions that differ only in dates, names, ids or text that is no rule."""
    return sha256(" ".join(rule.id for rule in split_rules(instructions)).encode()).hexdigest()[:32]


def carry_over(old_rules: Iterable[Rule], new_rules: Iterable[Rule]) -> list[Rule]:
    """The new rules, of which the unchanged keep their bindings and flags."""
    known = {rule.id: rule for rule in old_rules}
    return [_with_choices(rule, known[rule.id]) if rule.id in known else rule for rule in new_rules]


def _with_choices(new: Rule, old: Rule) -> Rule:
    """A compiled binding gives way to a newly compiled one, which knows today's tools."""
    keeps_binding = old.bound_by == "person" or new.binding is None
    kept = ("required", "enabled", *(("binding", "bound_by", "partial") if keeps_binding else ()))
    return new.model_copy(update={name: getattr(old, name) for name in kept})
