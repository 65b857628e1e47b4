"""Is there a fix, and did it work?"""

from collections.abc import Iterator

from misstep.assistant.citations import as_text, cite
from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.subjects import behavior_meant, subject_of, terms_held, topic_of
from misstep.assistant.shapes import Mention, ThingKind
from misstep.operations import fixes
from misstep.repair.fixes.views import Fix
from misstep.wire import links

SHOWN = 3
LISTED = 8


def about_fixes(inquiry: Inquiry) -> Iterator[str]:
    topic = topic_of(inquiry)
    if not topic and "fixes" not in inquiry.question.lower():
        if subject := subject_of(inquiry, ThingKind.FIX):
            yield from about_fix(inquiry, subject)
            return
        if behavior := behavior_meant(inquiry):
            latest = inquiry(fixes.list_fixes, behavior=behavior.id, limit=1).items
            if not latest:
                yield f"{cite(behavior.name, links.behavior(behavior.id))} has no fix yet. Its page can propose one."
            for fix in latest:
                yield from about_fix(inquiry, Mention(kind=ThingKind.FIX, id=str(fix.id)))
            return
    status = "waiting" if "wait" in inquiry.question.lower() else None
    found = inquiry(fixes.list_fixes, agent=inquiry.agent, status=status, limit=100).items
    if found := [fix for fix in found if not topic or terms_held(fix.title, topic)]:
        yield phrases.bullets(map(_line, found[:LISTED]))
        yield from [f"The Fixes tab has {len(found) - LISTED} more."] if found[LISTED:] else []
    elif not topic:
        yield "No fix waits for a decision." if status else "No fix has been proposed yet."


def about_fix(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    fix = inquiry(fixes.get_fix, id=subject.id)
    yield f"The fix {inquiry.cite_last(fix.title)} stands at: {phrases.words(fix.status)}. {as_text(fix.reason)}"
    facts = [f"Its lever is {fix.lever}. {' '.join(map(as_text, fix.reasons))}"]
    facts += [f"It sets {as_text(entry.name)} to: {phrases.reason(entry.text)}" for entry in fix.draft.entries[:SHOWN]]
    facts += [f"It asks for this change: {phrases.reason(fix.draft.handoff.change)}"] if fix.draft.handoff else []
    facts += [f"It is for {cite('this behavior', links.behavior(fix.behavior_id))}."] if fix.behavior_id else []
    facts += [f"What you can do now: {', '.join(fix.allowed)}."] if fix.allowed else []
    yield phrases.bullets(facts)


def _line(fix: Fix) -> str:
    return f"{cite(fix.title, links.fix(fix.id))}: {phrases.words(fix.status)}. {phrases.reason(fix.reason)}"
