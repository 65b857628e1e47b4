"""The sections of a test report, for a stored test run and for `misstep test` alike. It needs no database."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from misstep.exports.document import Block, Card, Excerpt, Figure, Figures, Heading, Headline, Note, Points, Table, Tag
from misstep.exports.wording import Tone, spoken
from misstep.judging.evidence.quotes import Evidence
from misstep.repair.testing.comparing import Change, Standing
from misstep.repair.testing.results import Aspect, Status
from misstep.wire.text import shorten

TOP_PROBLEMS = 8
EXAMPLES = 2  # of each
CASES_LISTED = 200  # about eight pages; the JSON has them all
LONGEST_LINE = 220  # characters

_TONES: dict[str, Tone] = {
    Status.PASSED: "good",
    Status.FAILED: "bad",
    Status.ERROR: "orange",
    Status.UNCHECKED: "warn",
    Change.REGRESSED: "bad",
    Change.NO_LONGER_CHECKED: "warn",
    Change.IMPROVED: "good",
    "running": "accent",
    "cancelled": "plain",
}


class ChangedCase(Protocol):
    name: str
    change: Change
    edited: bool

    @property
    def before(self) -> Standing | None: ...

    @property
    def after(self) -> Standing | None: ...


@dataclass(frozen=True, kw_only=True)
class CaseRow:
    name: str
    status: Status | None  # None: it has not been graded yet
    reason: str | None
    flaky: bool
    passes: int
    attempts: int


def result_blocks(
    status: str, summary: str, *, cases: int, counts: Mapping[Status, int], before: Mapping[Status, int]
) -> Iterator[Block]:
    figure, tone = f"{counts.get(Status.PASSED, 0)}/{cases}", _TONES.get(status, "warn")
    yield Headline(figure=figure, unit="cases passed", verdict=spoken(status), tone=tone, text=summary)
    yield Figures(
        [
            Figure(
                label=spoken(one),
                value=f"{counts.get(one, 0):,}",
                note=f"{before[one]:,} last time" if one in before else "",
            )
            for one in (Status.PASSED, Status.FAILED, Status.ERROR, Status.UNCHECKED)
        ]
    )


def change_blocks(against: str, cases: Sequence[ChangedCase], caveats: Sequence[str] = ()) -> Iterator[Block]:
    changed = [case for case in cases if case.change not in (Change.UNCHANGED, Change.STILL_FAILING)]
    rows: list[list[str | Tag]] = [
        [_tag(case.change), case.name + (" (edited)" if case.edited else ""), _side(case.before), _side(case.after)]
        for case in changed[:CASES_LISTED]
    ]
    yield Heading("Change since last time", f"Against {against}.")
    yield Table(headings=["Change", "Case", "Before", "Now"], rows=rows, wide=[1]) if rows else Note("No case changed.")
    if caveats:
        yield Points(list(caveats))


def example(case: str, reason: str, evidence: Evidence | None) -> Excerpt:
    return Excerpt(source=f"Case: {case}", remark=reason, text=evidence.quote if evidence else "")


def problem_card(aspect: Aspect, name: str, cases: int, examples: list[Excerpt]) -> Card:
    return Card(
        title=spoken(name) if aspect is Aspect.JUDGE else shorten(name, LONGEST_LINE),
        tone="bad",
        tags=[Tag(spoken(aspect)), Tag("1 case" if cases == 1 else f"{cases:,} cases", "bad")],
        excerpts=examples,
    )


def problem_blocks(cards: Sequence[Card]) -> Iterator[Block]:
    if cards:
        yield Heading("Top problems", "The expectations, rules and judges that failed most cases.")
        yield from cards


def unchecked_blocks(points: list[str]) -> Iterator[Block]:
    if points:
        yield Heading("What went unchecked")
        yield Points(points)


def case_blocks(cases: Sequence[CaseRow]) -> Iterator[Block]:
    """`cases` come worst first."""
    if cases:
        cut = f" The first {CASES_LISTED} of {len(cases):,} are listed." if len(cases) > CASES_LISTED else ""
        yield Heading("Cases", f"The worst first.{cut}")
        yield Table(headings=["Result", "Case", "Why"], rows=[_row(case) for case in cases[:CASES_LISTED]], wide=[1, 2])


def _tag(word: str | None) -> Tag:
    return Tag(spoken(word), _TONES.get(word, "plain")) if word else Tag("Not graded")


def _side(side: Standing | None) -> str:
    if side is None:
        return "–"
    return spoken(side.status) + (f" ({side.passes} of {side.attempts} passed)" if side.attempts > 1 else "")


def _row(case: CaseRow) -> list[str | Tag]:
    flaky = f"Flaky: {case.passes} of {case.attempts} attempts passed. " if case.flaky else ""
    return [_tag(case.status), case.name, flaky + shorten(case.reason or "", LONGEST_LINE)]
