"""What a question is about: what it mentions or names, else what the page shows, else what is pinned.

Last comes what the answer before began with, for a question such as "why?" or "where does it happen?".
"""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from misstep.assistant.lookups.inquiry import Inquiry
from misstep.assistant.lookups.periods import without_period
from misstep.assistant.places import Place
from misstep.assistant.shapes import Mention, ThingKind
from misstep.infra.words import words_of
from misstep.memory.terms import FILLERS, stem
from misstep.monitor.behaviors.views import Behavior
from misstep.operations.behaviors import get_behavior, list_behaviors
from misstep.operations.incidents import get_incident
from misstep.operations.overview import list_agent_names
from misstep.operations.runs import get_run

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
        "users wrong describe detail details else evidence explain here mean means more ok okay page pls proof rn "
        "again before since summarise summarize"
    )
)
# They tell which kind of question it is. Only a search may take them for a topic, as in "changed address".
_OF_A_KIND = frozenset(
    words_of(
        "affected better break breakdown change changed changes come coming common compare compared cost costliest "
        "decision different down expensive fix fixed fixes getting gotten help helped improving incident incidents "
        "issue issues last latest longest new newest now number open pass per previous problem problems rate segment "
        "ship slow slowest spend spent stop stopped success tokens total trend trending trends up versus vs wait "
        "waiting waits week work worked working works worse worst error"
    )
)
_REFERS_BACK = re.compile(
    r"\b(?:it|its|this|that|those|them)\b"
    r"|^\W*(?:and )?(?:why|where|when)\W*$"
    r"|\b(?:more|examples?|details?|evidence|proof|a fix)\W*$",
    re.I,
)


def subject_of(inquiry: Inquiry, *kinds: ThingKind) -> Mention | None:
    return next((one for one in _candidates(inquiry) if one.kind in kinds), None)


def agents_of(inquiry: Inquiry) -> list[str]:
    if inquiry.agent:
        return [inquiry.agent]
    return inquiry(list_agent_names, limit=MOST_AGENTS).items


def refers_back(inquiry: Inquiry) -> bool:
    return bool(_REFERS_BACK.search(without_period(inquiry.question)))


def topic_of(inquiry: Inquiry, besides: Collection[str] = ()) -> list[str]:
    """The terms of a question whose kind is known: "refund" in "is the refund problem getting worse?"."""
    named = _NAMED.sub(" ", inquiry.question)
    return list(
        terms_of(named, _OF_A_KIND.union(besides, (f"{word}s" for word in besides), words_of(inquiry.agent or "")))
    )


def behavior_meant(inquiry: Inquiry, besides: Collection[str] = ()) -> Behavior | None:
    """The one that is mentioned, else the one that the question's own words name, else that of the subject."""
    topic = [] if inquiry.mentions else topic_of(inquiry, besides)
    if named := behaviors_named(inquiry, topic) if topic else []:
        return named[0]
    subject = subject_of(inquiry, ThingKind.BEHAVIOR, ThingKind.INCIDENT, ThingKind.RUN)
    if not subject:
        return None
    ids: list[int | str] = [subject.id]
    if subject.kind is ThingKind.INCIDENT:
        ids = [inquiry(get_incident, id=subject.id).behavior_id]
    elif subject.kind is ThingKind.RUN:
        ids = [one.id for one in inquiry(get_run, id=subject.id).behaviors]
    return inquiry(get_behavior, id=ids[0]) if ids else None


def terms_of(text: str, besides: Collection[str] = ()) -> dict[str, str]:
    """The telling words, each under the start that its other forms share: "refunds" under "refund"."""
    telling = [word for word in words_of(without_period(text)) if word not in _ASKING and word not in besides]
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
    if refers_back(inquiry):
        cited = (Place.of(one.url).entity for one in inquiry.cited if one.verified)
        yield from islice(filter(None, cited), 1)


def _shared_start(word: str) -> str:
    start = stem(word)
    while not word.startswith(start):
        start = start[:-1]
    return start or word
