"""A run or a session checked rule by rule, and the ways there from their own pages."""

from markupsafe import Markup
from starlette.responses import Response

from misstep.fronts.web.declaring import form, page, section
from misstep.fronts.web.visit import Visit
from misstep.judging.rules.results import RuleReport
from misstep.monitor.search.detail import RunDetail
from misstep.operations.rules import check_conversation, get_rule_check, list_rule_sets
from misstep.operations.sessions import SessionTurns
from misstep.wire import links
from misstep.wire.errors import NotFound, Unavailable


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
    try:
        check = visit.call(get_rule_check, run_id=run.id)
    except (NotFound, Unavailable):  # no rules, or new ones that cannot be saved now
        return None
    return visit.fragment("rules/of_run.html", run=run, report=RuleReport.from_dict(check.rules))


@section("session.actions", order=10)
def rules_of_session(visit: Visit, *, session: SessionTurns) -> Markup | None:
    has_rules = visit.call(list_rule_sets, agent=session.agent, limit=1).items
    return visit.fragment("rules/of_session.html", session=session) if has_rules else None
