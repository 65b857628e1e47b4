"""Storing a graded attempt with its conversation, and ending a test run. The agent's lock is held throughout."""

from dataclasses import replace

import sqlalchemy as sa

from misstep.accounts.agents import lock_agents
from misstep.infra.models import PRICES
from misstep.infra.store.transaction import Tx
from misstep.repair.suites.outlines import Progress, Reach
from misstep.repair.suites.redacting import redacted_result
from misstep.repair.suites.tables import suite_cases, test_attempts, test_runs
from misstep.repair.suites.views import TestRunSummary, get_summary, suite_result
from misstep.repair.testing.results import Aspect, AttemptResult, Status, SuiteResult
from misstep.runs.deleting import RunsGoing, delete_runs
from misstep.runs.loading import RunRef, get_ref, refs_by_number
from misstep.runs.model import Run
from misstep.runs.packing import hashed_id, pack
from misstep.runs.privacy import current_redactor
from misstep.runs.readers import read_run
from misstep.runs.storage import store_runs
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Traffic

TEST_RUN_ATTRIBUTE = "test_run"
LONGEST_VERSION = 200


def keep_attempt(
    tx: Tx, test_run: TestRunSummary, attempt_id: int, result: AttemptResult, *, rule_version: int | None = None
) -> tuple[AttemptResult, RunRef | None]:
    """Gives the result as it is stored, and its conversation if there was one."""
    redactor, sent = current_redactor(tx), _conversation(test_run, attempt_id, result)
    run = redactor.run(sent)
    ref = _store(tx, test_run.agent, run) if run.steps else None
    result = redacted_result(result, sent, run, redactor)
    values = {"result": result.model_dump(mode="json"), "run_number": ref and ref.number, "rule_version": rule_version}
    tx.execute(test_attempts.update().filter_by(id=attempt_id).values(**values))
    now = get_summary(tx, test_run.id)
    version = now.agent_version or (run.agent_version and shorten(run.agent_version, LONGEST_VERSION))
    usage = now.usage + result.usage
    update_test_run(tx, now.id, attempts_done=now.attempts_done + 1, usage=usage, agent_version=version)
    return result, ref


def end_test_run(tx: Tx, test_run: TestRunSummary, status: Progress | None = None) -> None:
    """By default it takes the status of its result. Its counts and its rules' reach outlive its runs."""
    whole = suite_result(tx, test_run)
    status = status or Progress(whole.status)
    if status is Progress.PASSED and whole.required_unchecked:
        status = Progress.UNCHECKED  # as `misstep test` does not pass either
    update_test_run(tx, test_run.id, status=status, counts=whole.counts, reach=_reach(whole), finished_at=tx.now)


def update_test_run(tx: Tx, test_run_id: int, **values: object) -> None:
    tx.execute(test_runs.update().where(test_runs.c.id == test_run_id).values(**values))


def delete_test_runs(tx: Tx, agent_id: int, **which: int) -> None:
    """Those with these columns. Their conversations go too, but for any that has become a case itself."""
    lock_agents(tx, [agent_id])
    chosen = sa.select(test_runs.c.id).filter_by(**which)
    is_case = sa.exists().where(suite_cases.c.run_number == test_attempts.c.run_number)
    _delete_conversations(tx, test_attempts.c.test_run_id.in_(chosen) & ~is_case)
    tx.execute(test_runs.delete().filter_by(**which))


def delete_attempts_at(tx: Tx, event: RunsGoing) -> None:
    """A test of a case from a run repeats that run's words, so it is deleted with it."""
    cases = sa.select(suite_cases.c.id).where(suite_cases.c.run_number.in_(event.numbers))
    _delete_conversations(tx, test_attempts.c.case_id.in_(cases))


def _delete_conversations(tx: Tx, attempts: sa.ColumnElement[bool]) -> None:
    played = sa.select(test_attempts.c.run_number).where(attempts, test_attempts.c.run_number.is_not(None))
    if refs := refs_by_number(tx, tx.scalars(played)):
        delete_runs(tx, refs)


def _conversation(test_run: TestRunSummary, attempt_id: int, result: AttemptResult) -> Run:
    """Whatever an uploaded run says of itself, it is test traffic, and takes no other run's id or session."""
    run = read_run(result.run.model_dump(mode="json")) if result.run else Run()
    return replace(
        run,
        id=f"test-{test_run.id}-{attempt_id}",
        global_id=None,
        session_id=None,
        traffic=Traffic.TEST,
        agent_version=run.agent_version or test_run.agent_version,
        attributes=run.attributes | {TEST_RUN_ATTRIBUTE: test_run.id},
    )


def _store(tx: Tx, agent: str, run: Run) -> RunRef:
    packed = pack(run, agent=agent, hashed=hashed_id(agent, run), overrides=PRICES.get(tx).overrides)
    return get_ref(tx, store_runs(tx, [packed]).ids[0])


def _reach(whole: SuiteResult) -> dict[str, Reach]:
    reach: dict[str, Reach] = {}
    for mark in (mark for case in whole.cases for mark in case.marks.values() if mark.aspect is Aspect.RULE):
        found = reach.setdefault(mark.key, Reach())
        found.followed += mark.status is Status.PASSED
        found.broken += mark.status is Status.FAILED
        found.undecided += mark.status is Status.UNCHECKED
    return reach
