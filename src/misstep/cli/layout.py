"""Indented paragraphs and labelled rows. Rich's tables draw the same, but cost half as much again as the grading."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.text import Text

GAP = 2  # columns between a label and its text, and of one indent
NARROWEST_TEXT = 20


@dataclass(frozen=True)
class Line:
    """A paragraph. With a label, its later lines hang under its first."""

    text: Text
    indent: int = 0
    label: Text | None = None


def indented(lines: Iterable[Line]) -> list[Line]:
    return [Line(line.text, line.indent + GAP, line.label) for line in lines]


def labelled(rows: Sequence[tuple[str, Text]]) -> list[Line]:
    labels = [Text(label, "cyan") for label, _ in rows]
    width = max((label.cell_len for label in labels), default=0)
    for label in labels:
        label.pad_right(width - label.cell_len)
    return [Line(text, label=label) for label, (_, text) in zip(labels, rows, strict=True)]


def laid_out(console: Console, lines: Iterable[Line], width: int) -> Text:
    return Text("\n").join(piece for line in lines for piece in _wrapped(console, line, width))


def _wrapped(console: Console, line: Line, width: int) -> Iterator[Text]:
    start = Text.assemble(" " * line.indent, line.label or "", " " * GAP if line.label else "")
    hanging = start.cell_len
    room = max(width - hanging, NARROWEST_TEXT)
    pieces = [line.text] if line.text.cell_len <= room else line.text.wrap(console, room, overflow="fold")
    for number, piece in enumerate(pieces):
        whole = Text.assemble(" " * hanging if number else start, piece)
        whole.rstrip()
        yield whole
