"""Run history, a test run, the comparison of two, targets, and how far tests reach into the rules."""

import json
from typing import Any

from markupsafe import Markup
from starlette.responses import HTMLResponse, Response

from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.pages.suites import suite_page
from misstep.fronts.web.visit import Visit
from misstep.judging.rulesets.catalog import RuleSet
from misstep.monitor.search.detail import RunDetail
from misstep.operations import suites, test_runs
from misstep.repair.suites.keeping import TEST_RUN_ATTRIBUTE
from misstep.repair.suites.targets import SavedTarget
from misstep.repair.suites.views import TestRunSummary
from misstep.wire import links
from misstep.wire.errors import InvalidInput
from misstep.wire.text import parse_json
from misstep.wire.vocabulary import Traffic

OTHERS_OFFERED = 50
RULES_SUITE = "Rules"  # the name of the suite that the Rules page makes for its cases


@page("/test-runs")
def history_page(visit: Visit) -> Response:
    listed = visit.call(test_runs.list_test_runs, **visit.fields(test_runs.list_test_runs) | {"agent": visit.agent})
    known = visit.call(suites.list_suites, agent=visit.agent, limit=OTHERS_OFFERED).items
    return visit.render("test_runs/list.html", agent=visit.agent, listed=listed, suites=known)


@form("/suites/{id}/run", shown_on=suite_page)
def start(visit: Visit) -> Response:
    fields = visit.fields(test_runs.start_test_run) | {"suite_id": visit.path["id"]}
    return visit.redirect(links.test_run(visit.call(test_runs.start_test_run, **fields).id))


@page("/test-runs/{id}")
def test_run_page(visit: Visit) -> Response:
    found = visit.call(test_runs.get_test_run, **visit.path)
    earlier = any(one.id < found.id and one.status != "cancelled" for one in _others(visit, found) if one.finished_at)
    worst = found.cases[0] if found.finished_at and found.cases and found.cases[0].status else None
    return visit.render(
        "test_runs/test_run.html",
        agent=found.agent,
        test_run=found,
        has_earlier=earlier and found.finished_at is not None,
        opened=worst and visit.call(test_runs.get_tested_case, id=found.id, number=worst.number),
        targets=visit.call(test_runs.list_test_targets, agent=found.agent).items,
    )


@page("/test-runs/{id}/change")
def change_fragment(visit: Visit) -> Response:
    """Apart from the page, since comparing takes twice as long as all the rest."""
    comparison = visit.call(test_runs.compare_test_runs, **visit.path)
    return HTMLResponse(visit.fragment("test_runs/change.html", comparison=comparison))


@page("/test-runs/{id}/cases/{number}")
def case_fragment(visit: Visit) -> Response:
    report = visit.call(test_runs.get_tested_case, **visit.path)
    return HTMLResponse(visit.fragment("test_runs/case.html", report=report))


@page("/test-runs/{id}/compare")
def comparison_page(visit: Visit) -> Response:
    found = visit.call(test_runs.compare_test_runs, **visit.fields(test_runs.compare_test_runs) | visit.path)
    others = _others(visit, found.after)
    return visit.render("test_runs/comparison.html", agent=found.after.agent, comparison=found, others=others)


@form("/test-runs/{id}/cancel")
def cancel(visit: Visit) -> Response:
    return visit.redirect(links.test_run(visit.call(test_runs.cancel_test_run, **visit.path).id))


@form("/test-runs/{id}/delete")
def delete(visit: Visit) -> Response:
    found = visit.call(test_runs.get_test_run, **visit.path)
    visit.call(test_runs.delete_test_run, id=found.id)
    return visit.redirect(links.suite(found.suite_id), toast="The test run is deleted.")


@page("/suites/targets")
def targets_page(visit: Visit) -> Response:
    return _targets(visit, None)


@form("/suites/targets", shown_on=targets_page)
def save_target(visit: Visit) -> Response:
    fields = visit.fields(test_runs.save_test_target) | {"agent": visit.agent}
    fields |= {"system_prompt": fields.get("system_prompt")}
    fields |= {"tools": _json(visit, "tools", None), "settings": _json(visit, "settings", {})}
    saved = visit.call(test_runs.save_test_target, **fields)
    if saved.webhook_secret:
        return _targets(visit, saved)
    return visit.redirect(links.test_targets(visit.agent), toast="The target is saved.")


@form("/suites/targets/{id}/delete")
def delete_target(visit: Visit) -> Response:
    visit.call(test_runs.delete_test_target, agent=visit.agent, **visit.path)
    return visit.redirect(links.test_targets(visit.agent), toast="The target is deleted.")


@section("rules.cards")
def rule_coverage(visit: Visit, *, agent: str, rule_set: RuleSet) -> Markup | None:
    found = visit.call(test_runs.get_rule_coverage, agent=agent, rule_version=rule_set.version)
    known = visit.call(suites.list_suites, agent=agent, limit=OTHERS_OFFERED).items
    return visit.fragment("test_runs/coverage.html", coverage=found, suites=known, new_suite=RULES_SUITE)


@form("/suites/from-rules")
def suite_from_rules(visit: Visit) -> Response:
    made = visit.call(suites.create_suite, agent=visit.agent, name=RULES_SUITE)
    suite = visit.call(suites.generate_suite_cases, id=made.id)
    return visit.redirect(links.suite(suite.id), toast=" ".join([suite.note, *suite.notices]))


@section("run.actions", order=10)
def back_to_test_run(visit: Visit, *, run: RunDetail) -> Markup | None:
    number = run.attributes.get(TEST_RUN_ATTRIBUTE) if run.traffic is Traffic.TEST else None
    return visit.fragment("test_runs/of_run.html", number=number) if type(number) is int else None


def _others(visit: Visit, test_run: TestRunSummary) -> list[TestRunSummary]:
    listed = visit.call(test_runs.list_test_runs, suite_id=test_run.suite_id, limit=OTHERS_OFFERED)
    return [one for one in listed.items if one.id != test_run.id]


def _targets(visit: Visit, made: SavedTarget | None) -> Response:
    known = visit.call(test_runs.list_test_targets, agent=visit.agent).items
    edited = next((one for one in known if one.id and str(one.id) == visit.query.get("edit")), None)
    given = edited.model_dump(include={"tools", "settings"}, exclude_none=True) if edited else {}
    texts = {name: json.dumps(value, ensure_ascii=False, indent=1) for name, value in given.items() if value}
    return visit.render("suites/targets.html", agent=visit.agent, targets=known, edited=edited, texts=texts, made=made)


def _json(visit: Visit, name: str, empty: object) -> Any:
    text = visit.form.get(name, "").strip()
    try:
        return parse_json(text) if text else empty
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The {name} are not valid JSON: {error}.") from None
