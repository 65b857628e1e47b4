"""The health score of a session, its colour band, and an agent's rolling health."""

import math
from collections.abc import Sequence

from misstep.judging.diagnostics.report import Band, Finding, Severity

WEIGHTS = {Severity.LOW: 5, Severity.MEDIUM: 10, Severity.HIGH: 20, Severity.CRITICAL: 40}
LOWEST_SCORES = {Band.GREEN: 85, Band.YELLOW: 65, Band.ORANGE: 40, Band.RED: 0}
ROLLING_SESSIONS = 10


def cost(finding: Finding) -> float:
    """The points that a finding takes off."""
    return WEIGHTS[finding.severity] * finding.confidence


def health_score(findings: Sequence[Finding]) -> int:
    """A reliable critical finding makes a session red, however well the rest of it went."""
    score = max(0, _rounded(100 - sum(map(cost, findings))))
    if any(finding.severity is Severity.CRITICAL and finding.reliable for finding in findings):
        return min(score, LOWEST_SCORES[Band.ORANGE] - 1)
    return score


def band_of(score: int) -> Band:
    return next(band for band, lowest in LOWEST_SCORES.items() if score >= lowest)


def rolling_health(scores: Sequence[int]) -> int | None:
    """The mean of the last ten scores, given oldest first, with weights 1, 2, 3 and so on. None for no scores."""
    recent = scores[-ROLLING_SESSIONS:]
    if not recent:
        return None
    total = sum(weight * score for weight, score in enumerate(recent, 1))
    return _rounded(total / sum(range(1, len(recent) + 1)))


def _rounded(score: float) -> int:
    """Halves go up, as people expect; `round` sends them to the even neighbour."""
    return math.floor(round(score, 6) + 0.5)
