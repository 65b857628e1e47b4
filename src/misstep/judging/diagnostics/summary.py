"""A report in one paragraph, for someone who will not read the rest."""

from collections.abc import Sequence
from functools import cache

from misstep.judging.diagnostics.health import band_of
from misstep.judging.diagnostics.phrasing import fault_kinds, listed, phrase
from misstep.judging.diagnostics.report import Assessed, Assessment, Finding, Pattern

TOLD = 3  # kinds of problem that are spelled out


def summarize(score: int, findings: Sequence[Finding], assessments: Sequence[Assessment]) -> str:
    if all(one.assessed is Assessed.NOT_ASSESSED for one in assessments) and not findings:
        return phrase("summary", "nothing_assessed")
    sentences = _problems(score, findings) if findings else [phrase("summary", "clean")]
    for how in (Assessed.NOT_ASSESSED, Assessed.IN_PART):
        if patterns := tuple(one.pattern for one in assessments if one.assessed is how):
            sentences.append(_shortfall(how, patterns))
    return " ".join(sentences)


@cache
def _shortfall(how: Assessed, patterns: tuple[Pattern, ...]) -> str:
    return phrase("summary", how, topics=listed([phrase("topics", pattern) for pattern in patterns]))


def _problems(score: int, findings: Sequence[Finding]) -> list[str]:
    by_kind: dict[str, list[Finding]] = {}
    for finding in findings:
        by_kind.setdefault(finding.kind, []).append(finding)
    kinds = list(by_kind.values())
    sentences = [phrase("bands", band_of(score), score=score)]
    for place, alike in zip(("first", "second", "third"), kinds[:TOLD], strict=False):
        sentences.append(phrase("summary", place, problem=_problem(alike)))
    if others := len(kinds[TOLD:]):
        sentences.append(phrase("summary", "another" if others == 1 else "others", count=others))
    return [*sentences, phrase("first_steps", findings[0].pattern)]


def _problem(alike: list[Finding]) -> str:
    told = fault_kinds()[alike[0].kind].plainly
    if not any(finding.reliable for finding in alike):
        told = phrase("summary", "unsure", problem=told)
    count = sum(finding.occurrences for finding in alike)
    return told if count == 1 else phrase("summary", "twice" if count == 2 else "often", problem=told, count=count)
