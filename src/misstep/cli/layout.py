"""Indented paragraphs and labelled rows. Rich's tables and its wrapping draw the same, at half the cost of grading."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment, Segments
from rich.style import Style

from misstep.wire.vocabulary import Kind

WIDEST = 120  # columns; longer lines are hard to read
GAP = 2  # columns between a label and its text, and of one indent
NARROWEST_TEXT = 20
SPEAKERS = {Kind.USER: "user", Kind.LLM: "agent", Kind.RESPONSE: "agent"}  # the label of what a step says

Span = tuple[str, str]  # text on one line, and its style


@dataclass(slots=True)
class Line:
    """A paragraph. With a label, its later lines hang under its first."""

    spans: Sequence[Span] = ()
    indent: int = 0
    label: str = ""


BLANK = Line()


def indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(line.spans, line.indent + GAP, line.label) for line in lines]


def labelled(rows: Sequence[tuple[str, Sequence[Span]]]) -> list[Line]:
    width = max((cell_len(label) for label, _ in rows), default=0)
    return [Line(spans, label=set_cell_size(label, width)) for label, spans in rows]


def laid_out(lines: Iterable[Line], width: int) -> Segments:
    spans = (span for line in lines for span in _wrapped(line, width))
    return Segments([Segment(text, Style.parse(style) if style else None) for text, style in spans if text])


def _wrapped(line: Line, width: int) -> Iterator[Span]:
    hanging = line.indent + (cell_len(line.label) + GAP if line.label else 0)
    plain = "".join([text for text, _ in line.spans])
    for start, end in _rows(plain, max(width - hanging, NARROWEST_TEXT)):
        if line.label and not start:
            yield from ((" " * line.indent, ""), (line.label, "cyan"), (" " * GAP, ""))
        else:
            yield " " * hanging if end else "", ""
        for text, style in line.spans:
            yield text[max(start, 0) : max(end, 0)], style
            start, end = start - len(text), end - len(text)
        yield "\n", ""


def _rows(text: str, room: int) -> Iterator[tuple[int, int]]:
    """Where each row starts and ends: at a space, or inside a word that is longer than a row."""
    start, end = 0, len(text.rstrip())
    while (fits := start + _fitting(text[start : start + room], room)) < end:
        space = text.rfind(" ", start + 1, fits + 1)
        cut = fits if space < 0 else space
        yield start, start + len(text[start:cut].rstrip())
        start = cut + 1 if text.startswith(" ", cut) else cut
    yield start, end


def _fitting(text: str, room: int) -> int:
    """How many of the characters fit. Some take two columns."""
    return len(text) if cell_len(text) <= room else len(set_cell_size(text, room).removesuffix(" "))
