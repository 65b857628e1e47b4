"""Starting a test run, stopping one, and taking in one that ran elsewhere."""

from collections.abc import Sequence
from datetime import timedelta

from pydantic import Field, TypeAdapter, ValidationError

from misstep.accounts.agents import Agent, agent_by_id, lock_agents
from misstep.infra.llm.usage import Usage
from misstep.infra.models import find_model
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.catalog import judge_named, judges_of
from misstep.judging.rules.results import RuleResult
from misstep.judging.rulesets.catalog import book_of, rule_set
from misstep.repair.replay.starting import MOST_CASES
from misstep.repair.suites.attempting import ATTEMPT, EVERY_PROMPT, task_key
from misstep.repair.suites.catalog import Suite, case_rows
from misstep.repair.suites.keeping import end_test_run, keep_attempt, update_test_run
from misstep.repair.suites.outlines import CaseLabel, PinnedJudge, Progress
from misstep.repair.suites.tables import test_attempts, test_runs
from misstep.repair.suites.targets import target_named
from misstep.repair.suites.views import TestRunSummary, get_summary
from misstep.repair.testing.playing import TURN_SECONDS
from misstep.repair.testing.results import SuiteResult
from misstep.repair.testing.running import MOST_REPEATS
from misstep.wire.errors import Conflict, InvalidInput, TooLarge
from misstep.wire.shapes import InvalidFields, Name, Number, Request

MOST_ATTEMPTS = 10 * MOST_CASES  # a test run is read whole
LONGEST_TURN_SECONDS = 1_800
LONGEST_UPLOADED = timedelta(days=30)  # no test takes longer, and a wild figure must not overflow a date


class Naming(Request):
    label: Name | None = Field(None, description="To know it by, such as a branch or a commit.")
    agent_version: Name | None = Field(None, description="Default: what the agent's runs say.")


class Options(Naming):
    target: Name | None = Field(None, description="Its name. Default: the replay webhook, or else the first target.")
    repeats: int = Field(1, ge=1, le=MOST_REPEATS, description="How often each case is played. All have to pass.")
    turn_seconds: float = Field(TURN_SECONDS, gt=0, le=LONGEST_TURN_SECONDS, description="Then the case is an error.")
    judges: list[Name] | None = Field(None, max_length=200, description="Their names. Default: the continuous ones.")
    rule_version: Number | None = Field(None, description="Default: the rules of the prompt that the agent shows.")


def start_test_run(tx: Tx, suite: Suite, options: Options, *, by: str) -> TestRunSummary:
    lock_agents(tx, [suite.agent_id])
    agent, cases = agent_by_id(tx, suite.agent_id), case_rows(tx, suite)
    if not cases:
        raise Conflict(f'Version {suite.version} of the suite "{suite.name}" has no cases. Add some first.')
    target = target_named(tx, agent, options.target) if any(row.content.has_target for row in cases) else None
    attempts = [
        {"case_id": row.id, "place": place, "label": label}
        for place, row in enumerate(cases, 1)
        for label in [_label(row)] * (options.repeats if row.content.has_target else 1)
    ]
    model, asked = find_model(tx), options.rule_version
    test_run_id = _add(
        tx,
        suite,
        len(attempts),
        **options.model_dump(include={"label", "agent_version", "repeats", "turn_seconds"}),
        suite_version=suite.version,
        target=target and target.name,
        target_id=target and target.id,
        judges=pinned_judges(tx, agent, options.judges, cases),
        rule_pins={} if asked is None else {EVERY_PROMPT: rule_set(tx, agent, asked).version},
        model=model and model.name,
        started_by=by,
    )
    tx.execute_many(test_attempts.insert(), [one | {"test_run_id": test_run_id} for one in attempts])
    added = test_attempts.select().with_only_columns(test_attempts.c.id).filter_by(test_run_id=test_run_id)
    ATTEMPT.add(tx, [task_key(test_run_id, attempt_id) for attempt_id in tx.scalars(added)])
    return get_summary(tx, test_run_id)


def cancel_test_run(tx: Tx, test_run: TestRunSummary, agent: Agent) -> TestRunSummary:
    """What has been graded stays. Conversations that are under way run to their end, and are dropped."""
    lock_agents(tx, [agent.id])
    if get_summary(tx, test_run.id).status is Progress.RUNNING:
        ATTEMPT.cancel(tx, f"{test_run.id}:")
        end_test_run(tx, test_run, Progress.CANCELLED)
    return get_summary(tx, test_run.id)


def record_result(tx: Tx, suite: Suite, result: SuiteResult, naming: Naming, *, by: str) -> TestRunSummary:
    """Keep the result of `misstep test` as a test run. Nothing is played or graded again."""
    _require_sound(result)
    lock_agents(tx, [suite.agent_id])
    sizes = [len(case.attempts) for case in result.cases]
    about = {"target": result.target, "model": result.model, "repeats": max(sizes), "started_by": by}
    names = naming.model_dump(include=set(Naming.model_fields))
    test_run = get_summary(tx, _add(tx, suite, sum(sizes), **about, **names, judges=[], rule_pins={}))
    for place, case in enumerate(result.cases, 1):
        for attempt in case.attempts:
            row = {"test_run_id": test_run.id, "place": place, "label": CaseLabel.model_validate(case)}
            keep_attempt(tx, test_run, tx.add(test_attempts, **row), attempt)
    took = timedelta(seconds=min(max(0, result.seconds), LONGEST_UPLOADED.total_seconds()))
    update_test_run(tx, test_run.id, started_at=tx.now - took)
    end_test_run(tx, test_run)
    return get_summary(tx, test_run.id)


def pinned_judges(tx: Tx, agent: Agent, names: Sequence[str] | None, cases: Sequence[Row]) -> list[PinnedJudge]:
    """The judge that enforces the rules on live runs is left out: a test run checks each rule itself."""
    enforcer = book_of(tx, agent).judge_id
    known = [judge for judge in judges_of(tx, [agent.id]) if judge.id != enforcer]
    chosen = {judge.id for judge in known if judge.enabled and judge.continuous}
    if names is not None:
        chosen = {judge_named(tx, agent.id, name).id for name in names}
    of_cases = {row.judge_id for row in cases}
    return [
        PinnedJudge(id=judge.id, name=judge.name, version=judge.version, every_case=judge.id in chosen)
        for judge in known
        if judge.id in chosen or (judge.enabled and judge.id in of_cases)
    ]


def _require_sound(result: SuiteResult) -> None:
    """Reading a report of rules takes its fields on trust, and this one comes from outside."""
    if len({case.key for case in result.cases}) < max(1, len(result.cases)):
        raise InvalidInput('"result" needs at least one case, and each case needs a key of its own.')
    reports = (attempt.rules for case in result.cases for attempt in case.attempts if attempt.rules)
    checker = TypeAdapter(RuleResult)
    for one in (one for report in reports for one in report.results):
        try:
            checker.validate_python(
                vars(one) | {"rule": dict(one.rule), "evidence": one.evidence and vars(one.evidence)}
            )
        except ValidationError as error:
            raise InvalidInput(f'"result" has a rule\'s result that cannot be read: {InvalidFields(error)}.') from None


def _add(tx: Tx, suite: Suite, attempts: int, **values: object) -> int:
    if attempts > MOST_ATTEMPTS:
        raise TooLarge(f"A test run can have {MOST_ATTEMPTS:,} attempts, and this has {attempts:,}. Use fewer repeats.")
    fresh = {"status": Progress.RUNNING, "attempts_done": 0, "counts": {}, "reach": {}, "usage": Usage()}
    place = {"agent_id": suite.agent_id, "suite_id": suite.id}
    return tx.add(test_runs, **place, **fresh, **values, attempts=attempts, started_at=tx.now)


def _label(row: Row) -> CaseLabel:
    return CaseLabel(**dict(row.outline), fingerprint=row.content.fingerprint)
