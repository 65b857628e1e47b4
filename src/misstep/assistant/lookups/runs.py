"""Why did this run fail?"""

from collections.abc import Iterator

from misstep.assistant import own_tools
from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.subjects import subject_of
from misstep.assistant.shapes import Mention, ThingKind
from misstep.judging.grading.views import StoredVerdict
from misstep.monitor.search.detail import RunDetail
from misstep.operations import runs, sessions
from misstep.wire import links
from misstep.wire.text import to_text
from misstep.wire.vocabulary import Engine, Outcome, Result
from misstep.wire.wording import counted

SHOWN = 5


def why_it_failed(inquiry: Inquiry) -> Iterator[str]:
    if subject := subject_of(inquiry, *ANSWERS):
        yield from ANSWERS[subject.kind](inquiry, subject)


def about_run(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    run = inquiry(runs.get_run, id=subject.id)
    name = inquiry.cite_last("This run")
    if fails := phrases.fails_of(run):
        claimed = ", though the agent reported a success" if run.outcome is Outcome.SUCCESS else ""
        yield f"{name} failed {counted(len(fails), 'judge')}{claimed}."
        yield phrases.bullets(map(_fail, fails))
    else:
        yield from _with_no_fail(name, run)
    if failed := [step for step in run.steps if step.error][:SHOWN]:
        yield "**Steps with an error**"
        named = ((cite(step.name or step.kind, links.run(run.id, step=step.id)), step.error or "") for step in failed)
        yield phrases.bullets(f"{link}: {phrases.reason(error)}" for link, error in named)
    for behavior in run.behaviors[:SHOWN]:
        yield f"It is part of the behavior {cite(behavior.name, links.behavior(behavior.id))}."


def _fail(verdict: StoredVerdict) -> str:
    others = verdict.evidence[1:2]
    against = f" The record has {phrases.quoted(verdict.run_id, others)}." if others else ""
    excused = " A person has labelled it a pass." if verdict.label is Result.PASS else ""
    said = f"{phrases.quoted(verdict.run_id, verdict.evidence)} {phrases.reason(verdict.reason)}"
    return f"**{phrases.words(verdict.judge).capitalize()}**: {said}{against}{excused}"


def _with_no_fail(name: str, run: RunDetail) -> Iterator[str]:
    if not run.verdicts:
        yield f"{name} has no verdict. {' '.join(as_text(one.explanation) for one in run.absences[:1])}"
        return
    unread = all(one.engine is Engine.CHECK for one in run.verdicts)
    yield (
        f"{name} failed no judge."
        + " Only checks graded it, and they see only the kinds of fault that they know." * unread
    )
    if doubts := [one for one in run.verdicts if one.verdict is not Result.PASS]:
        yield phrases.bullets(
            f"{phrases.words(one.judge)}, {one.verdict}: {phrases.reason(one.reason)}" for one in doubts
        )


def _of_step(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    run_id, _, step_id = subject.id.partition("/")
    step = inquiry(own_tools.read_step, run_id=run_id, step_id=step_id).step
    name = f" named {as_text(step.name)}" if step.name else ""
    yield f"{cite('This step', links.run(run_id, step=step.id))} is of the kind {phrases.words(step.kind)}{name}."
    parts = {"Input": step.input, "Output": step.output, "Error": step.error}
    lines = [f"{label}: {phrases.reason(to_text(part))}" for label, part in parts.items() if part is not None]
    fails = phrases.fails_of(inquiry(runs.get_run, id=run_id))
    quoting = [_fail(one) for one in fails if any(evidence.step_id == step.id for evidence in one.evidence)]
    yield phrases.bullets([*lines, *(quoting or ["No judge quotes it as evidence of a failure."])])


def _of_session(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    report = inquiry(sessions.get_session, id=subject.id, agent=subject.agent or inquiry.agent)
    yield f"{inquiry.cite_last('This session')} has a health of {report.health_score}. {as_text(report.summary)}"
    if report.findings:
        yield phrases.bullets(
            f"**{as_text(one.title)}** ({one.severity})"
            + "".join(f": {phrases.quoted(quote.run_id, [quote])}" for quote in one.quotes[:1])
            for one in report.findings[:SHOWN]
        )


ANSWERS = {ThingKind.RUN: about_run, ThingKind.STEP: _of_step, ThingKind.SESSION: _of_session}
