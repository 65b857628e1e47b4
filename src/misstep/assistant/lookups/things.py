"""Tell me about this."""

from collections.abc import Callable, Iterator

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases, runs
from misstep.assistant.lookups.behaviors import about_behavior
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.regressions import about_tests
from misstep.assistant.lookups.subjects import subject_of
from misstep.assistant.shapes import Mention, ThingKind
from misstep.monitor.alerts.wording import counted
from misstep.operations import fixes, grading, judges
from misstep.wire import links

SHOWN = 3


def about_the_subject(inquiry: Inquiry) -> Iterator[str]:
    if subject := subject_of(inquiry, *_ANSWERS):
        yield from _ANSWERS[subject.kind](inquiry, subject)


def _of_judge(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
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


def _of_fix(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    fix = inquiry(fixes.get_fix, id=subject.id)
    yield f"The fix {inquiry.cite_last(fix.title)} stands at: {phrases.words(fix.status)}. {as_text(fix.reason)}"
    facts = [f"Its lever is {fix.lever}. {' '.join(map(as_text, fix.reasons))}"]
    facts += [f"It sets {as_text(entry.name)} to: {phrases.reason(entry.text)}" for entry in fix.draft.entries[:SHOWN]]
    facts += [f"It asks for this change: {phrases.reason(fix.draft.handoff.change)}"] if fix.draft.handoff else []
    facts += [f"It is for {cite('this behavior', links.behavior(fix.behavior_id))}."] if fix.behavior_id else []
    facts += [f"What you can do now: {', '.join(fix.allowed)}."] if fix.allowed else []
    yield phrases.bullets(facts)


_ANSWERS: dict[ThingKind, Callable[[Inquiry, Mention], Iterator[str]]] = {
    **runs.ANSWERS,
    ThingKind.BEHAVIOR: about_behavior,
    ThingKind.INCIDENT: about_behavior,
    ThingKind.JUDGE: _of_judge,
    ThingKind.FIX: _of_fix,
    ThingKind.SUITE: about_tests,
    ThingKind.TEST_RUN: about_tests,
}
