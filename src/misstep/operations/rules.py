"""An agent's rules: reading, editing and enforcing them, and checking a conversation against them."""

from contextlib import suppress
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from misstep.accounts.agents import Agent
from misstep.accounts.callers import Role
from misstep.judging.rules.files import rules_as_toml
from misstep.judging.rules.language import describe_binding
from misstep.judging.rules.rule import Rule
from misstep.judging.rules.splitting import LONGEST_INSTRUCTIONS, with_compiled_binding
from misstep.judging.rulesets import catalog, checks, editing, enforcing, history, trials
from misstep.judging.rulesets.noticing import notice_prompts
from misstep.judging.rulesets.prompts import tools_of
from misstep.judging.rulesets.tables import Follow
from misstep.judging.rulesets.views import RulesView, rules_view
from misstep.monitor.search.filters import Value
from misstep.operations.operation import Call, Download, Effect, operation
from misstep.operations.sessions import reach_session
from misstep.runs.loading import RunRef
from misstep.wire.errors import InvalidInput, Unavailable
from misstep.wire.shapes import Name, Number, OneAgent, Page, PageRequest, Request, Shape


class OneRuleSet(OneAgent):
    version: Number | None = Field(None, description="Of the rules. Default: the current one.")


class GiveInstructions(OneAgent):
    instructions: Annotated[str, BeforeValidator(lambda text: editing.tidy(text) or "")] = Field(
        min_length=1, max_length=LONGEST_INSTRUCTIONS
    )


class NewRule(editing.RuleChanges, OneRuleSet):
    pass


class OneRule(OneRuleSet):
    id: Name = Field(description="The rule's id.")


class EditRule(editing.RuleChanges, OneRule):
    pass


class SavedRule(Shape):
    version: int = Field(description="Of the rules that now hold it.")
    rule: Rule
    reading: str | None = Field(description="What its binding checks, in plain words.")
    enforced: bool = Field(description="The judge of live runs holds this version.")


class ListVersions(OneAgent, PageRequest):
    pass


class CompareVersions(OneAgent):
    after: Number = Field(description="A version.")
    before: Number | None = Field(None, description="Another. Default: the one that `after` was made from.")


class ReadBinding(Request):
    binding: editing.Binding


class BindingReading(Shape):
    reading: str | None


class SurveyRules(OneRuleSet):
    runs: int = Field(trials.TRIAL_RUNS, ge=1, le=500, description="How many of the latest runs to check.")


class TryBinding(SurveyRules):
    binding: editing.Binding = None
    text: editing.Words = Field(None, description="With no binding: a rule in plain words, to be compiled.")


class Enforce(OneRuleSet):
    follow: Follow | None = Field(
        None, description="Which later versions the judge takes up unasked. At first, people's edits."
    )


class OneConversation(Request):
    run_id: Name | None = Field(None, description="One run, with its earlier turns as context.")
    session_id: Value | None = Field(None, description="Or a whole session.")
    agent: Name | None = Field(None, description="Needed where two agents have a session with this id.")
    version: Number | None = Field(None, description="Of the rules. Default: those that fit its system prompt.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.run_id is None) == (self.session_id is None):
            raise ValueError('give either "run_id" or "session_id"')
        return self


class CheckConversation(OneConversation):
    with_model: bool = Field(False, description="A model checks what code cannot, and scores Strictness. It costs.")


@operation("GET /eval/rules", Effect.READ, Role.VIEWER)
def get_rules(call: Call, request: OneRuleSet) -> RulesView:
    """Read an agent's instructions as rules, each with the binding by which code checks it, and what is enforced."""
    return _view(call, _up_to_date(call, request.agent), request.version)


@operation("POST /eval/rules", Effect.WRITE, Role.EDITOR)
def add_rule(call: Call, request: NewRule) -> SavedRule:
    """Add a rule that the instructions lack. Plain words are bound by themselves. Later versions keep it."""
    agent = _up_to_date(call, request.agent)
    with call.write() as tx:
        saved = editing.add_rule(tx, agent, request.version, request, author=call.caller.name)
    return _saved(call, agent, saved, saved.rules[-1].id)


@operation("PATCH /eval/rules/{id}", Effect.WRITE, Role.EDITOR)
def edit_rule(call: Call, request: EditRule) -> SavedRule:
    """Bind a rule so that code checks it, reword it, or turn it off. This makes a version; later ones keep the edit."""
    with call.write() as tx:
        agent = call.agent(tx, request.agent)
        saved = editing.edit_rule(tx, agent, request.version, request.id, request, author=call.caller.name)
    return _saved(call, agent, saved, request.id)


@operation("DELETE /eval/rules/{id}", Effect.WRITE, Role.EDITOR)
def remove_rule(call: Call, request: OneRule) -> RulesView:
    """Remove a rule that was added by hand. Earlier versions keep it."""
    with call.write() as tx:
        agent = call.agent(tx, request.agent)
        saved = editing.remove_rule(tx, agent, request.version, request.id, author=call.caller.name)
    return _view(call, agent, saved.version)


@operation("POST /eval/bindings/reading", Effect.READ, Role.VIEWER)
def read_binding(call: Call, request: ReadBinding) -> BindingReading:
    """Say in plain words what a binding checks, or what is wrong with it."""
    return BindingReading(reading=request.binding and describe_binding(request.binding))


@operation("POST /eval/bindings/trial", Effect.READ, Role.VIEWER)
def try_binding(call: Call, request: TryBinding) -> trials.Trial:
    """Check the latest runs against a binding, and save nothing. Shows which it would call broken, with quotes."""
    agent = _up_to_date(call, request.agent)
    with call.read() as tx:
        rules = catalog.need_rule_set(tx, agent, request.version)
        runs = trials.runs_under(tx, agent, rules, trials.latest_runs(tx, agent, request.runs))
    binding = request.binding
    if request.text and not binding:
        binding = with_compiled_binding(Rule.model_validate({"text": request.text}), tools_of(runs)).binding
    if not binding:
        raise InvalidInput('Code cannot tell what to check. Write a binding, such as `never say "guarantee"`.')
    return trials.try_binding(binding, runs)


@operation("GET /eval/rule-sets", Effect.READ, Role.VIEWER)
def list_rule_sets(call: Call, request: ListVersions) -> Page[history.RuleSetVersion]:
    """List the versions of an agent's rules, newest first."""
    agent = _up_to_date(call, request.agent)
    with call.read() as tx:
        return history.list_versions(tx, agent, request)


@operation("GET /eval/rule-sets/diff", Effect.READ, Role.VIEWER)
def compare_rule_sets(call: Call, request: CompareVersions) -> history.RuleSetDiff:
    """List the rules that were added, removed or edited between two versions."""
    with call.read() as tx:
        return history.diff(tx, call.agent(tx, request.agent), request.before, request.after)


@operation("GET /eval/rule-sets/survey", Effect.READ, Role.VIEWER)
def survey_rules(call: Call, request: SurveyRules) -> trials.Survey:
    """Count how often the latest runs followed and broke each rule that code can check."""
    agent = _up_to_date(call, request.agent)
    with call.read() as tx:
        rules, runs = catalog.need_rule_set(tx, agent, request.version), trials.latest_runs(tx, agent, request.runs)
        own = trials.runs_under(tx, agent, rules, runs)
    return trials.survey(rules.rules, runs, own)


@operation("GET /eval/rule-sets/export", Effect.READ, Role.VIEWER)
def export_rules(call: Call, request: OneRuleSet) -> Download:
    """Download the rules with their bindings, as the file that `misstep test` and `misstep grade --rules` read."""
    agent = _up_to_date(call, request.agent)
    with call.read() as tx:
        rules = catalog.need_rule_set(tx, agent, request.version).rules
    content = rules_as_toml(rules).encode()
    return Download(filename="rules.toml", media_type="application/toml", chunks=iter([content]))


@operation("PUT /eval/rule-sets/instructions", Effect.WRITE, Role.EDITOR)
def give_instructions(call: Call, request: GiveInstructions) -> RulesView:
    """Split these instructions into the agent's rules. They stand for every run, whatever its system prompt says."""
    with call.write() as tx:
        agent = call.agent(tx, request.agent, create=True)
        editing.give_instructions(tx, agent, request.instructions, author=call.caller.name)
    return _view(call, agent, None)


@operation("DELETE /eval/rule-sets/instructions", Effect.WRITE, Role.EDITOR)
def follow_run_prompts(call: Call, request: OneAgent) -> RulesView:
    """Take the agent's rules from its runs' system prompt again."""
    with call.write() as tx:
        editing.follow_runs(tx, call.agent(tx, request.agent))
    return _view(call, _up_to_date(call, request.agent), None)


@operation("PUT /eval/rule-sets/judge", Effect.WRITE, Role.EDITOR)
def enforce_rules(call: Call, request: Enforce) -> enforcing.Enforcement:
    """Turn the rules into a continuous judge: a live run that breaks one fails. Backfill the judge for past runs."""
    agent = _up_to_date(call, request.agent)
    with call.write() as tx:
        return enforcing.enforce(tx, agent, request.version, request.follow, author=call.caller.name)


@operation("DELETE /eval/rule-sets/judge", Effect.WRITE, Role.EDITOR)
def stop_enforcing_rules(call: Call, request: OneAgent) -> RulesView:
    """Turn the rules' judge off. Its verdicts and behaviors stay."""
    with call.write() as tx:
        agent = call.agent(tx, request.agent)
        enforcing.stop_enforcing(tx, agent, author=call.caller.name)
    return _view(call, agent, None)


@operation("GET /eval/rule-checks", Effect.READ, Role.VIEWER)
def get_rule_check(call: Call, request: OneConversation) -> checks.RuleCheck:
    """Read how a run or a session kept each rule, with quotes: its saved check, or else what code finds now."""
    return checks.read_check(call.installation, _conversation(call, request), request.version)


@operation("POST /eval/rule-checks", Effect.WRITE, Role.EDITOR)
def check_conversation(call: Call, request: CheckConversation) -> checks.RuleCheck:
    """Check a run or a session rule by rule, and save the result with the version of the rules."""
    refs = _conversation(call, request)
    return checks.check_and_save(
        call.installation, refs, request.version, with_model=request.with_model, by=call.caller.name
    )


def _up_to_date(call: Call, name: str) -> Agent:
    with call.read() as tx:
        agent = call.agent(tx, name)
    with suppress(Unavailable):  # on a full disk, the rules as last seen can still be read
        notice_prompts(call.installation, agent)
    return agent


def _view(call: Call, agent: Agent, version: int | None) -> RulesView:
    with call.read() as tx:
        return rules_view(tx, agent, version)


def _saved(call: Call, agent: Agent, saved: catalog.RuleSet, rule_id: str) -> SavedRule:
    view = _view(call, agent, saved.version)
    judge = view.enforcement
    enforced = bool(judge and judge.active and judge.version == saved.version)
    return SavedRule(
        version=saved.version, rule=saved.rule(rule_id), reading=view.readings.get(rule_id), enforced=enforced
    )


def _conversation(call: Call, request: OneConversation) -> list[RunRef]:
    with call.read() as tx:
        if request.run_id:
            return [call.run(tx, request.run_id)]
        return reach_session(call, tx, request.session_id or "", request.agent)
