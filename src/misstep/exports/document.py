"""The parts that a PDF is made of. `document.typ` has a function for each kind of block."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from misstep.exports.wording import Tone, moment
from misstep.infra.pdf import render_pdf
from misstep.wire.text import clean_text

TEMPLATE = Path(__file__).with_name("document.typ")
LONGEST_TEXT = 2_000  # characters, which is about half a page
MOST_LINES = 30  # of one text

# Controls have no glyph, and an override of direction could make a quote read as something else.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass(frozen=True)
class Tag:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True, kw_only=True)
class Headline:
    """The result, as one large figure with what it means."""

    figure: str
    unit: str
    verdict: str
    tone: Tone
    text: str


@dataclass(frozen=True, kw_only=True)
class Figure:
    label: str
    value: str
    note: str = ""
    tone: Tone = "plain"  # of the note


@dataclass(frozen=True)
class Figures:
    items: Sequence[Figure]


@dataclass(frozen=True)
class Heading:
    text: str
    note: str = ""


@dataclass(frozen=True)
class Note:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Points:
    """Caveats, as a list."""

    items: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """Where it was, what happened, the offending words, and the words that show them to be wrong."""

    source: str
    remark: str
    text: str
    beside: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Advice:
    action: str
    reason: str
    kind: str


@dataclass(frozen=True, kw_only=True)
class Card:
    """One problem."""

    title: str
    tone: Tone
    tags: Sequence[Tag] = ()
    text: str = ""
    excerpts: Sequence[Excerpt] = ()
    advice: Sequence[Advice] = ()


@dataclass(frozen=True, kw_only=True)
class Table:
    """A heading that starts with ">" is for numbers. `wide` names the columns that share the spare width."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str | Tag]]
    wide: Sequence[int] = (0,)


@dataclass(frozen=True, kw_only=True)
class Bar:
    label: str
    share: float | None
    value: str
    note: str


@dataclass(frozen=True)
class Bars:
    items: Sequence[Bar]


@dataclass(frozen=True, kw_only=True)
class Line:
    speaker: str
    text: str
    is_call: bool = False
    result: str = ""
    flagged: bool = False


@dataclass(frozen=True, kw_only=True)
class Dialogue:
    title: str
    lines: Sequence[Line]


Block = Headline | Figures | Heading | Note | Points | Card | Table | Bars | Dialogue


@dataclass(frozen=True, kw_only=True)
class Document:
    kind: str  # such as "Session report"
    title: str
    facts: Sequence[str]
    made_at: datetime
    blocks: Sequence[Block]

    def pdf(self) -> bytes:
        return render_pdf(TEMPLATE, json.dumps(_as_data(self), ensure_ascii=False))


def _as_data(value: Any) -> Any:
    if is_dataclass(value):
        return {"type": type(value).__name__} | {one.name: _as_data(getattr(value, one.name)) for one in fields(value)}
    if isinstance(value, str):
        return _printable(value)
    if isinstance(value, datetime):
        return moment(value)
    return [_as_data(item) for item in value] if isinstance(value, Sequence) else value


def _printable(text: str) -> str:
    lines = [line.rstrip() for line in text[:LONGEST_TEXT].expandtabs(2).splitlines() if line.strip()]
    is_cut = len(text) > LONGEST_TEXT or len(lines) > MOST_LINES
    return _UNPRINTABLE.sub("\ufffd", clean_text("\n".join(lines[:MOST_LINES]))) + (" …" if is_cut else "")
