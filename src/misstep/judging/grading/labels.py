"""People's verdicts: giving them, choosing which runs to ask about, and what they say of a judge."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import lock_agents
from misstep.infra.stats import Rate, wilson_interval
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.recording import refresh_current
from misstep.judging.grading.tables import current_verdicts, labels
from misstep.judging.grading.views import StoredVerdict, verdicts_by_id
from misstep.runs.loading import RunRef
from misstep.runs.tables import runs
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Result, Traffic

LEAST_DRAWN = 5  # random labels within each verdict before a corrected rate is shown; fewer give a useless interval

# Multiplying by a large odd number scatters run numbers, so this order is as good as random and the same each time.
_SHUFFLED = (current_verdicts.c.run_number + current_verdicts.c.judge_id * 7_919) * 2_654_435_761 % 4_294_967_296
_LABELLED = (labels.c.run_number == current_verdicts.c.run_number) & (labels.c.judge_id == current_verdicts.c.judge_id)
_DECIDED = (Result.FAIL, Result.PASS)
ENGINES_DISAGREE = sa.and_(
    current_verdicts.c.model_result.is_not(None),
    current_verdicts.c.check_result.in_(_DECIDED),
    current_verdicts.c.model_result.in_(_DECIDED),
    current_verdicts.c.check_result != current_verdicts.c.model_result,
)


@dataclass(frozen=True)
class LabelChanged:
    """A label was given, changed or taken away. One that overrules a lone verdict changes no verdict."""

    run: RunRef


class Label(Shape):
    result: Result
    drawn: bool
    note: str | None
    author: str
    labelled_at: datetime


class ReviewItem(Shape):
    why: Literal["drawn", "engines_disagree"]
    request: str | None
    response: str | None
    verdict: StoredVerdict


class Corrected(Shape):
    value: float
    low: float
    high: float


class Accuracy(Shape):
    labels: int
    precision: Rate = Field(description="Of the labelled runs that the judge failed, those that a person failed.")
    recall: Rate = Field(description="Of the runs that a person failed, those that the judge failed.")
    drawn_fails: int = Field(description="Labels on fail verdicts that the review queue drew at random.")
    drawn_passes: int
    corrected_fail_rate: Corrected | None = Field(description=f"Needs {LEAST_DRAWN} drawn labels within each verdict.")


def set_label(tx: Tx, ref: RunRef, judge_id: int, label: Label | None) -> None:
    """None takes the label away. A run that was drawn at random stays so when its label is changed."""
    lock_agents(tx, [ref.agent_id])
    mine = (labels.c.run_number == ref.number) & (labels.c.judge_id == judge_id)
    was_drawn = tx.scalar(labels.delete().where(mine).returning(labels.c.drawn))
    if label:
        values = {**label.model_dump(), "drawn": label.drawn or bool(was_drawn)}
        tx.execute(labels.insert().values(run_number=ref.number, judge_id=judge_id, **values))
    refresh_current(tx, [ref])
    tx.emit(LabelChanged(ref))


def review_queue(tx: Tx, judge_ids: Sequence[int], *, since: datetime, limit: int) -> list[ReviewItem]:
    """Runs on which check and model disagree, then fails and passes by turns, drawn at random for each judge."""
    current = current_verdicts.c
    live = (current.traffic == Traffic.LIVE) & (current.started_at >= since)
    unlabelled = sa.select(current.run_number, current.verdict_id).where(live, ~sa.exists().where(_LABELLED))
    in_dispute = unlabelled.where(current.judge_id.in_(judge_ids), ENGINES_DISAGREE)
    disputed = tx.all(in_dispute.order_by(_SHUFFLED).limit(limit))
    strata = [_draw(tx, judge, live & (current.result == result), limit) for judge in judge_ids for result in _DECIDED]
    drawn = [row for turn in zip_longest(*strata) for row in turn if row and row not in disputed][:limit]
    return _items(tx, disputed, "engines_disagree") + _items(tx, drawn, "drawn")


def accuracy_of(tx: Tx, judge_id: int, *, fails: int, passes: int) -> Accuracy:
    """`fails` and `passes` count the verdicts whose rate is to be corrected."""
    said = sa.select(labels.c.result, labels.c.drawn, current_verdicts.c.check_result, current_verdicts.c.model_result)
    rows = tx.all(said.join_from(labels, current_verdicts, _LABELLED).where(labels.c.judge_id == judge_id))
    every = Counter((_unaided(row), row.result) for row in rows)
    drawn = Counter((_unaided(row), row.result) for row in rows if row.drawn)
    caught = every[Result.FAIL, Result.FAIL]
    real = {
        verdict: Rate.of(drawn[verdict, Result.FAIL], drawn[verdict, Result.FAIL] + drawn[verdict, Result.PASS])
        for verdict in _DECIDED
    }
    return Accuracy(
        labels=len(rows),
        precision=Rate.of(caught, caught + every[Result.FAIL, Result.PASS]),
        recall=Rate.of(caught, sum(row.result is Result.FAIL for row in rows)),
        drawn_fails=real[Result.FAIL].total,
        drawn_passes=real[Result.PASS].total,
        corrected_fail_rate=corrected_rate([(fails, real[Result.FAIL]), (passes, real[Result.PASS])]),
    )


def corrected_rate(strata: Sequence[tuple[int, Rate]]) -> Corrected | None:
    """The sum over verdicts of P(verdict) x P(really a failure | verdict), from (verdicts, labels) for each.

    This is stratified prediction-powered inference (arXiv 2406.04291). The strata's Wilson intervals are joined by
    summing their squared reaches, which stays honest when a stratum has no real failure among its labels.
    """
    strata = [(size, real) for size, real in strata if size]
    total = sum(size for size, _ in strata)
    if not total or any(real.total < min(LEAST_DRAWN, size) for size, real in strata):
        return None
    value = below = above = 0.0
    for size, real in strata:
        weight, share = size / total, real.count / real.total
        low, high = wilson_interval(real.count, real.total)
        value += weight * share
        below += (weight * (share - low)) ** 2
        above += (weight * (high - share)) ** 2
    return Corrected(value=value, low=max(0, value - math.sqrt(below)), high=min(1, value + math.sqrt(above)))


def _draw(tx: Tx, judge_id: int, wanted: sa.ColumnElement[bool], limit: int) -> Sequence[Row]:
    """Unlabelled verdicts, chosen from an index alone. Only the chosen rows are looked up."""
    current = current_verdicts.c
    own = sa.select(current.run_number).where(current.judge_id == judge_id).order_by(_SHUFFLED)
    labelled = sa.select(labels.c.run_number).where(labels.c.judge_id == judge_id)
    chosen = tx.scalars(own.where(wanted, current.run_number.not_in(labelled)).limit(limit))
    return tx.all(own.add_columns(current.verdict_id).where(current.run_number.in_(chosen)))


def _unaided(row: Row) -> Result | None:
    """What the judge said before a label settled anything."""
    return next((result for result in _DECIDED if result in (row.check_result, row.model_result)), None)


def _items(tx: Tx, rows: Sequence[Row], why: Literal["drawn", "engines_disagree"]) -> list[ReviewItem]:
    verdicts = verdicts_by_id(tx, [row.verdict_id for row in rows])
    previews = sa.select(runs.c.number, runs.c.request_preview, runs.c.response_preview)
    texts = {run.number: run for run in tx.all(previews.where(runs.c.number.in_([row.run_number for row in rows])))}
    return [
        ReviewItem(
            why=why, request=run.request_preview, response=run.response_preview, verdict=verdicts[row.verdict_id]
        )
        for row in rows
        if (run := texts.get(row.run_number)) and row.verdict_id in verdicts
    ]
