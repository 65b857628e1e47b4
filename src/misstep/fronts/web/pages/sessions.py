"""Sessions: the list, and one conversation under its diagnostic report."""

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.web.conversation import Conversation
from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.pages.settings import back_to, settings_page
from misstep.fronts.web.visit import Visit
from misstep.judging.diagnostics.report import Pattern
from misstep.monitor.health import wording
from misstep.monitor.health.occurrences import occurrences_of
from misstep.monitor.health.reports import ReportExpired
from misstep.monitor.search.overview import Overview
from misstep.operations import sessions
from misstep.operations.settings import get_model_in_use
from misstep.wire import links
from misstep.wire.errors import InvalidInput


@page("/sessions")
def sessions_page(visit: Visit) -> Response:
    listed = visit.call(sessions.list_sessions, **visit.fields(sessions.list_sessions) | {"agent": visit.agent})
    return visit.render("sessions/list.html", agent=visit.agent, sessions=listed, wording=wording, patterns=Pattern)


@page("/sessions/{id:path}")
def session_page(visit: Visit) -> Response:
    session = visit.call(sessions.list_session_runs, **visit.path | visit.fields(sessions.list_session_runs))
    try:
        report, expired = visit.call(sessions.get_session, id=session.id, agent=session.agent), None
    except ReportExpired as gone:
        report, expired = None, str(gone)
    return visit.render(
        "sessions/session.html",
        agent=session.agent,
        session=session,
        turns=[Conversation(run) for run in session.items],
        report=report,
        expired=expired,
        model=visit.call(get_model_in_use).model,
        wording=wording,
        occurrences_of=occurrences_of,
    )


@form("/sessions/report")
def renew_report(visit: Visit) -> Response:
    report = visit.call(sessions.renew_report, **visit.fields(sessions.renew_report))
    return visit.redirect(links.session(report.agent, report.id), toast="The report is made anew.")


@form("/sessions/assess")
def assess_session(visit: Visit) -> Response:
    report = visit.call(sessions.assess_session, **visit.fields(sessions.assess_session))
    return visit.redirect(links.session(report.agent, report.id), toast=f"{report.model} has read the session.")


@section("overview.stats", order=10)
def health_stat(visit: Visit, *, overview: Overview) -> Markup:
    return visit.fragment("sessions/health_stat.html", overview=overview, wording=wording)


@section("settings", order=36)
def reports_section(visit: Visit) -> Markup | None:
    if not visit.can(sessions.set_report_settings):
        return None
    return visit.fragment("sessions/settings.html", saved=visit.call(sessions.get_report_settings))


@form("/settings/reports", shown_on=settings_page)
def save_report_settings(visit: Visit) -> Response:
    try:
        share = float(visit.form.get("percent", "")) / 100
    except ValueError:
        raise InvalidInput("The share that a model reads must be a number from 0 to 100.") from None
    visit.call(sessions.set_report_settings, **visit.settings(sessions.set_report_settings) | {"model_share": share})
    return back_to(visit, "reports", "Saved. It also applies to the sessions in progress.")
