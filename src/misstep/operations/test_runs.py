"""Running a suite against an agent, what came of it, and where agents under test are."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.store.transaction import Tx
from misstep.judging.rulesets.catalog import current_rule_set, rule_set
from misstep.operations.operation import Call, Effect, operation
from misstep.operations.suites import reach_suite
from misstep.repair.suites import catalog, comparisons, coverage, keeping, starting, targets, views
from misstep.repair.suites.comparisons import TestRunComparison
from misstep.repair.suites.views import CaseReport, TestRun, TestRunSummary
from misstep.repair.testing.results import SuiteResult
from misstep.wire.errors import Conflict, InvalidInput
from misstep.wire.shapes import Done, Name, Number, OneAgent, Page, PageRequest, Request


class StartTestRun(starting.Options):
    suite_id: Number
    suite_version: Number | None = Field(None, description="Default: the latest.")


class RecordTestRun(starting.Naming, OneAgent):
    suite: Name | None = Field(None, description="Its name. It is made if there is none. Default: the result's.")
    result: SuiteResult = Field(description="As `misstep test` writes it.")


class ListTestRuns(PageRequest):
    agent: Name | None = None
    suite_id: Number | None = None


class OneTestRun(Request):
    id: Number


class OneTestedCase(OneTestRun):
    number: Number = Field(description="The case's `number` in the test run.")


class CompareTestRuns(OneTestRun):
    baseline: Number | None = Field(None, description="The earlier test run. Default: the suite's one before.")


class GetCoverage(OneAgent):
    suite_id: Number | None = Field(None, description="Default: all the agent's suites.")
    rule_version: Number | None = Field(None, description="Default: the current rules.")


class SaveTarget(targets.TargetChanges, OneAgent):
    pass


class OneTarget(OneAgent):
    id: Number


@operation("POST /eval/test-runs", Effect.WRITE, Role.EDITOR)
def start_test_run(call: Call, request: StartTestRun) -> TestRunSummary:
    """Put a suite's cases to the agent in the background. Read the test run until it is no longer running."""
    with call.write() as tx:
        suite = reach_suite(call, tx, request.suite_id, request.suite_version)
        return starting.start_test_run(tx, suite, request, by=call.caller.name)


@operation("POST /eval/test-runs/results", Effect.WRITE, Role.EDITOR)
def record_test_run(call: Call, request: RecordTestRun) -> TestRunSummary:
    """Keep the result of `misstep test` as a test run, with its conversations as test traffic."""
    name = request.suite or request.result.suite.strip()[:200]
    if not name:
        raise InvalidInput('"suite": the result names none, so give the name of one.')
    with call.write() as tx:
        suite = catalog.ensure_suite(tx, call.agent(tx, request.agent, create=True), name, by=call.caller.name)
        return starting.record_result(tx, suite, request.result, request, by=call.caller.name)


@operation("GET /eval/test-runs", Effect.READ, Role.VIEWER)
def list_test_runs(call: Call, request: ListTestRuns) -> Page[TestRunSummary]:
    """List test runs, newest first."""
    with call.read() as tx:
        return views.page_of_test_runs(tx, call.agent_ids(tx, request.agent), request.suite_id, request)


@operation("GET /eval/test-runs/{id}", Effect.READ, Role.VIEWER)
def get_test_run(call: Call, request: OneTestRun) -> TestRun:
    """Read a test run's progress and each case's result, worst first, with what failed and its quote."""
    with call.read() as tx:
        return views.get_test_run(tx, reach_test_run(call, tx, request.id).id)


@operation("GET /eval/test-runs/{id}/cases/{number}", Effect.READ, Role.VIEWER)
def get_tested_case(call: Call, request: OneTestedCase) -> CaseReport:
    """Read each attempt at one case: every expectation, verdict and rule, and the trace events of each turn."""
    with call.read() as tx:
        return views.case_report(tx, reach_test_run(call, tx, request.id), request.number)


@operation("GET /eval/test-runs/{id}/comparison", Effect.READ, Role.VIEWER)
def compare_test_runs(call: Call, request: CompareTestRuns) -> TestRunComparison:
    """Learn which cases regressed since an earlier test run, and which rule, judge or expectation broke in each."""
    with call.read() as tx:
        after = reach_test_run(call, tx, request.id)
        named = None if request.baseline is None else reach_test_run(call, tx, request.baseline)
        if before := named or views.previous_test_run(tx, after):
            return comparisons.compare(tx, before, after)
    raise Conflict(f'Test run {after.id} is the first of the suite "{after.suite}". Run it again, or name a baseline.')


@operation("POST /eval/test-runs/{id}/cancel", Effect.WRITE, Role.EDITOR)
def cancel_test_run(call: Call, request: OneTestRun) -> TestRunSummary:
    """Stop a test run. The cases that it has graded stay."""
    with call.write() as tx:
        test_run = reach_test_run(call, tx, request.id)
        return starting.cancel_test_run(tx, test_run, call.agent(tx, test_run.agent))


@operation("DELETE /eval/test-runs/{id}", Effect.DESTRUCTIVE, Role.EDITOR)
def delete_test_run(call: Call, request: OneTestRun) -> Done:
    """Delete a test run with its conversations."""
    with call.write() as tx:
        test_run = reach_test_run(call, tx, request.id)
        keeping.delete_test_runs(tx, call.agent(tx, test_run.agent).id, id=test_run.id)
    return Done()


@operation("GET /eval/rule-coverage", Effect.READ, Role.VIEWER)
def get_rule_coverage(call: Call, request: GetCoverage) -> coverage.Coverage:
    """Learn which of an agent's rules no test has reached, by the latest test run of each suite."""
    with call.read() as tx:
        agent, version = call.agent(tx, request.agent), request.rule_version
        rules = current_rule_set(tx, agent) if version is None else rule_set(tx, agent, version)
        return coverage.coverage_of(tx, agent, rules, request.suite_id)


@operation("GET /eval/test-targets", Effect.READ, Role.VIEWER)
def list_test_targets(call: Call, request: OneAgent) -> Page[targets.SavedTarget]:
    """List what an agent's suites can be run against."""
    with call.read() as tx:
        return Page(items=targets.targets_of(tx, call.agent(tx, request.agent)))


@operation("PUT /eval/test-targets", Effect.WRITE, Role.EDITOR)
def save_test_target(call: Call, request: SaveTarget) -> targets.SavedTarget:
    """Add a target, or change the one of that name: an OpenAI-compatible endpoint, or a receiver of replays."""
    with call.write() as tx:
        return targets.save_target(tx, call.agent(tx, request.agent, create=True), request)


@operation("DELETE /eval/test-targets/{id}", Effect.DESTRUCTIVE, Role.EDITOR)
def delete_test_target(call: Call, request: OneTarget) -> Done:
    """Delete a target and its secret. Its test runs stay."""
    with call.write() as tx:
        targets.delete_target(tx, call.agent(tx, request.agent), request.id)
    return Done()


def reach_test_run(call: Call, tx: Tx, test_run_id: int) -> TestRunSummary:
    test_run = views.get_summary(tx, test_run_id)
    call.reach(test_run.agent)
    return test_run
