"""Retention on the Settings page, and the ways to delete a run, a session or an agent."""

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.web.declaring import form, section
from misstep.fronts.web.pages.settings import back_to, settings_page
from misstep.fronts.web.visit import Visit
from misstep.monitor.search.detail import RunDetail
from misstep.operations import retention
from misstep.operations.sessions import SessionTurns
from misstep.wire import links
from misstep.wire.errors import InvalidInput, MisstepError
from misstep.wire.wording import counted


@section("settings", order=60)
def retention_section(visit: Visit) -> Markup | None:
    if not visit.can(retention.set_retention):
        return None
    agents = [(name, name) for name in visit.agent_names]
    return visit.fragment("retention/settings.html", saved=visit.call(retention.get_retention), agents=agents)


@section("run.actions", order=90)
def run_button(visit: Visit, *, run: RunDetail) -> Markup | None:
    return visit.fragment("retention/run.html", run=run) if visit.can(retention.delete_run) else None


@section("session.actions", order=90)
def session_button(visit: Visit, *, session: SessionTurns) -> Markup | None:
    return visit.fragment("retention/session.html", session=session) if visit.can(retention.delete_session) else None


@form("/settings/retention", shown_on=settings_page)
def save_retention(visit: Visit) -> Response:
    visit.call(retention.set_retention, **{"run_days": None} | visit.fields(retention.set_retention))
    return back_to(visit, "retention", "Saved. What is older is deleted within the hour.")


@form("/settings/retention/preview")
def preview_retention(visit: Visit) -> Response:
    fields = visit.fields(retention.preview_retention)
    try:
        expiring = visit.call(retention.preview_retention, **fields) if fields else None
    except MisstepError as problem:
        return visit.render("retention/preview.html", status=problem.status, problem=problem)
    return visit.render("retention/preview.html", problem=None, expiring=expiring)


@form("/settings/deleting", shown_on=settings_page)
def delete_agent(visit: Visit) -> Response:
    name = visit.form.get("doomed", "")
    if visit.form.get("typed", "").strip() != name:
        raise InvalidInput(f'Nothing was deleted. Type the name "{name}" exactly, to confirm.')
    deleted = visit.call(retention.delete_agent, agent=name)
    state = "is deleted" if deleted.finished else "is being deleted in the background"
    return back_to(visit, "deleting", f"{name} {state}, with {counted(deleted.runs, 'run')}.")


@form("/runs/{id}/delete")
def delete_run(visit: Visit) -> Response:
    deleted = visit.call(retention.delete_run, id=visit.path["id"])
    return visit.redirect(links.runs(deleted.agent), toast="The run is deleted.")


@form("/sessions/delete")
def delete_session(visit: Visit) -> Response:
    deleted = visit.call(retention.delete_session, **visit.fields(retention.delete_session))
    toast = f"The session is deleted, with {counted(deleted.runs, 'run')}."
    return visit.redirect(links.sessions(deleted.agent), toast=toast)
