"""Automations: the list, one with its history, and the editor with its preview."""

from typing import Any

from markupsafe import Markup
from starlette.datastructures import ImmutableMultiDict
from starlette.responses import HTMLResponse, Response

from misstep.fronts.rest.fields import from_query
from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.visit import ALL, Visit
from misstep.monitor.automations.actions import ACTIONS
from misstep.monitor.automations.catalog import MOST_AUTOMATIONS, Automation
from misstep.monitor.automations.triggers import MOST_FILTERS, NOT_FOR_AUTOMATIONS
from misstep.monitor.search.filters import RunFilter
from misstep.operations import automations
from misstep.operations.behaviors import list_behavior_names
from misstep.operations.judges import list_judges
from misstep.wire import links
from misstep.wire.errors import InvalidInput

Draft = dict[str, Any]  # an automation as the editor holds it, which need not be valid


@section("runs.actions")
def automate_this_filter(visit: Visit, *, agent: str) -> Markup | None:
    if visit.can(automations.create_automation) and (chosen := _filter(visit.query)):
        return visit.fragment("automations/automate.html", address=links.automation_editor(agent, **chosen))
    return None


@page("/automations")
def automations_page(visit: Visit) -> Response:
    listed = visit.call(automations.list_automations, agent=visit.agent, limit=MOST_AUTOMATIONS).items
    return visit.render(
        "automations/list.html", agent=visit.agent, automations=listed, behaviors=_behaviors(visit, visit.agent)
    )


@page("/automations/{id}")
def automation_page(visit: Visit) -> Response:
    automation = visit.call(automations.get_automation, **visit.path)
    return visit.render(
        "automations/page.html",
        agent=automation.agent,
        automation=automation,
        firings=visit.call(automations.list_firings, **visit.fields(automations.list_firings) | visit.path),
        behaviors=_behaviors(visit, automation.agent),
    )


@page("/automations/new")
def new_page(visit: Visit) -> Response:
    automations.create_automation.admit(visit.call.caller)
    blank = {"filters": [_filter(visit.query)], "match": "all", "action": {"type": "notify"}}
    return _editor(visit, visit.agent, _typed(visit) if visit.form else blank, None)


@page("/automations/{id}/edit")
def edit_page(visit: Visit) -> Response:
    automations.edit_automation.admit(visit.call.caller)
    saved = visit.call(automations.get_automation, **visit.path)
    return _editor(visit, saved.agent, _typed(visit) if visit.form else _draft_of(saved), saved)


@form("/automations/new", shown_on=new_page)
def create(visit: Visit) -> Response:
    if _is_rearranging(visit):
        return new_page(visit)
    made = visit.call(automations.create_automation, agent=visit.agent, **_typed(visit))
    return visit.redirect(links.automation(made.id), toast="Saved. It acts on runs that arrive from now on.")


@form("/automations/{id}/edit", shown_on=edit_page)
def save(visit: Visit) -> Response:
    if _is_rearranging(visit):
        return edit_page(visit)
    saved = visit.call(automations.edit_automation, **_typed(visit) | visit.path)
    return visit.redirect(links.automation(saved.id), toast="The automation is saved.")


@form("/automations/preview")
def preview(visit: Visit) -> Response:
    return HTMLResponse(_preview(visit, visit.agent, _typed(visit)))


@form("/automations/{id}/enabled")
def switch(visit: Visit) -> Response:
    edited = visit.call(automations.edit_automation, enabled=visit.form.get("enabled"), **visit.path)
    return visit.redirect(visit.back, toast="Resumed, for runs from now on." if edited.enabled else "Paused.")


@form("/automations/{id}/delete")
def delete(visit: Visit) -> Response:
    automation = visit.call(automations.get_automation, **visit.path)
    visit.call(automations.delete_automation, id=automation.id)
    return visit.redirect(links.automations(automation.agent), toast="The automation is deleted.")


def _editor(visit: Visit, agent: str, draft: Draft, saved: Automation | None) -> Response:
    return visit.render(
        "automations/editor.html",
        agent=agent,
        draft=draft,
        saved=saved,
        preview=_preview(visit, agent, draft),
        actions=ACTIONS,
        most_filters=MOST_FILTERS,
        judges=visit.call(list_judges, agent=agent, limit=ALL).items,
        behaviors=_behaviors(visit, agent),
    )


def _preview(visit: Visit, agent: str, draft: Draft) -> Markup:
    action = ACTIONS.get(draft["action"]["type"])
    cooldown = draft.get("cooldown_minutes", action.usual_cooldown_minutes if action else 0)
    trial = {"filters": draft["filters"], "match": draft["match"], "cooldown_minutes": cooldown}
    try:
        found = visit.call(automations.preview_automation, agent=agent, **trial)
    except InvalidInput as problem:
        return visit.fragment("automations/preview.html", problem=problem)
    return visit.fragment("automations/preview.html", problem=None, preview=found)


def _behaviors(visit: Visit, agent: str) -> dict[str, str]:
    """Names by id, as a form spells ids."""
    return {str(one.id): one.name for one in visit.call(list_behavior_names, agent=agent).items}


def _is_rearranging(visit: Visit) -> bool:
    return "add_filter" in visit.form or "remove_filter" in visit.form


def _draft_of(saved: Automation) -> Draft:
    filters = [one.model_dump(mode="json", exclude_defaults=True) for one in saved.filters]
    return saved.model_dump(mode="json") | {"filters": filters}


def _typed(visit: Visit) -> Draft:
    """Fields are named as errors name them, such as `filters.0.judge` and `action.run_judge.judge`."""
    places = [str(place) for place in range(MOST_FILTERS) if str(place) != visit.form.get("remove_filter")]
    filters = [_filter(fields) for place in places if (fields := _under(visit, f"filters.{place}."))]
    kind = visit.form.get("type", "")
    return {
        **{name: visit.form[name] for name in ("name", "cooldown_minutes") if visit.form.get(name)},
        "filters": [*filters, {}] if "add_filter" in visit.form else filters,
        "match": visit.form.get("match", "all"),
        "action": {**{name: text for name, text in _under(visit, f"action.{kind}.").items() if text}, "type": kind},
    }


def _under(visit: Visit, prefix: str) -> ImmutableMultiDict[str, str]:
    pairs = visit.form.multi_items()
    return ImmutableMultiDict([(name.removeprefix(prefix), value) for name, value in pairs if name.startswith(prefix)])


def _filter(fields: ImmutableMultiDict[str, str]) -> dict[str, Any]:
    usable = RunFilter.model_fields.keys() - NOT_FOR_AUTOMATIONS
    return {name: value for name, value in from_query(RunFilter, fields).items() if name in usable}
