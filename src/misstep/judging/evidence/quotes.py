"""The one verifier for quotes, whether a check, a model or a rule produced them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from misstep.infra.lazy import lazy_pattern
from misstep.runs.model import Field, Run, Step
from misstep.wire.vocabulary import Kind

SHORTEST_QUOTE = 6  # characters other than white space; fewer prove nothing, unless they are the whole text
LONGEST_QUOTE = 600  # a longer one is cut to its start, which a person will still read

_FIELDS: tuple[Field, ...] = ("output", "error", "input", "name")
_FIELDS_FROM = {first: (first, *(other for other in _FIELDS if other != first)) for first in _FIELDS}
_ELLIPSIS = lazy_pattern(r"\s*(?:\[?\.{3}\]?|\[?…\]?)\s*")
_ONLY_ELLIPSES = lazy_pattern(f"(?>{_ELLIPSIS.pattern})*")
# Models straighten or curl quotation marks and dashes, and drop Markdown emphasis, when they copy.
_SAME_MARKS = {mark: f"[{re.escape(marks)}]" for marks in ("'‘’", '"“”„', "-‐‑–—") for mark in marks}
_IGNORED = r"[\s*`\\]*+"


@dataclass(frozen=True, kw_only=True)
class Quote:
    """Words that someone says are in a run, with whatever is known of their place."""

    text: str
    step_id: str | None = None
    field: Field | None = None
    start: int = 0  # look here first, for words that occur twice


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """A verified quote: `step.text(field)[start:end] == quote`."""

    quote: str
    step_id: str
    field: Field
    start: int
    end: int
    message_index: int | None = None
    entry: str | None = None  # the memory entry, when the step read one
    tool: str | None = None  # the tool, when the step called one
    file: str | None = None  # the coding agent's log that holds the quote
    line: int | None = None


def verify(run: Run, quote: Quote) -> Evidence | None:
    """Find the quote among the run's own steps, trying the named step first.

    Case, white space and typography may differ; words may not. The evidence holds the run's spelling.
    """
    words = quote.text.strip()
    if _ONLY_ELLIPSES.fullmatch(words):
        return None
    if evidence := _first(run, quote, partial(_locate_exactly, words, quote.start)):
        return evidence
    return _first(run, quote, partial(_locate_loosely, list(filter(None, _ELLIPSIS.split(words)))))


def _first(run: Run, quote: Quote, locate: Callable[[str], tuple[int, int] | None]) -> Evidence | None:
    for step, field in _places(run, quote):
        span = locate(step.text(field))
        if span and (evidence := _evidence(step, field, *span)):
            return evidence
    return None


def _places(run: Run, quote: Quote) -> Iterator[tuple[Step, Field]]:
    fields = _FIELDS_FROM[quote.field or "output"]
    for named in (True, False):
        for step in run.steps:
            if (step.id == quote.step_id) is named:
                for field in fields:
                    if step.text(field):
                        yield step, field


def _locate_exactly(words: str, first_from: int, text: str) -> tuple[int, int] | None:
    start = text.find(words, first_from)
    if start < 0:
        start = text.find(words)
    return (start, start + len(words)) if start >= 0 else None


def _locate_loosely(pieces: list[str], text: str) -> tuple[int, int] | None:
    """Every piece of an elided quote must be there, in order. The longest one stands as the evidence."""
    spans, position = [], 0
    for piece in pieces:
        letters = [_SAME_MARKS.get(char) or re.escape(char) for char in re.sub(_IGNORED, "", piece)]
        found = re.compile(_IGNORED.join(letters), re.IGNORECASE).search(text, position)
        if not found:
            return None
        spans.append(found.span())
        position = found.end()
    return max(spans, key=lambda span: span[1] - span[0])


def _evidence(step: Step, field: Field, start: int, end: int) -> Evidence | None:
    text = step.text(field)
    words = text[start : min(end, start + LONGEST_QUOTE)].rstrip()
    if not words or (len("".join(words.split())) < SHORTEST_QUOTE and words != text.strip()):
        return None
    in_result = step.is_call and field in ("output", "error")
    return Evidence(
        quote=words,
        step_id=step.id,
        field=field,
        start=start,
        end=start + len(words),
        message_index=step.result_index if in_result else step.message_index,
        entry=step.name if step.kind is Kind.MEMORY_READ else None,
        tool=step.name or None if step.is_call else None,
        file=step.file,
        line=(step.result_line if in_result else None) or step.line,
    )
