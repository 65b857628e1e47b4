"""Suites and their cases."""

from typing import Literal

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.models import find_model
from misstep.infra.store.transaction import Tx
from misstep.operations.operation import Call, Download, Effect, operation
from misstep.repair.replay.cases import Unplayable
from misstep.repair.replay.plays import Change
from misstep.repair.replay.starting import MOST_CASES
from misstep.repair.suites import catalog, changes, exporting, from_rules, keeping, views
from misstep.repair.suites.catalog import Suite, SuiteCase
from misstep.repair.suites.changes import SuiteReplay
from misstep.repair.suites.choosing import cases_as_graded
from misstep.repair.suites.targets import LONGEST_PROMPT
from misstep.repair.testing.case_files import LARGEST_FILE, read_cases
from misstep.repair.testing.cases import Case
from misstep.runs.privacy import current_redactor
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import Done, Name, Number, Page, PageRequest, Request

LONGEST_DESCRIPTION = 2_000


class ListSuites(PageRequest):
    agent: Name | None = None


class OneSuite(Request):
    id: Number


class SuiteAt(OneSuite):
    version: Number | None = Field(None, description="Default: the latest.")


class OfSuite(OneSuite, PageRequest):
    pass


class OneCase(OneSuite):
    case_id: Number


class NewCases(Request):
    run_ids: list[Name] = Field([], max_length=MOST_CASES, description="Runs that become cases.")
    cases: list[Case] = Field([], max_length=MOST_CASES, description="Cases that are written out.")


class CreateSuite(NewCases):
    agent: Name
    name: Name
    description: str | None = Field(None, max_length=LONGEST_DESCRIPTION)


class UpdateSuite(OneSuite):
    name: Name | None = None
    description: str | None = Field(None, max_length=LONGEST_DESCRIPTION)


class AddCases(NewCases, OneSuite):
    pass


class EditCase(OneCase):
    case: Case


class ImportCases(OneSuite):
    content: str = Field(
        max_length=LARGEST_FILE,
        description="CSV or JSON Lines. A case has `name`, `turns` or a persona's `goal`, and any of `expected`, "
        "`says`, `never_says`, `calls`, `never_calls` and `tool_results` (`tool`, `output`).",
    )
    filename: Name = "The file"


class GenerateCases(OneSuite):
    rules: Literal["unreached", "all"] = Field("unreached", description="`unreached`: by any of the agent's suites.")
    rule_ids: list[Name] = Field([], max_length=MOST_CASES, description="Only these.")
    with_model: bool = Field(True, description="If one is set. Otherwise each case is a scripted push.")


class TryChange(SuiteAt):
    branch: Name | None = Field(None, description="Compare this memory branch with main.")
    system_prompt: str | None = Field(
        None, min_length=1, max_length=LONGEST_PROMPT, description="Compare this prompt with the agent's own."
    )


class ListedSuite(Suite):
    last_test_run: views.TestRunSummary | None


class SuiteDetail(ListedSuite):
    cases: list[SuiteCase]
    skipped: list[Unplayable] = Field([], description="Runs of this request that could not become cases.")
    notices: list[str] = Field([], description="What else this request left out.")


@operation("GET /eval/suites", Effect.READ, Role.VIEWER)
def list_suites(call: Call, request: ListSuites) -> Page[ListedSuite]:
    """List suites of test cases, newest first, each with its last test run."""
    with call.read() as tx:
        page = catalog.page_of_suites(tx, call.agent_ids(tx, request.agent), request)
        latest = views.latest_test_runs(tx, [suite.id for suite in page.items])
    items = [ListedSuite(**dict(suite), last_test_run=latest.get(suite.id)) for suite in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


@operation("POST /eval/suites", Effect.WRITE, Role.EDITOR)
def create_suite(call: Call, request: CreateSuite) -> SuiteDetail:
    """Create a suite: empty, from runs, or with written cases."""
    with call.write() as tx:
        agent, description = call.agent(tx, request.agent, create=True), request.description or None
        suite = catalog.create_suite(tx, agent, request.name, by=call.caller.name, description=description)
        return _with_cases(call, tx, suite, request)


@operation("GET /eval/suites/{id}", Effect.READ, Role.VIEWER)
def get_suite(call: Call, request: SuiteAt) -> SuiteDetail:
    """Read a suite and its cases, as they are or as they were at an earlier version."""
    with call.read() as tx:
        return _detail(tx, reach_suite(call, tx, request.id, request.version))


@operation("PATCH /eval/suites/{id}", Effect.WRITE, Role.EDITOR)
def update_suite(call: Call, request: UpdateSuite) -> SuiteDetail:
    """Rename a suite or change its description. What is left out stays as it is."""
    with call.write() as tx:
        suite = reach_suite(call, tx, request.id)
        name = request.name or suite.name
        description = request.description or None if "description" in request.model_fields_set else suite.description
        return _detail(tx, catalog.describe_suite(tx, suite, name=name, description=description, by=call.caller.name))


@operation("DELETE /eval/suites/{id}", Effect.DESTRUCTIVE, Role.EDITOR)
def delete_suite(call: Call, request: OneSuite) -> Done:
    """Delete a suite with all its versions and test runs. The runs that its cases came from stay, unpinned."""
    with call.write() as tx:
        suite = reach_suite(call, tx, request.id)
        keeping.delete_test_runs(tx, suite.agent_id, suite_id=suite.id)
        catalog.delete_suite(tx, suite)
    return Done()


@operation("GET /eval/suites/{id}/versions", Effect.READ, Role.VIEWER)
def list_suite_versions(call: Call, request: OfSuite) -> Page[Suite]:
    """List a suite's versions, newest first, with what changed and who changed it."""
    with call.read() as tx:
        return catalog.page_of_versions(tx, reach_suite(call, tx, request.id), request)


@operation("POST /eval/suites/{id}/cases", Effect.WRITE, Role.EDITOR)
def add_suite_cases(call: Call, request: AddCases) -> SuiteDetail:
    """Add cases to a suite, from runs or written out. Those that it holds already are passed over."""
    if not (request.run_ids or request.cases):
        raise InvalidInput('There is nothing to add. Give "run_ids" or "cases".')
    with call.write() as tx:
        return _with_cases(call, tx, reach_suite(call, tx, request.id), request)


@operation("GET /eval/suites/{id}/cases/{case_id}", Effect.READ, Role.VIEWER)
def get_suite_case(call: Call, request: OneCase) -> Case:
    """Read all of one case: its turns or persona, its expectations, and its tool results."""
    with call.read() as tx:
        return catalog.get_case(tx, reach_suite(call, tx, request.id), request.case_id)


@operation("PUT /eval/suites/{id}/cases/{case_id}", Effect.WRITE, Role.EDITOR)
def edit_suite_case(call: Call, request: EditCase) -> SuiteDetail:
    """Replace a case. It keeps its key and its place, and earlier versions keep it as it was."""
    with call.write() as tx:
        suite = reach_suite(call, tx, request.id)
        return _detail(tx, catalog.edit_case(tx, suite, request.case_id, request.case, by=call.caller.name))


@operation("DELETE /eval/suites/{id}/cases/{case_id}", Effect.WRITE, Role.EDITOR)
def remove_suite_case(call: Call, request: OneCase) -> SuiteDetail:
    """Take a case out of a suite. Earlier versions keep it."""
    with call.write() as tx:
        suite = reach_suite(call, tx, request.id)
        return _detail(tx, catalog.remove_cases(tx, suite, [request.case_id], by=call.caller.name))


@operation("POST /eval/suites/{id}/import", Effect.WRITE, Role.EDITOR)
def import_suite_cases(call: Call, request: ImportCases) -> SuiteDetail:
    """Add the cases of a CSV or JSON Lines file, all or none. Each replaces the case that has its key or name."""
    found = read_cases(request.content, request.filename)
    with call.write() as tx:
        suite = reach_suite(call, tx, request.id)
        suite = catalog.write_cases(tx, suite, found.cases, by=call.caller.name, origin="a file", replace=True)
        return _detail(tx, suite, notices=[found.notice] if found.notice else [])


@operation("POST /eval/suites/{id}/generate", Effect.WRITE, Role.EDITOR)
def generate_suite_cases(call: Call, request: GenerateCases) -> SuiteDetail:
    """Add a case for each of the agent's rules that the suite has none for. In it, a customer pushes against it."""
    with call.read() as tx:
        suite, unreached = reach_suite(call, tx, request.id), request.rules == "unreached" and not request.rule_ids
        rule_set, rules = from_rules.rules_to_push(tx, suite, unreached=unreached, ids=request.rule_ids)
        model = find_model(tx) if request.with_model else None
        recorded = [] if model or not rules else from_rules.recent_runs(tx, suite)
    room = max(1, MOST_CASES - suite.case_count)
    made = from_rules.write_pushes(call.installation, rules[:room], rule_set.instructions, model, recorded)
    notices = [f"Some are scripted pushes, as the model failed. {problem}" for problem in made.problems[:1]]
    if left := len(rules) - len(made.cases):
        notices.append(f"Rules that are still without a case: {left:,}. Generate again for the next.")
    with call.write() as tx:
        suite = catalog.write_cases(tx, suite, made.cases, by=call.caller.name, origin="the rules", from_runs=True)
        return _detail(tx, suite, notices=notices)


@operation("GET /eval/suites/{id}/export", Effect.READ, Role.VIEWER)
def export_suite(call: Call, request: SuiteAt) -> Download:
    """Download a suite as the file that `misstep test` reads, with the agent's judges and rule bindings."""
    with call.read() as tx:
        suite = reach_suite(call, tx, request.id, request.version)
        text = exporting.as_suite_file(tx, suite)
    return Download(filename=f"suite-{suite.id}.toml", media_type="application/toml", chunks=iter([text.encode()]))


@operation("POST /eval/suites/{id}/replays", Effect.WRITE, Role.EDITOR)
def try_change(call: Call, request: TryChange) -> SuiteReplay:
    """Replay a suite's cases from runs with a memory branch or another prompt, and without. Poll `get_replay`."""
    with call.write() as tx:
        prompt = request.system_prompt and current_redactor(tx).text(request.system_prompt)
        suite = reach_suite(call, tx, request.id, request.version)
        return changes.try_change(tx, suite, Change(branch=request.branch, system_prompt=prompt), by=call.caller.name)


@operation("GET /eval/suites/{id}/replays", Effect.READ, Role.VIEWER)
def list_tried_changes(call: Call, request: OfSuite) -> Page[SuiteReplay]:
    """List the replays in which a change was tried on a suite, newest first."""
    with call.read() as tx:
        return changes.page_of_replays(tx, reach_suite(call, tx, request.id), request)


def reach_suite(call: Call, tx: Tx, suite_id: int, version: int | None = None) -> Suite:
    suite = catalog.get_suite(tx, suite_id)
    call.reach(suite.agent)
    return suite if version is None else catalog.get_suite(tx, suite_id, version)


def _with_cases(call: Call, tx: Tx, suite: Suite, new: NewCases) -> SuiteDetail:
    refs = [call.run(tx, run_id) for run_id in dict.fromkeys(new.run_ids)]
    if stranger := next((ref for ref in refs if ref.agent_id != suite.agent_id), None):
        raise InvalidInput(f'"run_ids": run {stranger.id} is of {stranger.agent}, and this suite is of {suite.agent}.')
    recorded, skipped = cases_as_graded(tx, refs)
    suite = catalog.add_cases(tx, suite, recorded, by=call.caller.name)
    return _detail(tx, catalog.write_cases(tx, suite, new.cases, by=call.caller.name), skipped=skipped)


def _detail(tx: Tx, suite: Suite, **left_out: object) -> SuiteDetail:
    found = {"last_test_run": views.latest_test_runs(tx, [suite.id]).get(suite.id)}
    return SuiteDetail.model_validate({**dict(suite), **found, **left_out, "cases": catalog.listed_cases(tx, suite)})
