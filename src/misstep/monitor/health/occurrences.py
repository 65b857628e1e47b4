"""A finding's evidence arranged for showing: each sentence beside the quotes that it rests on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from misstep.judging.diagnostics.report import Citation, Finding

_COMPARED = 40  # characters; a sentence holds only the start of a long quote
_TIME = re.compile(r"\d{4}-\d\d-\d\dT(\d\d:\d\d:\d\d)Z(?=\.$)")


@dataclass(frozen=True, kw_only=True)
class Occurrence:
    text: str  # what happened, without the time and the quote that `offending` gives
    offending: Citation | None = None  # None for a sentence that only counts further occurrences
    supporting: Sequence[Citation] = ()


def occurrences_of(finding: Finding) -> list[Occurrence]:
    """`finding.quotes` holds each sentence's offending quote, followed by what shows it to be wrong."""
    places: list[int | None] = []
    for sentence in finding.evidence:
        after = max((place for place in places if place is not None), default=-1)
        later = range(after + 1, len(finding.quotes))
        places.append(next((place for place in later if _ends(sentence, finding.quotes[place])), None))
    starts = [place for place in places if place is not None]
    ends = dict(zip(starts, [*starts[1:], None], strict=False))
    return [
        _the_rest(sentence) if place is None else _occurrence(sentence, finding.quotes[place : ends[place]])
        for sentence, place in zip(finding.evidence, places, strict=True)
    ]


def _the_rest(sentence: str) -> Occurrence:
    """Programs read the sentence too, so its time is in RFC 3339. People get it as beside the quotes."""
    return Occurrence(text=_TIME.sub(r"\1 UTC", sentence))


def _opening(citation: Citation) -> str:
    return " “" + " ".join(citation.quote.split())[:_COMPARED]


def _ends(sentence: str, citation: Citation) -> bool:
    when = sentence.partition(": ")[0].replace(",", " ").split()
    return str(citation.turn) in when and _opening(citation) in sentence


def _occurrence(sentence: str, quotes: Sequence[Citation]) -> Occurrence:
    what = sentence.partition(": ")[2].rpartition(_opening(quotes[0]))[0]
    return Occurrence(text=what, offending=quotes[0], supporting=quotes[1:])
