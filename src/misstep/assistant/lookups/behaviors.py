"""Where does this behavior concentrate, and what is it?"""

from collections.abc import Iterator

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.periods import period_in
from misstep.assistant.lookups.subjects import behavior_meant, behaviors_named, subject_of, topic_of
from misstep.assistant.shapes import Mention, ThingKind
from misstep.monitor.incidents.segmentation.explorer import Segmentation
from misstep.monitor.incidents.segmentation.ranking import Segment
from misstep.operations import behaviors, fixes, incidents, runs
from misstep.wire import links
from misstep.wire.wording import counted

SHOWN = 3
EXAMINED = 6

_CONCENTRATES = "It concentrates in"


def where_it_concentrates(inquiry: Inquiry) -> Iterator[str]:
    """With no behavior named, it is asked of the commonest, of which those that do concentrate come first."""
    named = [] if inquiry.mentions else behaviors_named(inquiry, topic_of(inquiry))
    if not named and (subject := subject_of(inquiry, ThingKind.BEHAVIOR, ThingKind.INCIDENT)):
        yield from about_behavior(inquiry, subject, with_examples=False)
        return
    common = named or [one for one in inquiry(behaviors.list_behaviors, agent=inquiry.agent).items if one.run_count]
    mentions = [Mention(kind=ThingKind.BEHAVIOR, id=str(one.id)) for one in common[:EXAMINED]]
    answers = [list(about_behavior(inquiry, mention, with_examples=False)) for mention in mentions]
    for answer in sorted(answers, key=lambda answer: _CONCENTRATES not in answer[-1])[:SHOWN]:
        yield from answer


def whether_it_recurs(inquiry: Inquiry) -> Iterator[str]:
    if behavior := behavior_meant(inquiry):
        yield from about_behavior(inquiry, Mention(kind=ThingKind.BEHAVIOR, id=str(behavior.id)))
    elif subject := subject_of(inquiry, ThingKind.RUN):
        yield f"{cite('This run', links.run(subject.id))} is part of no behavior, so no run is known to be like it."


def about_behavior(inquiry: Inquiry, subject: Mention, *, with_examples: bool = True) -> Iterator[str]:
    if subject.kind is ThingKind.INCIDENT:
        incident = inquiry(incidents.get_incident, id=subject.id)
        extent = f"{counted(incident.session_count, 'session')} since {incident.began_at:%b %d}"
        yield f"The incident {inquiry.cite_last(incident.name)} is {incident.status}, with {extent}."
        agent, segmentation, examples = incident.agent, incident.segmentation, incident.examples
    else:
        period = period_in(inquiry.question, inquiry.now)
        window = {"since": period.since} if period else {}
        behavior = inquiry(behaviors.get_behavior, id=subject.id, **window)
        seen = f"{phrases.rate(behavior.share)} of the graded runs {period or 'in the last 14 days'}"
        first = f" It was first seen on {behavior.first_seen:%b %d}." if behavior.first_seen else ""
        yield f"{inquiry.cite_last(behavior.name)} shows in {seen}.{first}"
        agent, examples = behavior.agent, behavior.examples
        segmentation = inquiry(incidents.segment_behavior, id=behavior.id, **window)
    facts = culprit_of(inquiry, agent, segmentation) or [f"{as_text(segmentation.summary).rstrip('.')}."]
    if with_examples:
        facts += [
            f"{phrases.quoted(one.run_id, one.evidence)} {phrases.reason(one.reason)}" for one in examples[:SHOWN]
        ]
        facts += fix_of(inquiry, agent, segmentation.behavior_id)
    yield phrases.bullets(facts)


def fix_of(inquiry: Inquiry, agent: str, behavior_id: int) -> list[str]:
    """One sentence if the behavior has a fix, and none otherwise."""
    latest = inquiry(fixes.list_fixes, agent=agent, behavior=behavior_id, limit=1).items
    return [f"Its {cite('fix', links.fix(fix.id))} stands at: {phrases.words(fix.status)}." for fix in latest]


def culprit_of(inquiry: Inquiry, agent: str, segmentation: Segmentation) -> list[str]:
    """One sentence if a slice stands out, and none otherwise."""
    if not (culprit := segmentation.culprit):
        return []
    among = f" that called {as_text(segmentation.among_callers_of)}" if segmentation.among_callers_of else ""
    where = _slice(inquiry, agent, segmentation, culprit)
    rates = f"{phrases.rate(culprit.rate)} of those sessions{among}, against {phrases.rate(culprit.rest)} of the rest"
    return [f"{_CONCENTRATES} {where}: {rates}{', estimated from a sample' if segmentation.estimated else ''}."]


def _slice(inquiry: Inquiry, agent: str, segmentation: Segmentation, segment: Segment) -> str:
    filters = links.slice_filter(segment.dimension, segment.value)
    window = {"since": segmentation.since, "until": segmentation.until}
    inquiry(runs.count_matching_runs, agent=agent, behavior=segmentation.behavior_id, **filters, **window)
    return inquiry.cite_last(f"{segment.dimension.replace('_', ' ')} {segment.value}")
