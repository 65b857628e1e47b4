"""Counting for the drift test, in the background, after a behavior has shown in recent runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import zip_longest

import sqlalchemy as sa

from misstep.accounts.agents import agents, lock_agents
from misstep.infra.clock import EPOCH, day_number
from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.models import find_model
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.catalog import judges_of
from misstep.judging.grading.continuous import CHECK
from misstep.judging.grading.managed import ManagedJudge
from misstep.judging.grading.tables import current_verdicts, verdicts
from misstep.monitor.alerts import drift
from misstep.monitor.alerts.raising import raise_alert
from misstep.monitor.alerts.tables import AlertKind, alerts, drift_rests
from misstep.monitor.behaviors.events import RunsJoinedBehavior
from misstep.monitor.behaviors.tables import ACTIVE, behavior_runs, behaviors
from misstep.monitor.recency import RECENT
from misstep.runs.tables import runs
from misstep.wire import links
from misstep.wire.vocabulary import Engine, Result, Traffic
from misstep.wire.wording import counted, share

WHILE_GRADING = timedelta(seconds=10)  # runs that arrive together are graded in any order, so look again after them

Condition = sa.ColumnElement[bool]

_current, _member = current_verdicts.c, behavior_runs.c

# An undated run stands at the moment of its import, where a file of failures would look like a rise.
_source = runs.alias("source")
_DATED = ~sa.exists().where(_source.c.number == _current.run_number, _source.c.undated)


@dataclass(frozen=True, kw_only=True)
class _Stream:
    """Runs that were graded alike: by one version of one judge, with one engine."""

    judge_id: int
    engine: Engine
    after: datetime  # the behavior's last drift alert; what it told of is not told again


@dataclass(frozen=True, kw_only=True)
class _Span:
    """How many runs of a stream a window and its baseline hold."""

    window: int
    first: datetime  # of the baseline
    start: datetime  # of the window
    runs: int
    runs_before: int


@dataclass(frozen=True, kw_only=True)
class _Rise:
    key: str
    behavior: Row
    span: _Span
    run_numbers: list[int]
    shown_before: int


def queue_look(tx: Tx, event: RunsJoinedBehavior) -> None:
    if event.recent and _has_a_past(tx, event.agent_id):
        rested = tx.scalar(sa.select(drift_rests.c.until).where(drift_rests.c.agent_id == event.agent_id))
        LOOK.add(tx, [event.agent_id], at=max(tx.now, rested or EPOCH))


def _has_a_past(tx: Tx, agent_id: int) -> bool:
    earlier = runs.c.started_at <= tx.now - timedelta(days=drift.FEWEST_DAYS_BEFORE)
    return bool(tx.first(sa.select(runs.c.number).where(_live_runs_of(agent_id), earlier).limit(1)))


def _live_runs_of(agent_id: int) -> Condition:
    return (runs.c.agent_id == agent_id) & (runs.c.traffic == Traffic.LIVE)


class _Look:
    """One look at an agent. Behaviors that share a stream share its counts."""

    def __init__(self, tx: Tx, agent_id: int) -> None:
        self._tx, self._agent_id = tx, agent_id
        # What a judge grades on demand is what somebody suspected, which says nothing of a rate.
        self._judges = {judge.id: judge for judge in judges_of(tx, [agent_id]) if judge.enabled and judge.continuous}
        # Most agents have no undated run, and are spared a look-up for every verdict that is counted.
        undated = sa.select(runs.c.number).where(_live_runs_of(agent_id), runs.c.undated)
        self._dated = _DATED if tx.first(undated.limit(1)) else sa.true()
        self._spans: dict[_Stream, list[_Span]] = {}

    @property
    def runs_counted(self) -> int:
        return sum(max((span.runs + span.runs_before for span in spans), default=0) for spans in self._spans.values())

    def rises(self) -> list[_Rise]:
        return [rise for behavior in self._recurring() if (rise := self._rise_of(behavior))]

    def _recurring(self) -> list[Row]:
        """The behaviors seen lately, each once for an engine, with the judge that found it most."""
        keys = (behaviors.c.id, behaviors.c.name, _member.engine, _member.judge_id, _member.judge_version)
        query = sa.select(*keys).join_from(behaviors, behavior_runs).group_by(*keys)
        query = query.where(behaviors.c.agent_id == self._agent_id, behaviors.c.status.in_(ACTIVE))
        rows = self._tx.all(query.where(_member.started_at >= self._tx.now - RECENT).order_by(sa.func.count(), *keys))
        versions = {(judge.id, judge.version) for judge in self._judges.values()}
        return list(
            {(row.id, row.engine): row for row in rows if (row.judge_id, row.judge_version) in versions}.values()
        )

    def _rise_of(self, behavior: Row) -> _Rise | None:
        told = sa.select(alerts.c.id, alerts.c.created_at).where(alerts.c.behavior_id == behavior.id)
        last = self._tx.first(told.where(alerts.c.kind == AlertKind.DRIFT).order_by(alerts.c.id.desc()).limit(1))
        stream = _Stream(judge_id=behavior.judge_id, engine=behavior.engine, after=last.created_at if last else EPOCH)
        if stream not in self._spans:
            self._spans[stream] = self._count(stream)
        if not (spans := {span.window: span for span in self._spans[stream]}):
            return None
        hits = self._hits(behavior.id, stream, since=min(span.first for span in spans.values()))
        if not (risen := drift.sharp_rise(_compare(span, hits) for span in spans.values())):
            return None
        before, recent = _split(spans[risen.window], hits)
        return _Rise(
            key=f"{behavior.id}:after:{last.id if last else 0}",
            behavior=behavior,
            span=spans[risen.window],
            run_numbers=[hit.run_number for hit in recent],
            shown_before=len(before),
        )

    def _count(self, stream: _Stream) -> list[_Span]:
        graded = self._graded(stream)
        latest = sa.select(runs.c.started_at).where(_live_runs_of(self._agent_id), runs.c.started_at > stream.after)
        latest = latest.where(sa.exists().where(_current.run_number == runs.c.number, graded))
        times = self._tx.scalars(latest.order_by(runs.c.started_at.desc()).limit(max(drift.WINDOWS) + 1))
        starts = {window: times[window - 1] for window in drift.WINDOWS if window < len(times)}
        if not starts:
            return []
        edges = sorted({edge for start in starts.values() for edge in (start - drift.BASELINE, start)})
        pieces = {since: self._piece(graded, since, until) for since, until in zip_longest(edges, edges[1:])}
        return [span for window, start in starts.items() if (span := _span(window, start, pieces))]

    def _piece(self, graded: Condition, since: datetime, until: datetime | None) -> Row:
        """The `runs` between two edges of the windows and baselines, which overlap, and the `first` of them."""
        query = sa.select(sa.func.count().label("runs"), sa.func.min(_current.started_at).label("first"))
        # Naming every result, and the days, lets the count read a range of the verdicts' index.
        query = query.where(graded, _current.result.in_(list(Result)))
        query = query.where(_current.day >= day_number(since), _current.started_at >= since)
        if until:
            query = query.where(_current.day <= day_number(until), _current.started_at < until)
        return self._tx.execute(query).one()

    def _hits(self, behavior_id: int, stream: _Stream, *, since: datetime) -> Sequence[Row]:
        query = sa.select(_member.run_number, _member.session, _member.started_at).where(
            _member.behavior_id == behavior_id,
            _member.started_at >= since,
            _member.judge_id == stream.judge_id,
            _member.engine == stream.engine,
            sa.exists().where(_current.run_number == _member.run_number, self._graded(stream)),
        )
        return self._tx.all(query)

    def _graded(self, stream: _Stream) -> Condition:
        judge = self._judges[stream.judge_id]
        return sa.and_(
            _current.judge_id == judge.id,
            _current.judge_version == judge.version,
            _current.traffic == Traffic.LIVE,
            _current.started_at > stream.after,
            self._dated,
            _current.check_result != Result.ERROR if stream.engine is Engine.CHECK else self._sampled(judge),
        )

    def _sampled(self, judge: ManagedJudge) -> Condition:
        """Picked by chance, and read by the model that is in use now."""
        model = find_model(self._tx, judge.model)
        same_model = sa.exists().where(
            verdicts.c.run_number == _current.run_number,
            verdicts.c.judge_id == judge.id,
            verdicts.c.judge_version == judge.version,
            verdicts.c.model == (model.name if model else ""),
        )
        return (_current.model_result != Result.ERROR) & (_current.model_chance == judge.share) & same_model


def _span(window: int, start: datetime, pieces: Mapping[datetime, Row]) -> _Span | None:
    before = [piece for since, piece in pieces.items() if start - drift.BASELINE <= since < start and piece.runs]
    if not before:
        return None
    return _Span(
        window=window,
        first=min(piece.first for piece in before),
        start=start,
        runs=sum(piece.runs for since, piece in pieces.items() if since >= start),
        runs_before=sum(piece.runs for piece in before),
    )


def _split(span: _Span, hits: Sequence[Row]) -> tuple[list[Row], list[Row]]:
    before = [hit for hit in hits if span.first <= hit.started_at < span.start]
    return before, [hit for hit in hits if hit.started_at >= span.start]


def _compare(span: _Span, hits: Sequence[Row]) -> drift.Comparison:
    """The turns of one conversation fail together, so they are one piece of evidence."""
    before, recent = _split(span, hits)
    return drift.Comparison(
        window=span.window,
        hits=len({hit.session for hit in recent}),
        runs=span.runs,
        hits_before=len({hit.session for hit in before}),
        runs_before=span.runs_before,
        days_before=(span.start - span.first) / timedelta(days=1),
    )


def _tell(tx: Tx, agent_id: int, rise: _Rise) -> None:
    span, shown, before = rise.span, len(rise.run_numbers), rise.shown_before
    graded = "runs that a model read" if rise.behavior.engine is Engine.MODEL else "graded runs"
    days = round((span.start - span.first) / timedelta(days=1))
    raise_alert(
        tx,
        key=rise.key,
        kind=AlertKind.DRIFT,
        title=f"Up from {share(before, span.runs_before)} to {share(shown, span.runs)}: {rise.behavior.name}",
        text=f"It showed in {shown:,} of the last {span.runs:,} {graded}, "
        f"against {before:,} of {span.runs_before:,} in the {counted(days, 'day')} before.",
        link=links.behavior(rise.behavior.id),
        agent_id=agent_id,
        behavior_id=rise.behavior.id,
        run_numbers=rise.run_numbers,
        figures={"count": shown, "total": span.runs, "count_before": before, "total_before": span.runs_before},
    )


def _look(installation: Installation, batch: Sequence[Task]) -> None:
    (task,) = batch
    agent_id = int(task.key)
    with installation.read() as tx:
        look = _Look(tx, agent_id)
        rises, still_grading = look.rises(), CHECK.owed(tx)
    with installation.write() as tx:
        lock_agents(tx, [agent_id])
        if not tx.count(agents, agents.c.id == agent_id):
            return
        for rise in rises:
            _tell(tx, agent_id, rise)
        rested = tx.now + timedelta(seconds=drift.seconds_of_rest(look.runs_counted))
        tx.upsert(drift_rests, [{"agent_id": agent_id, "until": rested}])
        if still_grading:
            LOOK.add(tx, [agent_id], at=rested + WHILE_GRADING)


LOOK = Job(name="look_for_drift", run=_look)
