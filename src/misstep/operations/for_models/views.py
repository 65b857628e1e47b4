"""An operation's output as a model reads it: with nothing empty or said twice, and with links to its pages."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from misstep.judging.evidence.quotes import Evidence
from misstep.judging.grading.absences import Absence, Cause
from misstep.judging.grading.managed import ManagedJudge
from misstep.judging.grading.trials import TriedRun
from misstep.judging.grading.views import StoredVerdict, VerdictView
from misstep.judging.rulesets.catalog import RuleSet
from misstep.judging.rulesets.checks import RuleCheck
from misstep.memory.briefing import Briefing
from misstep.memory.entries import Entry
from misstep.memory.recall import Recall
from misstep.monitor.alerts.inbox import Alert
from misstep.monitor.automations.catalog import Automation
from misstep.monitor.behaviors.views import Behavior
from misstep.monitor.health.reports import SessionReport
from misstep.monitor.incidents.views import Incident
from misstep.monitor.search.agents import AgentSummary
from misstep.monitor.search.detail import RunDetail
from misstep.monitor.search.overview import Overview
from misstep.monitor.search.runs import RunSummary
from misstep.monitor.search.sessions import SessionSummary
from misstep.operations.clients import Committed
from misstep.operations.for_models.cutting import as_json
from misstep.repair.fixes.canary_views import Canary
from misstep.repair.fixes.draft import FixDraft
from misstep.repair.fixes.views import Fix
from misstep.repair.suites.catalog import Suite
from misstep.repair.suites.comparisons import TestRunComparison
from misstep.repair.suites.views import TestRunSummary
from misstep.wire import links
from misstep.wire.vocabulary import Result

DIGITS = 4
LONGEST_DATA = 600  # characters of an agent's own JSON. More is given as text, which can be cut anywhere

_PAGES: dict[type, Callable[[Any], str]] = {
    Entry: lambda entry: links.entry(entry.id, version=entry.version),
    AgentSummary: lambda agent: links.overview(agent.name),
    Overview: lambda overview: links.overview(overview.agent),
    RunSummary: lambda run: links.run(run.id),
    Committed: lambda committed: links.run(committed.run_id),
    StoredVerdict: lambda verdict: links.run(verdict.run_id),
    TriedRun: lambda tried: links.run(tried.run_id),
    ManagedJudge: lambda judge: links.judge(judge.id),
    RuleSet: lambda rules: links.rules(rules.agent, version=rules.version),
    Behavior: lambda behavior: links.behavior(behavior.id),
    Incident: lambda incident: links.incident(incident.id),
    Alert: lambda alert: links.alert(alert.id),
    TestRunSummary: lambda test_run: links.test_run(test_run.id),
    TestRunComparison: lambda comparison: links.test_comparison(comparison.after.id, comparison.before.id),
    Automation: lambda automation: links.automation(automation.id),
    Suite: lambda suite: links.suite(suite.id),
    SessionReport: lambda report: links.session(report.agent, report.id),
    SessionSummary: lambda session: links.session(session.agent, session.id),
    Fix: lambda fix: links.fix(fix.id),
}

# What only programs and pages use, and what another field says already.
_LEFT_OUT: dict[type, set[str]] = {
    Briefing: set(Briefing.model_fields) - {"text", "tokens", "left_out", "branch"},
    Recall: {"reads", "environment"},
    Entry: {"text"},
    Evidence: {"start", "end", "message_index"},
    VerdictView: {"input_tokens", "output_tokens", "fault"},
    StoredVerdict: {"revision", "chance"},
    RunSummary: {"arrived_at", "revision"},
    Absence: {"judge_id"},
    AgentSummary: {"by_day"},
    TestRunSummary: {"judges", "turn_seconds"},
    Canary: {"points"},
    FixDraft: {"recorded_prompt"},
    RuleSet: {"instructions", "edits", "fingerprint", "based_on"},
    RuleCheck: {"turns", "model_at_hand"},
}
_OF_THE_RUN = ("id", "agent", "run_id", "current", "judge_id", "judge_version", "created_at", "url")
_PATHS = ("link", "runs_link", "url")  # fields that may hold a path from the app's root
_ALWAYS_SHOWN = ("items", "verdicts")  # that there are none is the answer


def view(output: Any, site: str) -> dict[str, Any]:
    """`site` is the web app's address."""
    shown = {}
    for name, is_data in _fields(output).items():
        value = _data(getattr(output, name)) if is_data else _value(getattr(output, name), site)
        if value is not None and (is_data or value not in ("", [], {}) or name in _ALWAYS_SHOWN):
            shown[name] = value
    shown |= {name: site + shown[name] for name in _PATHS if str(shown.get(name)).startswith("/")}
    if page := page_of(output):
        shown["url"] = site + page
    if isinstance(output, RunSummary | Committed):
        _condense_grading(shown, with_doubts=isinstance(output, RunDetail | Committed))
    return shown


def page_of(output: Any) -> str | None:
    return next((page(output) for kind, page in _PAGES.items() if isinstance(output, kind)), None)


def _fields(output: Any) -> dict[str, bool]:
    """Each field to show, and whether it holds an agent's own data, in which even a null means something."""
    if isinstance(output, BaseModel):
        declared = type(output).model_fields.items()
        found = {name: field.annotation is Any for name, field in declared if not field.exclude}
        found |= dict.fromkeys(type(output).model_computed_fields, False)
    else:
        found = {field.name: field.type is Any for field in fields(output)}
    left_out = {name for kind, names in _LEFT_OUT.items() if isinstance(output, kind) for name in names}
    return {name: is_data for name, is_data in found.items() if name not in left_out}


def _value(value: Any, site: str) -> Any:
    if isinstance(value, BaseModel) or is_dataclass(value):
        return view(value, site)
    if isinstance(value, dict):
        return {str(key): _value(item, site) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_value(item, site) for item in value]
    if isinstance(value, float):
        return float(f"{value:.{DIGITS}g}") if abs(value) < 1 else round(value, DIGITS)
    return to_jsonable_python(value.replace(microsecond=0) if isinstance(value, datetime) else value)


def _data(value: Any) -> Any:
    value = to_jsonable_python(value)
    return text if isinstance(value, dict | list) and len(text := as_json(value)) > LONGEST_DATA else value


def _condense_grading(run: dict[str, Any], *, with_doubts: bool) -> None:
    """A pass needs no reason, and a verdict inside its run need not name it."""
    explained = (Result.FAIL, Result.UNCERTAIN, Result.ERROR) if with_doubts else (Result.FAIL,)
    for verdict in run.get("verdicts", []):
        kept = verdict.keys() - _OF_THE_RUN if verdict["verdict"] in explained else {"judge", "verdict", "label"}
        for name in verdict.keys() - kept:
            del verdict[name]
    # Where a check has spoken, only a model's verdict that is still to come is news.
    absent = [one for one in run.pop("absences", []) if "engine" not in one or one["cause"] == Cause.QUEUED]
    if absent:
        run["absences"] = absent
