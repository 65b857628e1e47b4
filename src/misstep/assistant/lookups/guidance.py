"""What is said when there is nothing to look up."""

import re
from collections.abc import Iterator

from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.judges import about_judges
from misstep.assistant.lookups.subjects import subject_of
from misstep.assistant.lookups.things import about, about_the_subject
from misstep.assistant.shapes import ThingKind

NO_RUNS = "No run has arrived yet. Send some, or import a file with `misstep import`, and ask again."

_OF_GRADING = re.compile(r"\b(?:judge|rubric)", re.IGNORECASE)
_EXAMPLES = (
    "What should I look at first?",
    "What changed this week?",
    "Why did the last run fail?",
    "Where do the failures concentrate?",
    "Which cases regressed?",
)


def what_can_be_asked(inquiry: Inquiry) -> Iterator[str]:
    yield "With no model, any words that your agent or its tools would use are searched for. You can also ask:"
    yield phrases.bullets(_EXAMPLES)


def advice_takes_a_model(inquiry: Inquiry) -> Iterator[str]:
    """Only of a judge or a behavior: "how can I improve it?" of anything else is left to the other answers."""
    subject = subject_of(inquiry, ThingKind.JUDGE, ThingKind.BEHAVIOR)
    if subject or _OF_GRADING.search(inquiry.question):
        yield "Suggesting a better rubric takes a model. Here is what the data shows."
        yield from about(inquiry, subject) if subject else about_judges(inquiry)


def nothing_is_changed(inquiry: Inquiry) -> Iterator[str]:
    yield "Nothing was changed. With no model the assistant only reads, so do this on the thing's own page."
    yield from about_the_subject(inquiry)
