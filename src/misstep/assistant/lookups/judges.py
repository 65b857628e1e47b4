"""Which judge fails the most runs, and how accurate is this one?"""

from collections.abc import Iterator

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.periods import period_in
from misstep.assistant.lookups.runs import about_run
from misstep.assistant.lookups.subjects import agents_of, refers_back, subject_of
from misstep.assistant.shapes import Mention, ThingKind
from misstep.operations import grading, judges, overview
from misstep.wire import links
from misstep.wire.wording import counted

SHOWN = 3


def about_judges(inquiry: Inquiry) -> Iterator[str]:
    """Asked of a run, "which judge failed it?" is about that run."""
    if refers_back(inquiry) and (run := subject_of(inquiry, ThingKind.RUN)):
        yield from about_run(inquiry, run)
        return
    period = period_in(inquiry.question, inquiry.now)
    for agent in agents_of(inquiry):
        found = inquiry(overview.get_summary, agent=agent, since=period and period.since).by_judge
        yield f"The fail rate of each judge of **{as_text(agent)}** {period or 'in the last 14 days'}:"
        yield phrases.bullets(
            f"{cite(one.judge, links.judge(one.judge_id))}: {phrases.rate(one.fail_rate)}"
            for one in sorted(found, key=lambda one: -one.fail_rate.count)
        )
    yield "Only labels show which fails are false alarms. The Review tab draws some to label."


def about_judge(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    judge = inquiry(judges.get_judge, id=subject.id)
    name, report = inquiry.cite_last(judge.name), inquiry(judges.get_judge_report, id=judge.id)
    yield f"{name} graded {counted(report.runs_graded, 'run')} in the last 14 days."
    yield f"Its fail rate is {phrases.rate(report.fail_rate)}."
    precision = report.accuracy.precision
    if precision.total:
        yield f"Of its fails that people labelled, they agreed with {phrases.rate(precision)}."
    else:
        yield "Nobody has labelled its fails, so how often it is right is unknown. The Review tab draws some to label."
    fails = inquiry(grading.list_verdicts, agent=judge.agent, judge=judge.name, verdict="fail", limit=SHOWN).items
    if fails:
        yield "**Its latest fails**"
        yield phrases.bullets(
            f"{phrases.quoted(one.run_id, one.evidence)} {phrases.reason(one.reason)}" for one in fails
        )
