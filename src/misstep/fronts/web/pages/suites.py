"""The list of suites, a suite with its cases and versions, the case editor, and saving a run as a case."""

import re
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.responses import download
from misstep.fronts.web.case_form import case_from, draft_of, typed_draft
from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.formats import words
from misstep.fronts.web.visit import Visit
from misstep.monitor.search.detail import RunDetail
from misstep.operations import suites, test_runs
from misstep.operations.branches import list_branches
from misstep.operations.operation import Operation
from misstep.operations.replays import get_replay
from misstep.operations.settings import get_model_in_use
from misstep.repair.testing.case_files import decoded
from misstep.repair.testing.cases import Case
from misstep.wire import links
from misstep.wire.errors import InvalidInput, NotFound
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Outcome

HISTORY_SHOWN = 10
MOST_OPTIONS = 200
LONGEST_FILENAME = 100

_RUN_IN_ADDRESS = re.compile(r"/runs/([0-9a-fA-F]{32})")


@page("/suites")
def suites_page(visit: Visit) -> Response:
    listed = visit.call(suites.list_suites, agent=visit.agent, cursor=visit.query.get("cursor") or None)
    return visit.render("suites/list.html", agent=visit.agent, listed=listed)


@form("/suites", shown_on=suites_page)
def create(visit: Visit) -> Response:
    fields = visit.fields(suites.create_suite) | {"agent": visit.agent, "run_ids": _run_ids(visit)}
    return _show(visit, visit.call(suites.create_suite, **fields), "The suite is saved.")


@page("/suites/{id}")
def suite_page(visit: Visit) -> Response:
    suite = visit.call(suites.get_suite, id=visit.path["id"], version=visit.query.get("version") or None)
    return visit.render(
        "suites/suite.html",
        agent=suite.agent,
        suite=suite,
        history=visit.call(test_runs.list_test_runs, suite_id=suite.id, limit=HISTORY_SHOWN),
        targets=visit.call(test_runs.list_test_targets, agent=suite.agent).items,
        coverage=visit.call(test_runs.get_rule_coverage, agent=suite.agent, suite_id=suite.id),
        tried=visit.call(suites.list_tried_changes, id=suite.id, limit=HISTORY_SHOWN, cursor=_cursor(visit, "tried")),
        versions=visit.call(
            suites.list_suite_versions, id=suite.id, limit=HISTORY_SHOWN, cursor=_cursor(visit, "versions")
        ),
        branches=visit.call(list_branches, agent=suite.agent, status="open", limit=MOST_OPTIONS).items,
        has_model=_has_model(visit),
    )


@page("/suites/{id}/cases/{case_id}")
def case_page(visit: Visit) -> Response:
    suite, saved = visit.call(suites.get_suite, id=visit.path["id"]), _saved_case(visit)
    listed = next((case for case in suite.cases if str(case.id) == visit.path["case_id"]), None)
    fresh = draft_of(saved) | ({} if saved else {"rule": visit.query.get("rule")})
    return visit.render(
        "suites/case.html",
        agent=suite.agent,
        suite=suite,
        saved=saved,
        listed=listed,
        draft=typed_draft(visit.form) if visit.form else fresh,
        rules=visit.call(test_runs.get_rule_coverage, agent=suite.agent).rules,
        outcomes=[(outcome, words(outcome)) for outcome in Outcome],
        has_model=_has_model(visit),
    )


@form("/suites/{id}/cases/{case_id}", shown_on=case_page)
def save_case(visit: Visit) -> Response:
    saved = _saved_case(visit)
    case = case_from(typed_draft(visit.form), saved)
    if saved:
        return _show(visit, visit.call(suites.edit_suite_case, **visit.path, case=case), "The case is saved.")
    suite = visit.call(suites.add_suite_cases, id=visit.path["id"], cases=[case])
    then = links.suite_case(suite.id) if "another" in visit.form else links.suite(suite.id)
    return visit.redirect(then, toast="The case is saved.")


@form("/suites/{id}/edit", shown_on=suite_page)
def edit(visit: Visit) -> Response:
    fields = {"description": None} | visit.fields(suites.update_suite) | {"id": visit.path["id"]}
    return _show(visit, visit.call(suites.update_suite, **fields), "Saved.")


@form("/suites/{id}/cases", shown_on=suite_page)
def add_runs(visit: Visit) -> Response:
    return _add(visit, suites.add_suite_cases, "The suite already holds that.", run_ids=_run_ids(visit))


@form("/suites/{id}/import", shown_on=suite_page)
def import_cases(visit: Visit) -> Response:
    if not visit.files:
        raise InvalidInput("Choose a CSV or JSON Lines file.")
    name = shorten(visit.files[0].filename or "The file", LONGEST_FILENAME)
    content = decoded(visit.files[0].file.read(), name)
    return _add(visit, suites.import_suite_cases, "The suite already holds those.", content=content, filename=name)


@form("/suites/{id}/generate")
def generate(visit: Visit) -> Response:
    fields = visit.fields(suites.generate_suite_cases)
    return _add(visit, suites.generate_suite_cases, "The suite has a case for each of those rules.", **fields)


@form("/suites/{id}/cases/{case_id}/remove")
def remove_case(visit: Visit) -> Response:
    return _show(visit, visit.call(suites.remove_suite_case, **visit.path), "Removed. Earlier versions keep it.")


@page("/suites/{id}/export")
def export(visit: Visit) -> Response:
    return download(visit.call(suites.export_suite, **visit.fields(suites.export_suite) | visit.path))


@form("/suites/{id}/replays", shown_on=suite_page)
def try_change(visit: Visit) -> Response:
    started = visit.call(suites.try_change, **visit.fields(suites.try_change) | visit.path)
    return visit.redirect(links.tried_change(started.suite_id, started.id))


@page("/suites/{id}/replays/{replay_id}")
def tried_page(visit: Visit) -> Response:
    suite, replay = (
        visit.call(suites.get_suite, id=visit.path["id"]),
        visit.call(get_replay, id=visit.path["replay_id"]),
    )
    if replay.agent != suite.agent:
        raise NotFound(f'The suite "{suite.name}" has no replay {replay.id}.')
    return visit.render("suites/tried.html", agent=suite.agent, suite=suite, replay=replay)


@form("/suites/{id}/delete")
def delete(visit: Visit) -> Response:
    suite = visit.call(suites.get_suite, id=visit.path["id"])
    visit.call(suites.delete_suite, id=suite.id)
    return visit.redirect(links.suites(suite.agent), toast="The suite is deleted.")


@section("run.actions", order=60)
def save_as_case(visit: Visit, *, run: RunDetail) -> Markup | None:
    if not visit.can(suites.add_suite_cases):
        return None
    listed = visit.call(suites.list_suites, agent=run.agent, limit=HISTORY_SHOWN)
    return visit.fragment("suites/save_run.html", run=run, suites=listed.items)


def _saved_case(visit: Visit) -> Case | None:
    return None if visit.path["case_id"] == "new" else visit.call(suites.get_suite_case, **visit.path)


def _has_model(visit: Visit) -> bool:
    return visit.call(get_model_in_use).model is not None


def _add(visit: Visit, adding: Operation[Any, suites.SuiteDetail], unchanged: str, /, **fields: Any) -> Response:
    before = visit.call(suites.get_suite, id=visit.path["id"])
    suite = visit.call(adding, **fields | {"id": before.id})
    return _show(visit, suite, " ".join([suite.note if suite.version > before.version else unchanged, *suite.notices]))


def _run_ids(visit: Visit) -> list[str]:
    """People paste ids and addresses, one to a line or with commas."""
    words = re.findall(r"[^\s,;]+", visit.form.get("run_ids", ""))
    return [found[1] if (found := _RUN_IN_ADDRESS.search(word)) else word for word in words]


def _cursor(visit: Visit, name: str) -> str | None:
    return visit.query.get(f"{name}_after") or None


def _show(visit: Visit, suite: suites.SuiteDetail, toast: str) -> Response:
    if suite.skipped:
        first, more = suite.skipped[0], f" and {len(suite.skipped) - 1} more" if suite.skipped[1:] else ""
        toast = f"Left out run {first.source_run_id[:8]}{more}. {first.reason}"
    return visit.redirect(links.suite(suite.id), toast=toast, tone="bad" if suite.skipped else "good")
