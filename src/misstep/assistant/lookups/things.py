"""Tell me about this."""

from collections.abc import Callable, Iterator

from misstep.assistant.citations import as_text
from misstep.assistant.lookups import phrases, runs
from misstep.assistant.lookups.behaviors import about_behavior
from misstep.assistant.lookups.fixes import about_fix, about_fixes
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.judges import about_judge, about_judges
from misstep.assistant.lookups.regressions import about_tests, which_regressed
from misstep.assistant.lookups.slices import about_slice, about_the_list
from misstep.assistant.lookups.subjects import subject_of
from misstep.assistant.operations import notes
from misstep.assistant.shapes import Mention, ThingKind
from misstep.operations import automations, entries
from misstep.wire.wording import counted


def about_the_subject(inquiry: Inquiry) -> Iterator[str]:
    """With a quote, "this" is the quote, which is searched for."""
    if inquiry.quotes and not inquiry.mentions:
        return
    if subject := subject_of(inquiry, *_ANSWERS):
        yield from about(inquiry, subject)
    elif inquiry.place and inquiry.place.kind in _OF_LISTS:
        yield from _OF_LISTS[inquiry.place.kind](inquiry)


def about(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    return _ANSWERS[subject.kind](inquiry, subject)


def _of_automation(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    one = inquiry(automations.get_automation, id=subject.id)
    yield (
        f"The automation {inquiry.cite_last(one.name)} is {'on' if one.enabled else 'off'}, and has fired "
        f"{counted(one.fired, 'time')}. Its action: {as_text(one.action.describe())}. {as_text(one.problem or '')}"
    )


def _of_entry(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    entry = inquiry(entries.get_entry, id=subject.id)
    yield f"Version {entry.version} of {inquiry.cite_last(entry.key)} says: {phrases.reason(entry.text)}"


def _of_note(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    note = inquiry(notes.get_note, id=subject.id)
    yield f"The note {inquiry.cite_last(note.name)} says: {phrases.reason(note.text)}"


def _of_view(inquiry: Inquiry, subject: Mention) -> Iterator[str]:
    filters = inquiry.fields_to_read(subject)
    return about_slice(inquiry, {name: value for name, value in filters.items() if name != "sort"})


_ANSWERS: dict[ThingKind, Callable[[Inquiry, Mention], Iterator[str]]] = {
    **runs.ANSWERS,
    ThingKind.BEHAVIOR: about_behavior,
    ThingKind.INCIDENT: about_behavior,
    ThingKind.JUDGE: about_judge,
    ThingKind.FIX: about_fix,
    ThingKind.SUITE: about_tests,
    ThingKind.TEST_RUN: about_tests,
    ThingKind.AUTOMATION: _of_automation,
    ThingKind.ENTRY: _of_entry,
    ThingKind.NOTE: _of_note,
    ThingKind.VIEW: _of_view,
}
_OF_LISTS = {"runs": about_the_list, "judges": about_judges, "fixes": about_fixes, "suites": which_regressed}
