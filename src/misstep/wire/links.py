"""Where each thing is shown in the web app. A path starts at the app's root, and holds its query."""

import json
from collections.abc import Iterator, Mapping
from datetime import datetime
from urllib.parse import parse_qsl, quote, urlencode


def with_query(path: str, /, **query: object) -> str:
    """Set names in the path's query. None takes a name away, and a list repeats it."""
    if not query:
        return path
    address, _, fragment = path.partition("#")
    address, _, old = address.partition("?")
    pairs = [*((name, value) for name, value in parse_qsl(old) if name not in query), *_pairs(query)]
    written = urlencode(pairs, quote_via=quote, safe="/:")
    return address + (f"?{written}" if written else "") + (f"#{fragment}" if fragment else "")


def home() -> str:
    return "/"


def overview(agent: str, **window: object) -> str:
    return with_query("/overview", agent=agent, **window)


def runs(agent: str | None, **filters: object) -> str:
    """The filters are those of the API's list of runs."""
    return with_query("/runs", agent=agent, **filters)


def slice_runs(agent: str, dimension: str, value: str, **filters: object) -> str:
    """The runs that have one value of a dimension."""
    return runs(agent, **slice_filter(dimension, value), **filters)


def slice_filter(dimension: str, value: str) -> dict[str, object]:
    own_filter = dimension in ("model", "agent_version", "tool")
    return {dimension: value} if own_filter else {"attribute": [f"{dimension}={value}"]}


def run(run_id: str, *, step: str | None = None) -> str:
    return with_query(f"/runs/{quote(run_id, safe='')}", step=step)


def comparison(run_id: str, other_id: str | None = None) -> str:
    return with_query(f"{run(run_id)}/compare", other=other_id)


def sessions(agent: str, **filters: object) -> str:
    return with_query("/sessions", agent=agent, **filters)


def session(agent: str, session_id: str) -> str:
    """Browsers resolve an id of dots away, and routes do not match a line break, so such an id goes in the query."""
    if not session_id.strip(".") or not session_id.isprintable():
        return with_query("/sessions/-", agent=agent, id=session_id)
    return with_query(f"/sessions/{quote(session_id, safe='')}", agent=agent)


def export(kind: str, extension: str, **which: object) -> str:
    """A report as a file. `which` holds the fields of the operation that reads it."""
    return with_query(f"/exports/{kind}.{extension}", **which)


def judges(agent: str) -> str:
    return with_query("/judges", agent=agent)


def judge(judge_id: int) -> str:
    return f"/judges/{judge_id}"


def judge_editor(agent: str, judge_id: int | None = None, *, draft: Mapping[str, object] | None = None) -> str:
    """`draft` holds any of a judge's fields, as the API takes them. The editor opens with them filled in, unsaved."""
    path = with_query("/judges/new", agent=agent) if judge_id is None else f"{judge(judge_id)}/edit"
    return with_query(path, draft=json.dumps(draft, ensure_ascii=False) if draft else None)


def rules(agent: str, *, version: int | None = None, rule: str | None = None) -> str:
    """The current rules, or one version of them. `rule` is the id of one to scroll to."""
    return with_query("/rules", agent=agent, version=version) + (f"#rule-{quote(rule, safe='')}" if rule else "")


def rule_editor(agent: str, rule_id: str | None = None, *, version: int | None = None) -> str:
    return with_query("/rules/edit", agent=agent, rule=rule_id, version=version)


def rule_history(agent: str, version: int | None = None) -> str:
    return with_query("/rules/history", agent=agent, version=version)


def rule_check(agent: str, *, run: str | None = None, session: str | None = None) -> str:
    """One run or one session, checked rule by rule."""
    return with_query("/rules/check", agent=agent, run_id=run, session_id=session)


def review(agent: str, *, judge: str | None = None) -> str:
    return with_query("/review", agent=agent, judge=judge)


def behaviors(agent: str) -> str:
    return with_query("/behaviors", agent=agent)


def behavior(behavior_id: int) -> str:
    return f"/behaviors/{behavior_id}"


def incidents(agent: str, **explorer: object) -> str:
    return with_query("/incidents", agent=agent, **explorer)


def incident(incident_id: int) -> str:
    return f"/incidents/{incident_id}"


def report_preview(report_id: int) -> str:
    return f"/incidents/reports/{report_id}"


def public_report(token: str) -> str:
    return f"/public/{token}"


def alerts(agent: str | None = None) -> str:
    return with_query("/alerts", agent=agent)


def alert(alert_id: int) -> str:
    return f"/alerts/{alert_id}"


def automations(agent: str) -> str:
    return with_query("/automations", agent=agent)


def automation_editor(agent: str, **filters: object) -> str:
    """For a new automation, which starts from these filters of the list of runs."""
    return with_query("/automations/new", agent=agent, **filters)


def automation(automation_id: int) -> str:
    return f"/automations/{automation_id}"


def suites(agent: str, *, run: str | None = None) -> str:
    """With `run`, the page offers to add that run to a suite."""
    return with_query("/suites", agent=agent, run=run)


def suite(suite_id: int, *, version: int | None = None) -> str:
    return with_query(f"/suites/{suite_id}", version=version)


def suite_case(suite_id: int, case_id: int | None = None) -> str:
    """With no case, the editor for a new one."""
    return f"{suite(suite_id)}/cases/{case_id or 'new'}"


def tried_change(suite_id: int, replay_id: int) -> str:
    return f"{suite(suite_id)}/replays/{replay_id}"


def test_targets(agent: str) -> str:
    return with_query("/suites/targets", agent=agent)


def test_runs(agent: str, *, suite_id: int | None = None) -> str:
    return with_query("/test-runs", agent=agent, suite_id=suite_id)


def test_run(test_run_id: int) -> str:
    return f"/test-runs/{test_run_id}"


def test_comparison(test_run_id: int, baseline: int | None = None) -> str:
    """With no baseline, against the suite's test run before it."""
    return with_query(f"{test_run(test_run_id)}/compare", baseline=baseline)


def memory(agent: str, **filters: object) -> str:
    """The filters are those of the API's list of entries."""
    return with_query("/memory", agent=agent, **filters)


def entry(entry_id: int, *, version: int | None = None, agent: str | None = None) -> str:
    """`agent` is the member through which a room's entry is seen."""
    return with_query(f"/memory/entries/{entry_id}", version=version, agent=agent)


def branches(agent: str) -> str:
    return with_query("/memory/branches", agent=agent)


def branch(branch_id: int) -> str:
    return f"/memory/branches/{branch_id}"


def rooms(agent: str) -> str:
    return with_query("/memory/rooms", agent=agent)


def briefing(agent: str, **asked: object) -> str:
    return with_query("/memory/briefing", agent=agent, **asked)


def profile(agent: str) -> str:
    return with_query("/memory/profile", agent=agent)


def fixes(agent: str, **filters: object) -> str:
    return with_query("/fixes", agent=agent, **filters)


def repair_policy(agent: str) -> str:
    return with_query("/fixes/policy", agent=agent)


def fix(fix_id: int) -> str:
    return f"/fixes/{fix_id}"


def notes(agent: str | None = None) -> str:
    return with_query("/notes", agent=agent)


def note(note_id: int) -> str:
    return f"/notes/{note_id}"


def settings() -> str:
    return "/settings"


def api_reference() -> str:
    return "/docs"


def sign_in(then: str | None = None) -> str:
    return with_query("/sign-in", next=then)


def _pairs(query: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for name, given in query.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value != "":
                yield name, _written(value)


def _written(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return str(value).lower() if isinstance(value, bool) else str(value)
