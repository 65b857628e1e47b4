"""What people changed in an agent's rules, kept apart from the instructions so that it outlives any wording of them."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field

from misstep.judging.rules.rule import Rule
from misstep.wire.shapes import Shape

# The fields whose change is worth telling. Who bound a rule, and how fully, follows from its binding.
_TOLD = ("text", "step", "when", "binding", "required", "enabled")


class Edits(Shape):
    changed: dict[str, dict[str, Any]] = Field(default_factory=dict, description="By rule id, the fields set by hand.")
    added: list[Rule] = Field(default_factory=list, description="Rules that no instructions hold.")

    def applied_to(self, rules: Sequence[Rule]) -> list[Rule]:
        """Applying them twice changes nothing more. An added rule gives way to the same words in the instructions."""
        written = {rule.id for rule in rules}
        whole = [*rules, *(rule for rule in self.added if rule.id not in written)]
        return [rule.model_copy(update=self.changed.get(rule.id)) for rule in whole]

    def changing(self, rule_id: str, fields: Mapping[str, Any]) -> Self:
        return self.model_copy(
            update={"changed": self.changed | {rule_id: {**self.changed.get(rule_id, {}), **fields}}}
        )

    def adding(self, rule: Rule) -> Self:
        return self.model_copy(update={"added": [*self.added, rule]})

    def without(self, rule_id: str) -> Self:
        changed = {key: fields for key, fields in self.changed.items() if key != rule_id}
        return type(self)(changed=changed, added=[rule for rule in self.added if rule.id != rule_id])

    def adds(self, rule_id: str) -> bool:
        return any(rule.id == rule_id for rule in self.added)


class FieldChange(Shape):
    field: str
    before: str | bool | None
    after: str | bool | None


class RuleChange(Shape):
    change: Literal["added", "removed", "edited"]
    rule: Rule
    fields: list[FieldChange] = Field(default_factory=list)


def changes_between(before: Sequence[Rule], after: Sequence[Rule]) -> list[RuleChange]:
    old, kept = {rule.id: rule for rule in before}, {rule.id for rule in after}
    changes = [RuleChange(change="removed", rule=rule) for rule in before if rule.id not in kept]
    for rule in after:
        if rule.id not in old:
            changes.append(RuleChange(change="added", rule=rule))
        elif fields := _fields_changed(old[rule.id], rule):
            changes.append(RuleChange(change="edited", rule=rule, fields=fields))
    return changes


def _fields_changed(before: Rule, after: Rule) -> list[FieldChange]:
    pairs = ((name, getattr(before, name), getattr(after, name)) for name in _TOLD)
    return [FieldChange(field=name, before=old, after=new) for name, old, new in pairs if old != new]
