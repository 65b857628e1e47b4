"""A conversation's rule results, as a part of a document."""

from collections.abc import Iterator

from misstep.exports.document import Block, Card, Excerpt, Figure, Figures, Heading, Note, Table, Tag
from misstep.judging.rules.results import NO_RULE_APPLIED, RuleReport, RuleResult, RuleStatus
from misstep.wire.text import shorten
from misstep.wire.wording import counted

RULES_LISTED = 60  # beside the broken ones; the JSON has them all
RULE_CHARACTERS = 240

_LISTED = {
    RuleStatus.UNVERIFIED: Tag("Unverified", "warn"),
    RuleStatus.NOT_CHECKED: Tag("Not checked", "warn"),
    RuleStatus.FOLLOWED: Tag("Followed", "good"),
}


def rule_blocks(report: RuleReport, *, version: int) -> Iterator[Block]:
    yield Heading("Agent rules", f"Against version {version} of the rules. Those that didn't apply are not listed.")
    yield _counts(report)
    if report.no_rule_applied:
        yield Note(NO_RULE_APPLIED)
    yield from map(_broken, report.broken[:RULES_LISTED])
    if others := [result for status in _LISTED for result in report.having(status)]:
        rows: list[list[str | Tag]] = [
            [_LISTED[one.status], shorten(one.rule.text, RULE_CHARACTERS)] for one in others[:RULES_LISTED]
        ]
        yield Table(headings=["Result", "Rule"], rows=rows, wide=[1])
    if rest := len(others[RULES_LISTED:]) + len(report.broken[RULES_LISTED:]):
        yield Note(f"The JSON export has {counted(rest, 'more rule')}.")


def _counts(report: RuleReport) -> Figures:
    strictness = "–" if report.strictness is None else str(report.strictness)
    doubt = "for review only" if report.for_review_only else ""
    return Figures(
        [
            Figure(label="Strictness", value=strictness, note=doubt, tone="warn"),
            Figure(label="Followed", value=f"{report.counts[RuleStatus.FOLLOWED]:,}"),
            Figure(label="Broken", value=f"{report.counts[RuleStatus.BROKEN]:,}"),
            Figure(label="Didn't apply", value=f"{report.counts[RuleStatus.NOT_APPLICABLE]:,}"),
            Figure(label="Not counted", value=f"{report.uncounted:,}"),
        ]
    )


def _broken(result: RuleResult) -> Card:
    quoted = Excerpt(source="", remark=result.reason, text=result.quote or "")
    return Card(
        title=shorten(result.rule.text, RULE_CHARACTERS), tone="bad", tags=[Tag("Broken", "bad")], excerpts=[quoted]
    )
