"""The result of `misstep test` as a document to pass on."""

from collections.abc import Iterator

from misstep.cli.terminal import counted
from misstep.exports.document import Block, Card, Document, Excerpt, Heading, Headline, Note, Points, Table, Tag
from misstep.exports.wording import Tone, spoken
from misstep.infra.clock import system_clock
from misstep.judging.rules.results import RuleStatus
from misstep.repair.testing.comparing import Change, Comparison, Standing
from misstep.repair.testing.results import Aspect, CaseResult, Mark, Status, SuiteResult
from misstep.wire.text import shorten

TOP_PROBLEMS = 8
EXAMPLES = 2  # of each
MOST_ROWS = 200  # about eight pages; the JSON has them all
LONGEST_LINE = 220  # characters

_TONES: dict[str, Tone] = {"passed": "good", "improved": "good", "failed": "bad", "regressed": "bad", "error": "orange"}


def result_as_pdf(result: SuiteResult, comparison: Comparison | None) -> bytes:
    rows = [_row(case) for case in sorted(result.cases, key=lambda case: list(Status).index(case.status))[:MOST_ROWS]]
    blocks: list[Block] = [
        _headline(result, comparison),
        *(_changes(comparison) if comparison else ()),
        *_problems(result),
        *_unchecked(result),
        Heading("Cases", f"The worst first: {len(rows):,} of {len(result.cases):,}."),
        Table(headings=["Result", "Case", "Why"], rows=rows, wide=[1, 2]),
    ]
    facts = [f"Against {result.target}" if result.target else "Recorded conversations", result.model or "No model"]
    return Document(kind="Test report", title=result.suite, facts=facts, made_at=system_clock(), blocks=blocks).pdf()


def _tag(word: str) -> Tag:
    return Tag(spoken(word), _TONES.get(word, "warn"))


def _headline(result: SuiteResult, comparison: Comparison | None) -> Headline:
    counts = ", ".join(f"{count:,} {status}" for status, count in result.counts.items() if count)
    since = f" Since the baseline: {counted(len(comparison.regressions), 'regression')}." if comparison else ""
    return Headline(
        figure=f"{result.counts[Status.PASSED]}/{len(result.cases)}",
        unit="cases passed",
        verdict=spoken(result.status),
        tone=_TONES.get(result.status, "warn"),
        text=f"Of {counted(len(result.cases), 'case')}: {counts}.{since}",
    )


def _changes(comparison: Comparison) -> Iterator[Block]:
    changed = [case for case in comparison.cases if case.change not in (Change.UNCHANGED, Change.STILL_FAILING)]
    rows: list[list[str | Tag]] = [
        [_tag(case.change), case.name, _standing(case.before), _standing(case.after)] for case in changed[:MOST_ROWS]
    ]
    yield Heading("Change since the baseline")
    yield Table(headings=["Change", "Case", "Before", "Now"], rows=rows, wide=[1]) if rows else Note("No case changed.")


def _standing(standing: Standing | None) -> str:
    return spoken(standing.status) if standing else "–"


def _having(result: SuiteResult, status: Status) -> list[list[tuple[CaseResult, Mark]]]:
    """The cases in which each expectation, rule or judge had this status, the commonest first."""
    found: dict[tuple[Aspect, str], list[tuple[CaseResult, Mark]]] = {}
    for case in result.cases:
        for key, mark in case.marks.items():
            if mark.status is status:
                found.setdefault(key, []).append((case, mark))
    return sorted(found.values(), key=len, reverse=True)


def _problems(result: SuiteResult) -> Iterator[Block]:
    if problems := _having(result, Status.FAILED)[:TOP_PROBLEMS]:
        yield Heading("Top problems", "The expectations, rules and judges that failed most cases.")
    for alike in problems:
        first = alike[0][1]
        excerpts = [
            Excerpt(source=f"Case: {case.name}", remark=mark.reason, text=mark.evidence.quote if mark.evidence else "")
            for case, mark in alike[:EXAMPLES]
        ]
        tags = [Tag(spoken(first.aspect)), Tag(counted(len(alike), "case"), "bad")]
        yield Card(title=shorten(first.name, LONGEST_LINE), tone="bad", tags=tags, excerpts=excerpts)


def _unchecked(result: SuiteResult) -> Iterator[Block]:
    points = [f"Required: “{shorten(one.rule.text, LONGEST_LINE)}” {one.reason}" for one in result.required_unchecked]
    for alike in [alike for alike in _having(result, Status.UNCHECKED) if alike[0][1].aspect is not Aspect.RULE][
        :TOP_PROBLEMS
    ]:
        mark = alike[0][1]
        points.append(f"“{shorten(mark.name, LONGEST_LINE)}”, in {counted(len(alike), 'case')}. {mark.reason}")
    decided = (RuleStatus.BROKEN, RuleStatus.FOLLOWED)
    if untested := sum(one.status not in decided for one in result.rule_coverage.values()):
        points.append(f"{counted(untested, 'rule')} that no case reached, or that nothing could check.")
    if points:
        yield Heading("What went unchecked")
        yield Points(points)


def _row(case: CaseResult) -> list[str | Tag]:
    flaky = f"Flaky: passed {case.passes} of {len(case.attempts)}. " if case.flaky else ""
    return [_tag(case.status), case.name, flaky + shorten(case.telling.reason, LONGEST_LINE)]
