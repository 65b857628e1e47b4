"""A session's report as people and programs read it. One that is not stored, or is out of date, is made now."""

from contextlib import nullcontext, suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from misstep.infra.installation import Installation
from misstep.infra.store.transaction import Tx
from misstep.judging.diagnostics.diagnosing import ModelReading
from misstep.judging.diagnostics.report import Intervention, Report
from misstep.judging.rules.results import RuleReport
from misstep.judging.rulesets.checks import read_check
from misstep.judging.rulesets.enforcing import is_enforcing
from misstep.monitor.health.examining import Assignment, Diagnosis, Examined, broken_in, is_scored
from misstep.monitor.health.gathering import assignments_for, examine_all
from misstep.monitor.health.sessions import MOST_TURNS, Session, SessionKey, sessions_of
from misstep.monitor.health.storing import Made, store
from misstep.wire.errors import NotFound, Unavailable
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Traffic


class ReportExpired(NotFound):
    status = 410
    title = "The report has expired"


class SessionRules(Shape):
    """The conversation checked rule by rule, as `misstep grade` prints it."""

    version: int = Field(description="Of the agent's rules. A complete session keeps it.")
    fitting_version: int = Field(description="The one that a new report would use.")
    strictness: int | None
    evaluator: int | None = Field(description="The Strictness evaluator's score, if a model checked the rules.")
    model: str | None
    for_review_only: bool
    no_rule_applied: bool
    counts: dict[str, int]
    results: list[dict[str, Any]]

    @property
    def report(self) -> RuleReport:
        return RuleReport.from_dict({"results": self.results})


class SessionReport(Report):
    id: str
    agent: str
    status: Literal["in_progress", "completed"]
    scored: bool = Field(description="False: nothing could be assessed, so `health_score` says nothing.")
    traffic: Traffic = Field(description="Only live sessions count toward an agent's health.")
    started_at: datetime = Field(description="Of the first of `run_ids`.")
    last_run_at: datetime
    made_at: datetime
    run_ids: list[str] = Field(description=f"The runs that it was made from, in order: at most the last {MOST_TURNS}.")
    rules: SessionRules | None = Field(description="Null: the agent has no rules that fit.")


def report_of(
    installation: Installation, key: SessionKey, *, anew: bool = False, model_reading: ModelReading | None = None
) -> SessionReport:
    """`anew` makes it again with today's checks and rules, also after it has expired."""
    with installation.read() as tx:
        session, assignment = gather(tx, key, even_if_expired=anew)
        enforced = is_enforcing(tx, session.refs[0].agent_id)
    asked = anew or model_reading is not None
    # What is stored unasked only saves work, and the sweep stores it later. So a full disk stops no reader.
    unless_unavailable = nullcontext() if asked else suppress(Unavailable)
    rules, can_store = None, False
    with unless_unavailable:  # a prompt that is new has its rules saved first
        rules, can_store = _rules(installation, session, anew=anew), session.is_live
    version, checked = (rules.version, rules.report) if rules else (None, None)
    assignment = replace(assignment, model_reading=model_reading, rule_version=version, rules=checked)
    stored = None if asked else _still_fitting(session, assignment, checked)
    if stored and session.stored:
        examined, report, made_at = None, stored, session.stored.made_at
    else:
        examined = _examined(installation, assignment)
        report, made_at = Diagnosis.unpacked(examined.body).report, installation.clock()
    if can_store and (asked or (session.complete and (examined or not _is_settled(session, version)))):
        with unless_unavailable, installation.write() as tx:
            store(tx, [Made(session=session, examined=examined, rule_set_version=version)], anew=anew)
    return _view(session, _once_enforced(report) if enforced else report, made_at, rules)


def gather(tx: Tx, key: SessionKey, *, even_if_expired: bool = False) -> tuple[Session, Assignment]:
    session = next(iter(sessions_of(tx, [key])), None)
    if session is None:
        raise NotFound(f'The session "{shorten(key.session, 80)}" has been deleted.')
    if session.stored and session.is_expired and not even_if_expired:
        raise ReportExpired(
            f"This session's report was deleted on {session.stored.expired_at:%Y-%m-%d}, at the end of the retention "
            "period. Its runs are still here, so an editor can have a new one made."
        )
    return session, assignments_for(tx, [session])[0]


def _still_fitting(session: Session, assignment: Assignment, rules: RuleReport | None) -> Report | None:
    """The stored report, unless its turns, their verdicts or the rules that they broke have changed."""
    if not (session.is_reported and assignment.earlier):
        return None
    stored = Diagnosis.unpacked(assignment.earlier)
    return (
        stored.report
        if (stored.rule_version, stored.broken_rules) == (assignment.rule_version, broken_in(rules))
        else None
    )


def _examined(installation: Installation, assignment: Assignment) -> Examined:
    (examined,) = examine_all(installation, [assignment])
    if isinstance(examined, str):
        raise RuntimeError(f"A session could not be diagnosed.\n{examined}")
    return examined


def _rules(installation: Installation, session: Session, *, anew: bool) -> SessionRules | None:
    """A check that a model made of the same turns and rules stands in place of code's."""
    kept = session.stored.rule_set_version if session.stored and not anew else None
    try:
        check = read_check(installation, session.refs, kept)
        if anew and check.version != check.fitting_version:
            check = read_check(installation, session.refs, check.fitting_version)
    except NotFound:
        return None
    about = check.model_dump(include={"version", "fitting_version", "model"})
    return SessionRules(evaluator=check.strictness.from_evaluator, **about, **check.rules)


def _is_settled(session: Session, version: int | None) -> bool:
    return bool(session.stored and session.stored.complete and session.stored.rule_set_version == version)


def _once_enforced(report: Report) -> Report:
    """Without the advice to have a judge watch the rules, which has been taken."""
    taken = {(one.id, Intervention.MONITORING) for one in report.findings if one.kind == "broken_rule"}
    left = (one for one in report.recommendations if (one.finding_id, one.intervention_type) not in taken)
    return report.model_copy(update={"recommendations": tuple(left)})


def _view(session: Session, report: Report, made_at: datetime, rules: SessionRules | None) -> SessionReport:
    return SessionReport(
        **dict(report),
        id=session.key.session,
        agent=session.refs[0].agent,
        status="completed" if session.complete else "in_progress",
        scored=is_scored(report),
        traffic=session.key.traffic,
        started_at=session.refs[0].started_at,
        last_run_at=session.refs[-1].started_at,
        made_at=made_at,
        run_ids=[ref.id for ref in session.refs],
        rules=rules,
    )
