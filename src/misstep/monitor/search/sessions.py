"""Lists of sessions. A run with no session is a session of one, under its own id."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import agents
from misstep.infra.store.paging import Query, page_of
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.diagnostics.health import band_of
from misstep.judging.diagnostics.report import Band, Pattern
from misstep.judging.grading.tables import graded_runs
from misstep.monitor.health.rolling import SCORES, scores_in
from misstep.monitor.health.sessions import ACTIVITY, completion, idle_time
from misstep.monitor.health.tables import pattern_bits, patterns_in, session_reports
from misstep.runs.tables import runs
from misstep.wire.shapes import Name, Page, PageRequest, Shape
from misstep.wire.vocabulary import Result, Traffic

_reports = session_reports.c
_SESSION = sa.func.coalesce(runs.c.session_id, runs.c.id)
_OTHER = runs.alias("other")
_SAME_SESSION = sa.and_(
    _OTHER.c.session_id == runs.c.session_id,
    _OTHER.c.agent_id == runs.c.agent_id,
    _OTHER.c.traffic == Traffic.LIVE,
)


class SessionQuery(PageRequest):
    agent: Name | None = None
    failed: bool | None = Field(None, description="Whether a judge failed any of its runs.")
    band: Band | None = Field(None, description="Of its health score.")
    pattern: Pattern | None = Field(None, description="Its report has a finding of this pattern.")
    sort: Literal["latest", "worst"] = Field("latest", description="`worst` lists only those with a health score.")


class SessionSummary(Shape):
    id: str
    agent: str
    first_request: str | None = Field(description="Only its start.")
    runs: int
    failed_runs: int
    passed_runs: int
    started_at: datetime
    last_run_at: datetime
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None = Field(description="US dollars. Null if any run's is unknown.")
    status: Literal["in_progress", "completed"]
    health_score: int | None = Field(description="Of its stored report. Null: none is, or it could assess nothing.")
    band: Band | None
    patterns: list[Pattern]
    report_expired: bool


def find_sessions(tx: Tx, agent_ids: Sequence[int] | None, query: SessionQuery) -> Page[SessionSummary]:
    """Each session is found by its latest run, so that a page costs the same however many sessions there are."""
    latest = sa.select(*runs.c["number", "id", "session_id", "agent_id"], agents.c.name.label("agent"))
    latest = latest.join_from(runs, agents).where(runs.c.traffic == Traffic.LIVE)
    if query.failed is not None:
        failed = _failed(runs) | sa.exists().where(_SAME_SESSION, _failed(_OTHER))
        latest = latest.where(failed if query.failed else ~failed)
    by_health = query.band or query.pattern or query.sort == "worst"
    rows, cursor = (_by_health if by_health else _by_activity)(tx, latest, agent_ids, query)
    turns, reports, idle = _turns(tx, rows), _stored_reports(tx, rows), idle_time(tx)
    items = [_summary(tx, row, turns[_key(row)], reports.get(_key(row)), idle) for row in rows]
    return Page(items=items, next_cursor=cursor)


def _by_activity(
    tx: Tx, latest: Query, agent_ids: Sequence[int] | None, query: SessionQuery
) -> tuple[Sequence[Row], str | None]:
    later = sa.tuple_(_OTHER.c.started_at, _OTHER.c.number) > sa.tuple_(runs.c.started_at, runs.c.number)
    latest = latest.where(~sa.exists().where(_SAME_SESSION, later), _of_agents(runs.c.agent_id, agent_ids))
    return page_of(tx, latest, [runs.c.started_at, runs.c.number], query)


def _by_health(
    tx: Tx, latest: Query, agent_ids: Sequence[int] | None, query: SessionQuery
) -> tuple[Sequence[Row], str | None]:
    made_from = (_reports.last_run_number == runs.c.number) & (_reports.session == _SESSION)
    latest = latest.join(session_reports, made_from).where(_of_agents(_reports.agent_id, agent_ids))
    worst_first = query.sort == "worst"
    # As an expression, it keeps SQLite to the index that gives the order.
    score = _reports.health_score if worst_first else _reports.health_score + 0
    scores = scores_in(query.band) if query.band else SCORES
    latest = latest.where(score.between(scores[0], scores[-1]))
    if query.pattern:
        latest = latest.where(_reports.patterns.bitwise_and(pattern_bits([query.pattern])) != 0)
    order = [_reports.health_score if worst_first else _reports.last_run_at, _reports.last_run_number]
    return page_of(tx, latest, order, query, descending=not worst_first)


def _of_agents(column: sa.ColumnElement[int], agent_ids: Sequence[int] | None) -> sa.ColumnElement[bool]:
    return sa.true() if agent_ids is None else column.in_(agent_ids)


def _stored_reports(tx: Tx, latest: Sequence[Row]) -> dict[tuple[int, str], Row]:
    listed = session_reports.select().where(
        _reports.agent_id.in_({row.agent_id for row in latest}), _reports.session.in_([_key(row)[1] for row in latest])
    )
    return {(row.agent_id, row.session): row for row in tx.all(listed)}


def _failed(table: sa.FromClause) -> sa.ColumnElement[bool]:
    result = sa.select(graded_runs.c.result).where(graded_runs.c.run_number == table.c.number).correlate(table)
    return result.scalar_subquery().is_not_distinct_from(Result.FAIL)


def _key(run: Row) -> tuple[int, str]:
    return run.agent_id, run.session_id or run.id


def _turns(tx: Tx, latest: Sequence[Row]) -> dict[tuple[int, str], list[Row]]:
    shown = runs.c["id", "agent_id", "traffic", "request_preview", "input_tokens", "output_tokens", "cost"]
    query = sa.select(*shown, *ACTIVITY, graded_runs.c.result)
    members = runs.c.number.in_([row.number for row in latest]) | runs.c.session_id.in_(
        [row.session_id for row in latest if row.session_id]
    )
    turns: dict[tuple[int, str], list[Row]] = {}
    for run in tx.all(query.outerjoin_from(runs, graded_runs).where(members).order_by(runs.c.number)):
        if run.traffic is Traffic.LIVE:
            turns.setdefault(_key(run), []).append(run)
    return turns


def _summary(tx: Tx, latest: Row, turns: Sequence[Row], report: Row | None, idle: timedelta) -> SessionSummary:
    score = report.health_score if report else None
    first, costs = min(turns, key=lambda run: run.started_at), [run.cost for run in turns]
    return SessionSummary(
        id=latest.session_id or latest.id,
        agent=latest.agent,
        first_request=first.request_preview,
        runs=len(turns),
        failed_runs=sum(run.result is Result.FAIL for run in turns),
        passed_runs=sum(run.result is Result.PASS for run in turns),
        started_at=first.started_at,
        last_run_at=max(run.started_at for run in turns),
        input_tokens=_total([run.input_tokens for run in turns]),
        output_tokens=_total([run.output_tokens for run in turns]),
        cost=None if None in costs else sum(costs),
        status="completed" if completion(turns, idle) <= tx.now else "in_progress",
        health_score=score,
        band=None if score is None else band_of(score),
        patterns=patterns_in(report.patterns if report else None),
        report_expired=bool(report and report.expired_at),
    )


def _total(counts: Sequence[Any]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
