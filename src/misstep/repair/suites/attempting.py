"""The job that plays one attempt at a case and grades it. One that a restart cuts off is played again."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from misstep.accounts.agents import Agent, get_agent, lock_agents
from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.llm.usage import Usage
from misstep.infra.models import ModelAccess, find_model
from misstep.infra.spend import Meter, metered
from misstep.infra.store.transaction import Tx
from misstep.judging.grading.catalog import judge_at
from misstep.judging.grading.engines import Ask, usage_of
from misstep.judging.grading.managed import ManagedJudge
from misstep.judging.grading.recording import record
from misstep.judging.rules.compiler.toolbox import tools_of
from misstep.judging.rules.splitting import fingerprint
from misstep.judging.rulesets.catalog import RuleSet, ensure_rule_set, rule_set
from misstep.judging.rulesets.editing import recent_tools
from misstep.repair.suites.keeping import end_test_run, keep_attempt, update_test_run
from misstep.repair.suites.outlines import Progress
from misstep.repair.suites.tables import suite_cases, test_attempts, test_runs
from misstep.repair.suites.targets import reach_target
from misstep.repair.suites.views import TestRunSummary, get_summary
from misstep.repair.testing.assessing import Standards, assess
from misstep.repair.testing.cases import Case
from misstep.repair.testing.joining import join_runs
from misstep.repair.testing.playing import TURN_SECONDS, Play, play_case
from misstep.repair.testing.results import AttemptResult, Status
from misstep.repair.testing.running import AT_ONCE
from misstep.runs.model import Run, Tool
from misstep.runs.privacy import current_redactor
from misstep.wire.errors import InvalidInput, NotFound
from misstep.wire.vocabulary import Engine

if TYPE_CHECKING:
    from misstep.repair.testing.targets.target import Target

TESTING = "testing"  # the purpose under which its spend is booked
EVERY_PROMPT = "*"  # in `rule_pins`: one version was asked for, whatever the agent's prompt
MOST_STARTS = 3  # a case that keeps stopping the worker must not keep its test run from ending
ANSWER_TOKENS, PROMPT_TOKENS = 500, 3_000  # of one question to a model; only for the reservation, as real use is booked
OVER_BUDGET = "The monthly spend cap was reached, so some cases went without a model."


@dataclass(frozen=True, kw_only=True)
class _Work:
    test_run: TestRunSummary
    agent: Agent
    attempt_id: int
    case: Case
    target: "Target | None"
    judges: list[ManagedJudge]
    models: dict[str, ModelAccess]  # by name: the test run's, and those that judges name


@dataclass(frozen=True)
class _Graded:
    result: AttemptResult
    rule_version: int | None = None
    over_budget: bool = False


def task_key(test_run_id: int, attempt_id: int) -> str:
    """Tasks are taken in the order of their keys."""
    return f"{test_run_id}:{attempt_id:012}"


def _attempt(installation: Installation, batch: Sequence[Task]) -> None:
    (task,) = batch
    test_run_id, attempt_id = map(int, task.key.split(":"))
    with installation.read() as tx:
        if not _is_running(tx, test_run_id):
            return
        test_run = get_summary(tx, test_run_id)
        agent = get_agent(tx, test_run.agent)
        work = _work(tx, test_run, agent, attempt_id)
    graded = work and _graded(installation, work, task)
    with installation.write() as tx:
        lock_agents(tx, [agent.id])
        if not _is_running(tx, test_run_id):
            return
        waiting = (test_attempts.c.test_run_id == test_run_id) & test_attempts.c.result.is_(None)
        if work and graded and tx.count(test_attempts, waiting, test_attempts.c.id == attempt_id):
            _keep(tx, work, graded)
        if not tx.count(test_attempts, waiting):
            end_test_run(tx, test_run)


def _is_running(tx: Tx, test_run_id: int) -> bool:
    return bool(tx.count(test_runs, test_runs.c.id == test_run_id, test_runs.c.status == Progress.RUNNING))


def _work(tx: Tx, test_run: TestRunSummary, agent: Agent, attempt_id: int) -> _Work | None:
    """None if the attempt is graded already, or went with the run that its case was saved from."""
    waiting = (test_attempts.c.id == attempt_id) & test_attempts.c.result.is_(None)
    if (row := tx.first(suite_cases.select().join(test_attempts).where(waiting))) is None:
        return None
    judges = []
    for pin in (pin for pin in test_run.judges if pin.every_case or pin.id == row.judge_id):
        with suppress(NotFound):
            judges.append(judge_at(tx, pin.id, pin.version))
    names = {name for name in [test_run.model, *(judge.model for judge in judges)] if name}
    target_id = tx.scalar(test_runs.select().with_only_columns(test_runs.c.target_id).filter_by(id=test_run.id))
    return _Work(
        test_run=test_run,
        agent=agent,
        attempt_id=attempt_id,
        case=row.content,
        target=reach_target(tx, agent, target_id),
        judges=judges,
        models={name: model for name in names if (model := find_model(tx, name))},
    )


def _graded(installation: Installation, work: _Work, task: Task) -> _Graded:
    if task.attempts > MOST_STARTS:
        return _error(f"Misstep began this case {MOST_STARTS} times and never finished it. Its log may say why.")
    if work.case.has_target and work.target is None:
        return _error("The target was removed while the test ran.")
    with ExitStack() as stack:
        meters = {
            name: stack.enter_context(
                metered(installation, purpose=TESTING, model=name, estimates=[_estimate(work, model)])
            )
            for name, model in work.models.items()
        }
        granted = {name: model for name, model in work.models.items() if meters[name].granted}
        try:
            result, rules = asyncio.run(_play_and_assess(installation, work, granted))
        except InvalidInput as error:  # such as a provider's key that is not set
            return _error(str(error))
        _book(work, result, meters)
    return _Graded(result, rules.version if rules and result.rules else None, len(granted) < len(meters))


def _error(reason: str) -> _Graded:
    return _Graded(AttemptResult(status=Status.ERROR, reason=reason))


async def _play_and_assess(
    installation: Installation, work: _Work, models: dict[str, ModelAccess]
) -> tuple[AttemptResult, RuleSet | None]:
    async with AsyncExitStack() as stack:
        llms = {name: await stack.enter_async_context(model.open()) for name, model in models.items()}
        llm = llms.get(work.test_run.model or "")
        play = await play_case(work.case, work.target, llm, turn_seconds=work.test_run.turn_seconds or TURN_SECONDS)
        rules = _pinned_rules(installation, work, play) if play.runs and work.case.has_target else None
        standards = Standards(
            judges=work.judges,
            rules=rules.rules if rules else None,
            instructions=rules.instructions if rules else None,
            judge_models={judge.name: llms[judge.model] for judge in work.judges if judge.model in llms},
        )
        return await assess(work.case, play, standards, llm), rules


def _pinned_rules(installation: Installation, work: _Work, play: Play) -> RuleSet | None:
    """The version under test may have other instructions than the live one, and only its runs show them.

    So the first conversation with each prompt pins that prompt's rules, and a later edit changes nothing.
    """
    run = join_runs(play.runs, [])
    with installation.write() as tx:
        lock_agents(tx, [work.agent.id])
        row = tx.first(test_runs.select().filter_by(id=work.test_run.id))
        if row is None:
            return None
        prompt = run.system_prompt and current_redactor(tx).text(run.system_prompt)
        key = EVERY_PROMPT if EVERY_PROMPT in row.rule_pins else fingerprint(prompt or "")
        if key in row.rule_pins:
            return rule_set(tx, work.agent, row.rule_pins[key])
        if found := ensure_rule_set(tx, work.agent, prompt, run.tools or _tools_seen(tx, work.agent, run)):
            update_test_run(tx, row.id, rule_pins=row.rule_pins | {key: found.version})
        return found


def _tools_seen(tx: Tx, agent: Agent, run: Run) -> list[Tool]:
    """One conversation calls only a few of the tools that the rules speak of. Live runs show the others."""
    return list({tool.name: tool for tool in (*tools_of(run), *(recent_tools(tx, agent) or ()))}.values())


def _estimate(work: _Work, model: ModelAccess) -> Usage:
    questions = len(work.judges) + 3 + (work.case.most_turns if work.case.goal else 0)  # outcome, rules, Strictness
    return model.estimate(questions * PROMPT_TOKENS, questions * ANSWER_TOKENS)


def _book(work: _Work, result: AttemptResult, meters: dict[str, Meter]) -> None:
    """A judge that names a model spends on that one. All the rest is the test run's model."""
    rest = vars(result.usage).copy()
    for verdict in result.verdicts:
        if verdict.model != work.test_run.model and verdict.model in meters:
            meters[verdict.model].add(usage := usage_of(verdict))
            rest = {name: total and max(0, total - (vars(usage)[name] or 0)) for name, total in rest.items()}
    if work.test_run.model:
        meters[work.test_run.model].add(Usage(**rest))


def _keep(tx: Tx, work: _Work, graded: _Graded) -> None:
    """The verdicts are stored as well, so that the run's own page shows what the test run saw."""
    result, run = keep_attempt(tx, work.test_run, work.attempt_id, graded.result, rule_version=graded.rule_version)
    if run:
        asks = {judge.name: Ask(run=run, judge=judge) for judge in work.judges}
        given = [one for one in result.verdicts if one.model or one.engine is Engine.CHECK]
        record(tx, [run], [asks[verdict.judge].answered(verdict) for verdict in given])
    if graded.over_budget:
        update_test_run(tx, work.test_run.id, note=OVER_BUDGET)


ATTEMPT = Job(name="attempt_test_case", run=_attempt, concurrency=AT_ONCE)
