"""An agent's health: lately, and over a period."""

from collections import Counter

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.store.transaction import Tx
from misstep.judging.diagnostics.health import LOWEST_SCORES, ROLLING_SESSIONS, band_of, rolling_health
from misstep.judging.diagnostics.report import Band, Pattern
from misstep.monitor.behaviors.rates import Period
from misstep.monitor.health.tables import patterns_in, session_reports
from misstep.wire.shapes import Shape

SCORES = range(101)

_reports = session_reports.c


class ScoredSession(Shape):
    id: str
    health_score: int
    band: Band


class RollingHealth(Shape):
    score: int = Field(description="The mean of the last ten sessions, of which a later one counts for more.")
    band: Band
    score_before: int | None = Field(description="The same for the ten before those.")
    sessions: list[ScoredSession] = Field(description="The last ten, oldest first.")


class PeriodHealth(Shape):
    sessions: int = Field(description="Those with a score, whose last turn began in the period.")
    mean: int | None
    bands: dict[Band, int]
    patterns: dict[Pattern, int] = Field(description="How many of the sessions have a finding of each.")


def scores_in(band: Band) -> range:
    lowest = LOWEST_SCORES[band]
    return range(lowest, min((floor for floor in LOWEST_SCORES.values() if floor > lowest), default=SCORES.stop))


def health_of(tx: Tx, agent_id: int) -> RollingHealth | None:
    # As an expression, so that SQLite follows the index of the latest and does not sort all that have a score.
    scored = sa.select(_reports.session, _reports.health_score).where(
        _reports.agent_id == agent_id, _reports.last_run_at.is_not(None), (_reports.health_score + 0).is_not(None)
    )
    latest = scored.order_by(_reports.last_run_at.desc(), _reports.last_run_number.desc()).limit(2 * ROLLING_SESSIONS)
    rows = tx.all(latest)[::-1]
    scores = [row.health_score for row in rows]
    if (score := rolling_health(scores)) is None:
        return None
    return RollingHealth(
        score=score,
        band=band_of(score),
        score_before=rolling_health(scores[:-ROLLING_SESSIONS]),
        sessions=[
            ScoredSession(id=name, health_score=own, band=band_of(own)) for name, own in rows[-ROLLING_SESSIONS:]
        ],
    )


def health_in(tx: Tx, agent_id: int, period: Period) -> PeriodHealth:
    keys = (_reports.health_score, _reports.patterns)
    within = (_reports.agent_id == agent_id, period.holds(_reports.last_run_at), _reports.health_score.is_not(None))
    bands, patterns, points = Counter[Band](), Counter[Pattern](), 0
    for score, bits, count in tx.all(sa.select(*keys, sa.func.count()).where(*within).group_by(*keys)):
        bands[band_of(score)] += count
        patterns.update(dict.fromkeys(patterns_in(bits), count))
        points += score * count
    return PeriodHealth(
        sessions=bands.total(),
        mean=round(points / bands.total()) if bands else None,
        bands={band: bands[band] for band in Band},
        patterns={pattern: patterns[pattern] for pattern in Pattern},
    )
