"""What should I look at first?"""

from collections.abc import Iterator
from datetime import timedelta

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.behaviors import culprit_of, fix_of
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.periods import period_in
from misstep.assistant.lookups.subjects import agents_of
from misstep.monitor.incidents.views import Incident
from misstep.operations import behaviors, fixes, incidents, overview, runs
from misstep.wire import links
from misstep.wire.wording import counted

SHOWN = 3
RECENT = timedelta(days=2)  # incidents are ranked by their runs within this, so one that has stopped sinks
MOST_RANKED = 10


def what_first(inquiry: Inquiry) -> Iterator[str]:
    unresolved = inquiry(incidents.list_incidents, agent=inquiry.agent, status="unresolved", limit=100).items
    if ranked := _ranked(inquiry, [one for one in unresolved if one.status != "muted"]):
        yield from _first(inquiry, *ranked[0])
        if ranked[1:]:
            yield "**Also open**"
            yield phrases.bullets(f"{_named(inquiry, one)}: {extent}." for one, extent in ranked[1 : SHOWN + 1])
    else:
        yield from _with_no_incident(inquiry)
    if waiting := inquiry(fixes.list_fixes, agent=inquiry.agent, status="waiting", limit=SHOWN).items:
        yield "**Fixes that wait for a decision**"
        yield phrases.bullets(f"{cite(fix.title, links.fix(fix.id))}: {phrases.words(fix.status)}." for fix in waiting)
    if overall := [line for agent in agents_of(inquiry) for line in _overall(inquiry, agent)]:
        yield f"**{str(period_in(inquiry.question, inquiry.now) or 'in the last 14 days').capitalize()}**"
        yield phrases.bullets(overall)


def _ranked(inquiry: Inquiry, unresolved: list[Incident]) -> list[tuple[Incident, str]]:
    """Each with its extent in words. One that somebody has acknowledged is being looked at already."""
    since = (inquiry.now - RECENT).replace(second=0, microsecond=0)
    weighed = []
    for one in sorted(unresolved, key=lambda one: one.last_seen or one.began_at, reverse=True)[:MOST_RANKED]:
        count = inquiry(runs.count_matching_runs, agent=one.agent, behavior=one.behavior_id, since=since).count
        lately = inquiry.cite_last(counted(count, "run")) if count else "no run"
        extent = f"{counted(one.session_count, 'session')} since {one.began_at:%b %d}, {lately} in the last two days"
        weighed.append(((not count, one.status != "open", -count, -one.session_count), one, extent))
    return [(one, extent) for _, one, extent in sorted(weighed, key=lambda each: each[0])]


def _first(inquiry: Inquiry, incident: Incident, extent: str) -> Iterator[str]:
    detail = inquiry(incidents.get_incident, id=incident.id)
    yield f"Start with the {incident.status} incident {_named(inquiry, incident)}: {extent}."
    facts = [f"For example: {phrases.quoted(one.run_id, one.evidence)}" for one in detail.examples[:1]]
    facts += culprit_of(inquiry, incident.agent, detail.segmentation)
    facts += fix_of(inquiry, incident.agent, incident.behavior_id)
    yield from [phrases.bullets(facts)] if facts else []


def _with_no_incident(inquiry: Inquiry) -> Iterator[str]:
    seen = [one for one in inquiry(behaviors.list_behaviors, agent=inquiry.agent, limit=SHOWN).items if one.run_count]
    if seen:
        yield "No incident is open. The commonest behaviors are:"
        yield phrases.bullets(map(phrases.behavior_line, seen))
    elif failed := inquiry(runs.list_runs, agent=inquiry.agent, verdict="fail", limit=SHOWN).items:
        yield "No incident is open, and no failure has repeated lately. The latest failures are:"
        yield phrases.bullets(map(phrases.run_line, failed))
    else:
        yield "No incident is open, and no judge has failed a run."


def _overall(inquiry: Inquiry, agent: str) -> Iterator[str]:
    period = period_in(inquiry.question, inquiry.now)
    summary = inquiry(overview.get_summary, agent=agent, since=period and period.since)
    if summary.rates.failed_runs.total:
        health = f" The health of its latest sessions is {summary.health.score} of 100." if summary.health else ""
        failed = phrases.rate(summary.rates.failed_runs)
        yield f"{inquiry.cite_last(agent)}: {failed} of the graded runs failed.{health}"


def _named(inquiry: Inquiry, incident: Incident) -> str:
    return cite(incident.name, links.incident(incident.id)) + (
        "" if inquiry.agent else f" of {as_text(incident.agent)}"
    )
