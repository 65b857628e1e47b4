"""What a question is about: what it mentions or names, else what the page shows, else what is pinned."""

import re
from collections.abc import Iterator, Sequence

from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.periods import without_period
from misstep.assistant.shapes import Mention, ThingKind
from misstep.infra.words import words_of
from misstep.memory.terms import FILLERS, stem
from misstep.monitor.behaviors.views import Behavior
from misstep.operations.behaviors import list_behaviors
from misstep.operations.overview import list_agent_names

MOST_AGENTS = 20  # that a question about all of them looks at
MOST_TERMS = 4

_NAMED = re.compile(
    r"\b(?P<run>[0-9a-f]{32})\b|\b(?P<kind>behaviou?r|incident|judge|fix|suite|test run) #?(?P<id>[0-9]{1,9})\b", re.I
)
# They make a sentence a question to Misstep, and say nothing of its subject.
_ASKING = FILLERS | frozenset(
    words_of(
        "agent agents all anybody anyone anything ask asked asking asks behavior behaviors behaviour behaviours case "
        "cases concentrate concentrated concentrates conversation conversations customer customers ever example "
        "examples fail failed failing fails failure failures find get give go going got happen happened happening "
        "happens keep keeps lately list many mention mentions most no not occur occurs often recent recently run runs "
        "said say saying says search see session sessions show somebody someone still time times trace traces user "
        "users wrong"
    )
)


def subject_of(inquiry: Inquiry, *kinds: ThingKind) -> Mention | None:
    return next((one for one in _candidates(inquiry) if one.kind in kinds), None)


def agents_of(inquiry: Inquiry) -> list[str]:
    if inquiry.agent:
        return [inquiry.agent]
    names = inquiry(list_agent_names, limit=1000).items
    return [name for name in names if name.casefold() in inquiry.question.casefold()] or names[:MOST_AGENTS]


def terms_of(text: str) -> dict[str, str]:
    """The telling words, each under the start that its other forms share: "refunds" under "refund"."""
    telling = [word for word in words_of(without_period(text)) if word not in _ASKING]
    return dict(list({_shared_start(word): word for word in telling}.items())[:MOST_TERMS])


def terms_held(text: str, terms: Sequence[str]) -> int:
    held = words_of(text)
    return sum(any(word.startswith(term) for word in held) for term in terms)


def behaviors_named(inquiry: Inquiry, terms: Sequence[str]) -> list[Behavior]:
    """Those whose names hold the most of the terms, the largest first."""
    found = inquiry(list_behaviors, agent=inquiry.agent, limit=100).items
    held = {one.id: terms_held(f"{one.name} {one.description or ''}", terms) for one in found}
    return [one for one in found if held[one.id] == max(1, *held.values()) and one.run_count]


def _candidates(inquiry: Inquiry) -> Iterator[Mention]:
    yield from inquiry.mentions
    for found in _NAMED.finditer(inquiry.question):
        kind = (found["kind"] or "run").lower().replace("our", "or").replace(" ", "_")
        yield Mention(kind=ThingKind(kind), id=found["id"] or found["run"])
    if (place := inquiry.place) and place.entity:
        if place.step and re.search(r"\b(?:step|span)\b", inquiry.question, re.IGNORECASE):
            yield Mention.model_construct(kind=ThingKind.STEP, id=place.identity[1])
        yield place.entity
    yield from reversed(inquiry.pins)


def _shared_start(word: str) -> str:
    start = stem(word)
    while not word.startswith(start):
        start = start[:-1]
    return start or word
