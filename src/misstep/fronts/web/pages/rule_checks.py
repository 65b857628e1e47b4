"""A run or a session checked rule by rule, and the gist of that on their own pages."""

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.visit import Visit
from misstep.judging.rules.results import RuleReport
from misstep.monitor.search.detail import RunDetail
from misstep.operations.rules import check_conversation, get_rule_check
from misstep.operations.sessions import SessionTurns
from misstep.wire import links
from misstep.wire.errors import NotFound, TooLarge


@page("/rules/check")
def check_page(visit: Visit) -> Response:
    check = visit.call(get_rule_check, **visit.fields(get_rule_check))
    return visit.render("rules/check.html", agent=check.agent, check=check, report=RuleReport.from_dict(check.rules))


@form("/rules/check")
def check_now(visit: Visit) -> Response:
    check = visit.call(check_conversation, **visit.fields(check_conversation))
    return visit.redirect(
        links.rule_check(check.agent, run=visit.form.get("run_id"), session=visit.form.get("session_id")),
        toast=f"Checked against version {check.version}, and saved.",
    )


@section("run.findings", order=25)
def rules_of_run(visit: Visit, *, run: RunDetail) -> Markup | None:
    return _gist(visit, run.agent, run_id=run.id)


@section("session.top", order=60)
def rules_of_session(visit: Visit, *, session: SessionTurns) -> Markup | None:
    return _gist(visit, session.agent, session_id=session.id)


def _gist(visit: Visit, agent: str, *, run_id: str | None = None, session_id: str | None = None) -> Markup | None:
    try:
        check = visit.call(get_rule_check, agent=agent, run_id=run_id, session_id=session_id)
    except (NotFound, TooLarge):
        return None
    return visit.fragment(
        "rules/of_conversation.html",
        check=check,
        report=RuleReport.from_dict(check.rules),
        address=links.rule_check(agent, run=run_id, session=session_id),
        in_aside=run_id is not None,
    )
