"""What changed this week?"""

from collections.abc import Iterator

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.periods import Period, period_in
from misstep.assistant.lookups.subjects import agents_of, behavior_meant, refers_back, subject_of, topic_of
from misstep.assistant.shapes import ThingKind
from misstep.infra.stats import Rate
from misstep.monitor.behaviors.views import Behavior
from misstep.operations import behaviors, fixes, incidents, overview, runs
from misstep.wire import links
from misstep.wire.wording import counted

SHOWN = 5
WEEK = 7


def what_changed(inquiry: Inquiry) -> Iterator[str]:
    period = period_in(inquiry.question, inquiry.now)
    if not period and subject_of(inquiry, ThingKind.RUN, ThingKind.SESSION):
        return  # "What happened?", asked of a run
    period = period or Period(WEEK, inquiry.now)
    if (topic_of(inquiry) or refers_back(inquiry)) and (behavior := behavior_meant(inquiry)):
        yield _trend_of(inquiry, behavior, period)
        return
    for agent in agents_of(inquiry):
        yield _headline(inquiry, agent, period)
        if lines := [*_behaviors(inquiry, agent, period), *_events(inquiry, agent, period)]:
            yield phrases.bullets(lines)


def _headline(inquiry: Inquiry, agent: str, period: Period) -> str:
    now = inquiry(overview.get_summary, agent=agent, since=period.since).rates.failed_runs
    before = inquiry(overview.get_summary, agent=agent, **period.before).rates.failed_runs
    if not now.total:
        return f"**{as_text(agent)}** has no graded run {period}."
    return f"**{as_text(agent)}** failed {_compared(inquiry, period, before, now, agent=agent, verdict='fail')}"


def _trend_of(inquiry: Inquiry, behavior: Behavior, period: Period) -> str:
    before = inquiry(behaviors.get_behavior, id=behavior.id, **period.before).share
    now = inquiry(behaviors.get_behavior, id=behavior.id, since=period.since).share
    name = inquiry.cite_last(behavior.name)
    last = f" It was last seen on {behavior.last_seen:%b %d}." if behavior.last_seen else ""
    if not now.total:
        return f"No run was graded for {name} {period}.{last}"
    return (
        f"{name} shows in {_compared(inquiry, period, before, now, agent=behavior.agent, behavior=behavior.id)}{last}"
    )


def _compared(inquiry: Inquiry, period: Period, before: Rate, now: Rate, **counted_runs: object) -> str:
    inquiry(runs.count_matching_runs, **counted_runs, since=period.since)
    failed = f"{inquiry.cite_last(phrases.rate(now))} of the graded runs {period}"
    if not before.total:
        return f"{failed}. There are no earlier ones to compare with."
    inquiry(runs.count_matching_runs, **counted_runs, **period.before)
    earlier = f"{inquiry.cite_last(phrases.rate(before))} in the {counted(period.days, 'day')} before"
    if direction := _direction(before, now):
        return f"{failed}, {direction} from {earlier}."
    return f"{failed}, against {earlier}. Chance alone could explain that."


def _behaviors(inquiry: Inquiry, agent: str, period: Period) -> list[str]:
    before = {one.id: one for one in inquiry(behaviors.list_behaviors, agent=agent, limit=100, **period.before).items}
    lines = []
    for one in inquiry(behaviors.list_behaviors, agent=agent, limit=100, since=period.since).items:
        name, was = cite(one.name, links.behavior(one.id)), before[one.id].share if one.id in before else None
        if one.share.count and one.first_seen and one.first_seen >= period.since:
            lines.append(f"New: {name}, in {phrases.rate(one.share)} of the runs.")
        elif was and (direction := _direction(was, one.share)):
            lines.append(f"{direction.capitalize()}: {name}, from {phrases.rate(was)} to {phrases.rate(one.share)}.")
    return lines[:SHOWN]


def _events(inquiry: Inquiry, agent: str, period: Period) -> list[str]:
    lines = []
    for one in inquiry(incidents.list_incidents, agent=agent, limit=100).items:
        what, moment = ("resolved", one.resolved_at) if one.resolved_at else ("opened", one.opened_at)
        if moment >= period.since:
            lines.append((moment, f"Incident {what}: {cite(one.name, links.incident(one.id))}."))
    for fix in inquiry(fixes.list_fixes, agent=agent, status="shipped", limit=100).items:
        if fix.moved_at >= period.since:
            lines.append((fix.moved_at, f"Fix {phrases.words(fix.status)}: {cite(fix.title, links.fix(fix.id))}."))
    return [f"{moment:%b %d}. {line}" for moment, line in sorted(lines, reverse=True)[:SHOWN]]


def _direction(before: Rate, now: Rate) -> str | None:
    """Only where the two 95% intervals do not meet."""
    if before.high is None or before.low is None or now.high is None or now.low is None:
        return None
    return "up" if now.low > before.high else "down" if now.high < before.low else None
