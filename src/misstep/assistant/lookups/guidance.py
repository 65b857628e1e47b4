"""What is said when there is nothing to look up."""

from collections.abc import Iterator

from misstep.assistant.lookups import phrases
from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.things import about_the_subject

NO_RUNS = "No run has arrived yet. Send some, or import a file with `misstep import`, and ask again."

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


def nothing_is_changed(inquiry: Inquiry) -> Iterator[str]:
    yield "Nothing was changed. With no model the assistant only reads, so do this on the thing's own page."
    yield from about_the_subject(inquiry)
