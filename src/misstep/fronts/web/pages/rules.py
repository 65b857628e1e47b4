"""An agent's rules: the list, their history, the editor of one, and turning them into a judge."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

from starlette.responses import Response

from misstep.fronts.responses import download
from misstep.fronts.web.declaring import form, page
from misstep.fronts.web.visit import Visit, text_of
from misstep.judging.rules.language import EXAMPLES
from misstep.judging.rules.results import RuleStatus
from misstep.judging.rules.rule import Rule
from misstep.judging.rulesets.trials import Survey
from misstep.operations import grading, rules
from misstep.wire import links
from misstep.wire.errors import Conflict, InvalidInput
from misstep.wire.shapes import InvalidFields
from misstep.wire.wording import counted

_Fits = Callable[[Rule, Survey], bool]

# By the value of ?show=. One that no rule fits is not offered.
_FILTERS: dict[str, tuple[str, _Fits]] = {
    "": ("All", lambda rule, survey: True),
    "broken": ("Broken", lambda rule, survey: bool(survey.counts.get(rule.id, {}).get(RuleStatus.BROKEN))),
    "bound": ("Bound", lambda rule, survey: rule.enabled and rule.binding is not None),
    "unbound": ("Not bound", lambda rule, survey: rule.enabled and rule.binding is None),
    "off": ("Off", lambda rule, survey: not rule.enabled),
}


@page("/rules")
def rules_page(visit: Visit) -> Response:
    view = visit.call(rules.get_rules, **_chosen(visit))
    if view.rule_set is None:
        return visit.render("rules/empty.html", agent=visit.agent)
    survey = visit.call(rules.survey_rules, agent=visit.agent, version=view.rule_set.version)
    fitting = {key: [rule for rule in view.rule_set.rules if fits(rule, survey)] for key, (_, fits) in _FILTERS.items()}
    show = visit.query.get("show", "")
    show, address = show if show in fitting else "", links.rules(**_chosen(visit))
    filters = [
        (f"{label} {len(fitting[key])}", links.with_query(address, show=key), key == show)
        for key, (label, _) in _FILTERS.items()
        if fitting[key] or key == show
    ]
    judge = view.enforcement.judge if view.enforcement else None
    backfills = [one for one in visit.call(grading.list_backfills, agent=visit.agent).items if one.judge == judge]
    steps = [(step, list(group)) for step, group in groupby(fitting[show], key=_heading)]
    values: dict[str, Any] = {"survey": survey, "filters": filters, "steps": steps, "backfills": backfills, "of": judge}
    return visit.render("rules/list.html", agent=visit.agent, view=view, **values)


@page("/rules/history")
def history_page(visit: Visit) -> Response:
    view = visit.call(rules.get_rules, **_chosen(visit))
    if view.rule_set is None:
        return visit.redirect(links.rules(visit.agent))
    before = visit.query.get("before") or None
    return visit.render(
        "rules/history.html",
        agent=visit.agent,
        view=view,
        versions=visit.call(rules.list_rule_sets, agent=visit.agent, cursor=visit.query.get("cursor") or None),
        diff=visit.call(rules.compare_rule_sets, agent=visit.agent, after=view.rule_set.version, before=before),
    )


@page("/rules/file")
def rules_file(visit: Visit) -> Response:
    return download(visit.call(rules.export_rules, **_chosen(visit)))


@form("/rules/instructions", shown_on=rules_page)
def give_instructions(visit: Visit) -> Response:
    text = text_of(visit.files[0]) if visit.files else visit.form.get("instructions", "")
    if not text.strip():
        raise InvalidInput("Paste the agent's instructions, or choose a file that holds them.")
    view = visit.call(rules.give_instructions, agent=visit.agent, instructions=text)
    count = counted(len(view.rule_set.rules) if view.rule_set else 0, "rule")
    return visit.redirect(links.rules(visit.agent), toast=f"Version {view.current_version} has {count}.")


@form("/rules/follow-runs")
def follow_runs(visit: Visit) -> Response:
    visit.call(rules.follow_run_prompts, agent=visit.agent)
    return visit.redirect(links.rules(visit.agent), toast="The rules follow the runs' system prompt again.")


@page("/rules/edit")
def editor_page(visit: Visit) -> Response:
    view, rule_id = visit.call(rules.get_rules, **_chosen(visit)), visit.query.get("rule")
    if view.rule_set is None:
        return visit.redirect(links.rules(visit.agent))
    rule = view.rule_set.rule(rule_id) if rule_id else None
    trial = visit.call(rules.try_binding, **_chosen(visit), binding=rule.binding) if rule and rule.binding else None
    values: dict[str, Any] = {"view": view, "rule": rule, "examples": EXAMPLES, "trial": trial, "problem": None}
    return visit.render("rules/editor.html", agent=visit.agent, **values)


@form("/rules/edit", shown_on=editor_page)
def save_rule(visit: Visit) -> Response:
    typed = {name: visit.form[name] for name in ("text", "step", "when", "binding") if name in visit.form}
    fields = visit.fields(rules.add_rule) | typed | _chosen(visit)
    if rule_id := visit.query.get("rule"):
        saved = visit.call(rules.edit_rule, **_changed(visit, rule_id, fields), id=rule_id)
    else:
        saved = visit.call(rules.add_rule, **fields)
    toast = f"Saved in version {saved.version}." + " The judge enforces it from now on." * saved.enforced
    return visit.redirect(links.rules(visit.agent, version=saved.version, rule=saved.rule.id), toast=toast)


@form("/rules/remove")
def remove_rule(visit: Visit) -> Response:
    visit.call(rules.remove_rule, **visit.fields(rules.remove_rule))
    return visit.redirect(links.rules(visit.agent), toast="Removed. Earlier versions keep it.")


@form("/rules/reading")
def read_binding(visit: Visit) -> Response:
    try:
        words = visit.call(rules.read_binding, binding=visit.form.get("binding", "")).reading
    except InvalidInput as error:
        return visit.render("rules/reading.html", words=None, problem=_cause(error))
    return visit.render("rules/reading.html", words=words, problem=None)


@form("/rules/trial")
def try_binding(visit: Visit) -> Response:
    try:
        trial = visit.call(rules.try_binding, **visit.fields(rules.try_binding) | _chosen(visit))
    except InvalidInput as error:
        return visit.render("rules/trial.html", trial=None, problem=_cause(error))
    return visit.render("rules/trial.html", trial=trial, problem=None)


@form("/rules/enforce")
def enforce(visit: Visit) -> Response:
    judge = visit.call(rules.enforce_rules, **visit.fields(rules.enforce_rules))
    offer = links.with_query(links.rules(visit.agent), enforced=judge.version)
    return visit.redirect(offer, toast=f"Live runs that break a rule of version {judge.version} now fail.")


@form("/rules/follow")
def set_following(visit: Visit) -> Response:
    visit.call(rules.enforce_rules, **visit.fields(rules.enforce_rules) | {"agent": visit.agent})
    return visit.redirect(links.rules(visit.agent), toast="Saved.")


@form("/rules/stop")
def stop_enforcing(visit: Visit) -> Response:
    visit.call(rules.stop_enforcing_rules, agent=visit.agent)
    return visit.redirect(links.rules(visit.agent), toast="The judge is off. Its verdicts and behaviors stay.")


@form("/rules/backfill")
def backfill(visit: Visit) -> Response:
    judge = visit.call(rules.get_rules, agent=visit.agent).enforcement
    if judge is None:
        raise Conflict("These rules have no judge. Enforce them first.")
    last = visit.form.get("last") or None
    started = visit.call(grading.start_backfill, agent=visit.agent, judge=judge.judge, last=last)
    return visit.redirect(links.rules(visit.agent), toast=f"Checking {counted(started.total, 'past run')}.")


def _chosen(visit: Visit) -> dict[str, Any]:
    return {"agent": visit.agent, "version": visit.query.get("version") or None}


def _heading(rule: Rule) -> str:
    return (rule.step or "").partition(" › ")[0]


def _changed(visit: Visit, rule_id: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Only what differs from the version that the form showed, so that someone else's later edit is not undone."""
    request, shown = rules.add_rule.parse(fields), visit.call(rules.get_rules, **_chosen(visit)).rule_set
    differing = request.applied_to(shown.rule(rule_id)) if shown else fields
    return {name: value for name, value in fields.items() if name in differing} | _chosen(visit)


def _cause(error: InvalidInput) -> str:
    return " ".join(error.fields.values()) if isinstance(error, InvalidFields) else str(error)
