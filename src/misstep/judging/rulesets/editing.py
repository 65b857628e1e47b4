"""What people do to an agent's rules. Each change is a new version; saving what is already there makes none."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from misstep.accounts.agents import Agent, lock_agents
from misstep.infra.store.transaction import Tx
from misstep.judging.rules.language import parse_binding
from misstep.judging.rules.rule import LONGEST_RULE, MOST_RULES, Rule
from misstep.judging.rules.splitting import with_compiled_binding
from misstep.judging.rulesets import catalog
from misstep.judging.rulesets.catalog import RuleSet
from misstep.judging.rulesets.edits import Edits
from misstep.judging.rulesets.prompts import read_instructions, tools_of
from misstep.judging.rulesets.tables import Source
from misstep.runs.loading import load_runs, recent_refs
from misstep.runs.model import Tool
from misstep.wire.errors import Conflict, InvalidInput
from misstep.wire.shapes import Request
from misstep.wire.text import clean_text, shorten

RUNS_FOR_TOOLS = 50
WORDS_IN_A_NOTE = 60  # characters of the rule that was changed


def tidy(value: object) -> object:
    """Text as a browser or an editor saved it, as it was typed. None if it is blank."""
    if not isinstance(value, str):
        return value
    return clean_text(value).removeprefix("\ufeff").replace("\r\n", "\n").strip() or None


def _in_the_language(binding: str | None) -> str | None:
    if binding is not None:
        parse_binding(binding)
    return binding


Words = Annotated[Annotated[str, Field(max_length=LONGEST_RULE)] | None, BeforeValidator(tidy)]
Binding = Annotated[str | None, BeforeValidator(tidy), AfterValidator(_in_the_language)]


class RuleChanges(Request):
    """Any of a rule's fields. Those left out stay as they are."""

    text: Words = Field(None, description="The rule's words.")
    step: Words = Field(None, description="The step that it belongs to.")
    when: Words = Field(None, description="The situation in which it applies.")
    binding: Binding = Field(
        None,
        description='What code checks, such as `call get_order before issue_refund`, `never say "guarantee"` or '
        "`confirm before cancel_*`. Empty: take the binding off.",
    )
    required: bool = Field(False, description="A test run is incomplete if the rule goes unchecked.")
    enabled: bool = Field(True, description="A rule that is off is left out of every check.")

    def applied_to(self, rule: Rule) -> dict[str, Any]:
        """The fields that would change."""
        given = {name: getattr(self, name) for name in RuleChanges.model_fields if name in self.model_fields_set}
        if "text" in given and not self.text:
            raise InvalidInput("A rule needs its words. To leave it out of checks, turn it off.")
        changed = {name: value for name, value in given.items() if value != getattr(rule, name)}
        return changed | {"bound_by": "person", "partial": False} if "binding" in changed else changed


def give_instructions(tx: Tx, agent: Agent, text: str, *, author: str) -> RuleSet:
    """They stand from now on, whatever the runs' prompts say."""
    lock_agents(tx, [agent.id])
    instructions = read_instructions(text, recent_tools(tx, agent))
    if not instructions.rules:
        raise InvalidInput("These instructions hold no rule. A rule tells the agent to do something, or not to.")
    if known := catalog.prompt_row(tx, agent, instructions.fingerprint):
        saved = catalog.refreshed(tx, agent, catalog.rule_set(tx, agent, known.version), instructions)
    else:
        note = "From given instructions."
        saved = catalog.save_instructions(tx, agent, instructions, source=Source.GIVEN, note=note, author=author)
    catalog.update_book(tx, agent, given=True)
    catalog.make_current(tx, agent, saved)
    return saved


def follow_runs(tx: Tx, agent: Agent) -> None:
    lock_agents(tx, [agent.id])
    catalog.update_book(tx, agent, given=False, noticed=None)


def edit_rule(tx: Tx, agent: Agent, version: int | None, rule_id: str, changes: RuleChanges, *, author: str) -> RuleSet:
    base, edits = _base(tx, agent, version)
    rule = base.rule(rule_id)
    if not (fields := changes.applied_to(rule)):
        return base
    note = _note(_verb(fields), rule)
    if "text" in fields and "binding" not in fields and rule.bound_by != "person":
        fields |= _recompiled(rule.model_copy(update=fields), recent_tools(tx, agent))
    return _save(tx, agent, base, edits.changing(rule.id, fields), note, author)


def add_rule(tx: Tx, agent: Agent, version: int | None, changes: RuleChanges, *, author: str) -> RuleSet:
    """With no binding given, plain words are compiled as they are in instructions. The new rule comes last."""
    if not changes.text:
        raise InvalidInput('A rule needs its words, in "text".')
    base, edits = _base(tx, agent, version)
    given = changes.model_dump(include=set(RuleChanges.model_fields))
    rule = with_compiled_binding(Rule(**given), recent_tools(tx, agent))
    if any(one.id == rule.id for one in base.rules):
        raise Conflict("The rules already hold these words. Edit that rule instead.")
    if len(base.rules) >= MOST_RULES:
        raise Conflict(f"An agent can have {MOST_RULES:,} rules.")
    return _save(tx, agent, base, edits.without(rule.id).adding(rule), _note("Added", rule), author)


def remove_rule(tx: Tx, agent: Agent, version: int | None, rule_id: str, *, author: str) -> RuleSet:
    base, edits = _base(tx, agent, version)
    rule = base.rule(rule_id)
    if not edits.adds(rule.id):
        raise Conflict("This rule is in the instructions. Turn it off, or change the instructions.")
    return _save(tx, agent, base, edits.without(rule.id), _note("Removed", rule), author)


def recent_tools(tx: Tx, agent: Agent) -> list[Tool] | None:
    return tools_of(list(load_runs(tx, recent_refs(tx, agent.id, RUNS_FOR_TOOLS), with_session=False).values()))


def _recompiled(rule: Rule, tools: list[Tool] | None) -> dict[str, Any]:
    """New words may set another limit. Where code cannot read them, the binding stays."""
    fresh = with_compiled_binding(rule.model_copy(update={"binding": None, "bound_by": None}), tools)
    return fresh.model_dump(include={"binding", "bound_by", "partial"}) if fresh.binding else {}


def _base(tx: Tx, agent: Agent, version: int | None) -> tuple[RuleSet, Edits]:
    """An edit that was begun on an older version is made on the latest, so that it undoes nobody's."""
    lock_agents(tx, [agent.id])
    base = catalog.with_latest_edits(tx, agent, catalog.latest_of(tx, agent, version))
    return base, catalog.latest_edits(tx, agent)


def _save(tx: Tx, agent: Agent, base: RuleSet, edits: Edits, note: str, author: str) -> RuleSet:
    rules = catalog.edited(tx, agent, base, edits)
    saved = catalog.save_revision(
        tx, agent, base, rules=rules, edits=edits, source=Source.EDIT, note=note, author=author
    )
    book = catalog.book_of(tx, agent)
    for prompt in catalog.prompts_of(tx, agent):
        if (prompt.sessions and not book.given) or prompt.version == book.version:
            catalog.with_latest_edits(tx, agent, catalog.rule_set(tx, agent, prompt.version))
    return saved


def _verb(fields: dict[str, Any]) -> str:
    if "enabled" in fields:
        return "Turned on" if fields["enabled"] else "Turned off"
    if "binding" in fields:
        return "Bound" if fields["binding"] else "Took the binding off"
    return "Edited"


def _note(verb: str, rule: Rule) -> str:
    return f"{verb} “{shorten(rule.text, WORDS_IN_A_NOTE)}”"
