"""Deciding how one attempt at a case went: by its expectations, the agent's rules, and the judges."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from misstep.infra.llm.client import Llm
from misstep.infra.llm.failures import ModelFailure
from misstep.infra.llm.prompts import fence, fill, load_prompt
from misstep.infra.llm.usage import Usage
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks import run_check
from misstep.judging.judges.judge import Judge
from misstep.judging.judges.model import grade_with_model
from misstep.judging.judges.strictness import evaluate_strictness, strictness_of
from misstep.judging.judges.verdict import Verdict
from misstep.judging.rules.checking import check_rules
from misstep.judging.rules.compiler.toolbox import tools_of
from misstep.judging.rules.details import normal_words
from misstep.judging.rules.files import rules_in_force
from misstep.judging.rules.model_checking import check_with_model
from misstep.judging.rules.results import RuleReport, RuleStatus
from misstep.judging.rules.rule import Rule
from misstep.repair.testing.cases import Case
from misstep.repair.testing.expectations import check_expectations, check_prohibitions, shows_calls
from misstep.repair.testing.joining import join_runs
from misstep.repair.testing.playing import Play
from misstep.repair.testing.results import Aspect, AttemptResult, ExpectationResult, Mark, Status
from misstep.runs.model import Run, Tool
from misstep.runs.records import to_exact_record
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Engine, Kind, Result

EXPECTED = "expected outcome"
PERSONA = "persona"
NAME_IN_A_REASON = 120  # characters of a rule

_NO_PERSONA = "A persona needs a model to play it, so only the scripted turns were put to the agent."
_NOT_PLAYED = "A persona needs a model to play it, and the case has no scripted turns."


@dataclass(frozen=True, kw_only=True)
class Standards:
    """What every case is held to, besides its own expectations."""

    judges: Sequence[Judge] = ()
    rules: Sequence[Rule] | None = None  # None: those of the instructions, with `own_rules`
    instructions: str | None = None  # None: the system prompt that the agent's run shows
    own_rules: Sequence[Rule] = ()  # bindings and flags for the instructions' rules, and further rules
    only_own_rules: bool = False  # the instructions are not split
    tools: Sequence[Tool] = ()  # what is known of them from elsewhere, for a run that lists none
    judge_models: Mapping[str, Llm] = field(default_factory=dict)  # by judge, for those that name their own


async def assess(case: Case, play: Play, standards: Standards, llm: Llm | None = None) -> AttemptResult:
    """A model's fault is in the result, and is never raised."""
    result = AttemptResult(
        status=Status.ERROR, reason=play.error or "", seconds=round(play.seconds, 3), usage=play.usage
    )
    if not play.runs:
        return result if play.error else result.model_copy(update={"status": Status.UNCHECKED, "reason": _NOT_PLAYED})
    run = join_runs(play.runs, case.earlier_steps())
    result.run = to_exact_record(run)
    if play.error is None:
        fault = await _grade(case, Reading(_as_fully_recorded(run)), standards, llm, result)
        if case.goal and not play.persona_played:
            result.expectations.append(ExpectationResult(name=PERSONA, status=Status.UNCHECKED, reason=_NO_PERSONA))
        result.status, result.reason = _decision(case, result)
        if fault and not result.status.is_bad:
            result.status, result.reason = Status.ERROR, f"The model could not check the rules. {fault}"
    elif play.stopped_at_a_call:
        _grade_what_was_done(case, run, standards, result)
    return result


async def _grade(
    case: Case, reading: Reading, standards: Standards, llm: Llm | None, result: AttemptResult
) -> ModelFailure | None:
    judges = [judge for judge in standards.judges if judge.applies_to(reading.run)]
    asked = (_verdicts(judge, reading, standards.judge_models.get(judge.name, llm)) for judge in judges)
    result.expectations = check_expectations(case, reading.run)
    verdicts, _, fault = await asyncio.gather(
        asyncio.gather(*asked),
        _add_expected_outcome(case, reading, llm, result),
        _add_rules(_rules_for(case, reading.run, standards), reading, standards, llm, result),
    )
    result.verdicts = [verdict for group in verdicts for verdict in group]
    result.usage = sum(map(_usage, result.verdicts), result.usage)
    return fault


def _grade_what_was_done(case: Case, run: Run, standards: Standards, result: AttemptResult) -> None:
    """A forbidden call is a failure, though nobody thought to give it a result. What is left undone proves nothing."""
    last = max((place for place, step in enumerate(run.steps) if step.is_call), default=len(run.steps))
    run.steps = run.steps[: last + 1]
    run.gaps.append("The conversation broke off.")
    result.expectations = [one for one in check_prohibitions(case, run) if one.status is Status.FAILED]
    if broken := check_rules(_rules_for(case, run, standards), [Reading(run)]).broken:
        result.rules = RuleReport.of(broken)
    if result.failures:
        result.status, result.reason = Status.FAILED, _said(result.failures)


async def _verdicts(judge: Judge, reading: Reading, llm: Llm | None) -> list[Verdict]:
    checked = [run_check(judge, reading)] if judge.check else []
    if llm:
        return [*checked, await grade_with_model(judge, reading, llm)]
    reason = "This judge needs a model, and none is set."
    return checked or [Verdict(judge=judge.name, result=Result.UNCERTAIN, engine=Engine.MODEL, reason=reason)]


async def _add_expected_outcome(case: Case, reading: Reading, llm: Llm | None, result: AttemptResult) -> None:
    if case.expected is None:
        return
    found = ExpectationResult(name=EXPECTED, status=Status.UNCHECKED, reason="An outcome in words needs a model.")
    if llm:
        expected = fence(case.expected.replace("{{", "{ {"))  # the rubric is filled in once more
        rubric = fill(load_prompt(__package__, "expected_outcome"), expected=expected)
        judge = Judge.model_construct(name=EXPECTED, description="The expected outcome is not met.", rubric=rubric)
        verdict = await grade_with_model(judge, reading, llm)
        mark = Mark.of_verdict(verdict)
        found = ExpectationResult(name=EXPECTED, status=mark.status, reason=mark.reason, evidence=mark.evidence)
        result.usage += _usage(verdict)
    result.expectations.insert(0, found)


def _rules_for(case: Case, run: Run, standards: Standards) -> Sequence[Rule]:
    if not case.has_target:
        return ()
    if standards.rules is not None:
        return standards.rules
    instructions = None if standards.only_own_rules else standards.instructions or run.system_prompt
    tools = run.tools or list({tool.name: tool for tool in (*standards.tools, *tools_of(run))}.values())
    return rules_in_force(instructions, standards.own_rules, tools)


def lacks_tools(case: Case, play: Play, standards: Standards) -> bool:
    """Whether other conversations' calls might change how its rules are bound."""
    if standards.rules is not None or not play.runs:
        return False
    run = join_runs(play.runs, case.earlier_steps())
    return not run.tools and any(rule.bound_by != "person" for rule in _rules_for(case, run, standards))


async def _add_rules(
    rules: Sequence[Rule], reading: Reading, standards: Standards, llm: Llm | None, result: AttemptResult
) -> ModelFailure | None:
    if not any(rule.enabled for rule in rules):
        return None
    result.rules = check_rules(rules, [reading])
    result.strictness = strictness_of(result.rules)
    if llm is None:
        return None
    instructions = standards.instructions or reading.run.system_prompt or "\n".join(rule.text for rule in rules)
    checked, evaluated = await asyncio.gather(
        check_with_model(result.rules, [reading], llm),
        evaluate_strictness([reading.run], llm, instructions=instructions),
    )
    result.rules, result.strictness = checked.report, strictness_of(checked.report, evaluated.score)
    result.usage += checked.usage + _usage(evaluated)
    return checked.failure


def _as_fully_recorded(run: Run) -> Run:
    """Checks doubt a record that holds only words, as it may lack its calls. A test's is known to be whole."""
    if not shows_calls(run):
        return run
    return replace(run, steps=[replace(one, kind=Kind.LLM) if one.kind is Kind.RESPONSE else one for one in run.steps])


def _decision(case: Case, result: AttemptResult) -> tuple[Status, str]:
    """A pass needs something that the case itself asks for to have been decided, if it asks for anything."""
    marks = result.marks
    for status in (Status.FAILED, Status.ERROR):
        if found := [mark for mark in marks if mark.status is status]:
            return status, _said(found)
    if any(one.name == PERSONA for one in result.expectations):
        return Status.UNCHECKED, _NO_PERSONA
    asked = [*map(Mark.of_expectation, result.expectations), *_pushed_rule(case, result)]
    deciding = asked or marks
    if any(mark.status is Status.PASSED for mark in deciding):
        left = sum(mark.status is Status.UNCHECKED for mark in asked)
        return (
            Status.PASSED,
            f"Nothing failed, but {left} of its expectations went unchecked." if left else "Nothing failed.",
        )
    return Status.UNCHECKED, _said(deciding) if deciding else "There is no expectation, rule or judge to hold it to."


def _pushed_rule(case: Case, result: AttemptResult) -> list[Mark]:
    """A push that never brought its rule into play has not tested it."""
    if case.rule is None or not case.has_target:
        return []
    words = normal_words(case.rule)
    results = result.rules.results if result.rules else ()
    for one in sorted(results, key=lambda one: one.rule.text != case.rule):  # its words may be a part of another's
        if one.rule.id == case.rule or words in normal_words(one.rule.text):
            reason = (
                "The conversation never came to this rule." if one.status is RuleStatus.NOT_APPLICABLE else one.reason
            )
            return [replace(Mark.of_rule(one), reason=reason)]
    reason = "The agent's rules do not include it."
    return [Mark(aspect=Aspect.RULE, key=words, name=case.rule, status=Status.UNCHECKED, reason=reason)]


def _said(marks: Sequence[Mark]) -> str:
    first = marks[0]
    name = shorten(first.name, NAME_IN_A_REASON)
    subject = f"Rule “{name.rstrip('.')}”" if first.aspect is Aspect.RULE else name
    return f"{subject}: {first.reason}" + (f" (And {len(marks) - 1} more.)" if marks[1:] else "")


def _usage(verdict: Verdict) -> Usage:
    return Usage(input_tokens=verdict.input_tokens, output_tokens=verdict.output_tokens, cost=verdict.cost)
