"""Gathering what a fix is drafted from: the runs that share a fault, and passing runs on the same work."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

import sqlalchemy as sa

from misstep.infra.store.transaction import Row, Tx
from misstep.judging.evidence.language import language
from misstep.judging.evidence.quotes import Evidence
from misstep.judging.grading.catalog import get_judge
from misstep.judging.grading.tables import current_verdicts, graded_runs, labels, verdicts
from misstep.judging.judges.verdict import Fault
from misstep.memory.entries import Entry, as_entry, version_row
from misstep.memory.spaces import readable_spaces
from misstep.memory.steps import citations
from misstep.memory.tables import entries, reads
from misstep.monitor.behaviors.signatures import Failure, separate_faults
from misstep.monitor.behaviors.tables import behavior_runs
from misstep.repair.fixes.target import Target, signature_of
from misstep.runs.loading import RunRef, load_runs, refs_by_number
from misstep.runs.model import Run
from misstep.runs.tables import runs
from misstep.wire.errors import Conflict
from misstep.wire.memory import entry_name
from misstep.wire.vocabulary import Engine, Kind, Result, Traffic

FAILURES_SEARCHED = 1_000  # the judge's latest, among which those with the same fault are sought
MOST_FAILING, MOST_PASSING = 20, 20  # runs that are read closely
PASSING_SEARCHED = 120
SAME_WORK = 0.25  # of the tools, entries and words of request that two runs have between them

_Work = tuple[set[str], set[str]]  # the tools and entries that a run used, and what it was asked about

_FAILS = (
    sa.select(verdicts, current_verdicts.c.started_at)
    .join_from(current_verdicts, verdicts, verdicts.c.id == current_verdicts.c.verdict_id)
    .outerjoin(labels, (labels.c.run_number == verdicts.c.run_number) & (labels.c.judge_id == verdicts.c.judge_id))
    .where(current_verdicts.c.result == Result.FAIL, labels.c.result.is_distinct_from(Result.PASS))
)


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The failure from which a fix is proposed."""

    run: RunRef
    target: Target
    title: str
    behavior_id: int | None
    broken_rule: str | None = None  # the words of the agent's own rule, where breaking it is the fault


@dataclass(frozen=True, kw_only=True)
class Sample:
    ref: RunRef
    run: Run
    reason: str = ""
    evidence: tuple[Evidence, ...] = ()

    @property
    def read(self) -> set[str]:
        return {step.name for step in self.run.steps if step.kind is Kind.MEMORY_READ}


@dataclass(frozen=True, kw_only=True)
class Failing:
    origin: Origin
    rule: str  # the agent's own rule that was broken, else the judge's description
    runs: list[Sample]  # one from each session, the origin first
    passing: list[Sample]  # the most alike first
    entries: dict[str, Entry]  # by name, what the entries that the failing runs read say now
    reads_memory: bool
    began: datetime  # when the first run with the fault started


def origin_of(tx: Tx, run: RunRef, judge_id: int | None = None, part: int = 0) -> Origin:
    """Of several verdicts on one fault, the one that says most about its cause."""
    rows = {row.judge_id: row for row in tx.all(_FAILS.where(current_verdicts.c.run_number == run.number))}
    failures = [_failure(row) for row in rows.values() if judge_id in (None, row.judge_id)]
    if not failures:
        raise Conflict(
            f"Run {run.id} has no fail verdict{' from that judge' if judge_id else ''}, and a fix needs one. "
            "An agent's own report of failure is not a verdict: grade the run first."
        )
    failure = separate_faults(failures)[0]
    row, judge = rows[failure.judge_id], get_judge(tx, failure.judge_id)
    pinned = {"judge_id": judge.id, "judge": judge.name, "judge_version": row.judge_version, "engine": row.engine}
    member = sa.select(behavior_runs.c.behavior_id).filter_by(run_number=run.number, judge_id=judge.id, part=part)
    parts = row.fault.parts if row.fault else [failure.fault]
    if part >= len(parts):
        raise Conflict(f"Run {run.id} has been graded again, and no longer fails in that way.")
    fault = parts[part]
    target = Target(**pinned, **signature_of(fault)._asdict())
    return Origin(run=run, target=target, title=fault.summary, behavior_id=tx.scalar(member), broken_rule=fault.rule)


def gather(tx: Tx, origin: Origin, *, since: datetime | None = None) -> Failing:
    """`since` leaves out runs from before an earlier fix, which failed for a reason that it has dealt with."""
    found = _same_fault(tx, origin, since)
    failing = _one_for_each_session(tx, origin.target, found)
    spaces = [space.id for space in readable_spaces(tx, origin.run.agent_id)]
    cited = {(one.entry_id, one.name) for sample in failing for one in citations(sample.run)}
    readable = entries.select().where(entries.c.space_id.in_(spaces))
    known = tx.all(readable.where(entries.c.id.in_([entry_id for entry_id, _ in cited])))
    heads = [as_entry(version_row(tx, row.id)) for row in known if (row.id, entry_name(row.path, row.key)) in cited]
    return Failing(
        origin=origin,
        rule=origin.broken_rule or get_judge(tx, origin.target.judge_id).description,
        runs=failing,
        passing=_passing(tx, origin, failing),
        entries={entry.name: entry for entry in heads if not entry.retired},
        reads_memory=bool(heads) or reads_memory(tx, origin.run.agent_id),
        began=min((row.started_at for row in found), default=origin.run.started_at),
    )


def reads_memory(tx: Tx, agent_id: int) -> bool:
    """One of the agent's latest runs read an entry."""
    latest = sa.select(runs.c.number).where(runs.c.agent_id == agent_id, runs.c.traffic == Traffic.LIVE)
    latest = latest.order_by(runs.c.started_at.desc()).limit(FAILURES_SEARCHED)
    return tx.first(sa.select(reads.c.run_number).where(reads.c.run_number.in_(latest)).limit(1)) is not None


def _failure(row: Row) -> Failure:
    fault = row.fault or Fault(summary=row.reason)
    return Failure(judge_id=row.judge_id, engine=row.engine, fault=fault, evidence=row.evidence or ())


def _same_fault(tx: Tx, origin: Origin, since: datetime | None) -> list[Row]:
    own = _FAILS.where(current_verdicts.c.judge_id == origin.target.judge_id)
    live = own.where(current_verdicts.c.traffic == Traffic.LIVE, verdicts.c.engine == origin.target.engine)
    if since:
        live = live.where(current_verdicts.c.started_at >= since)
    if origin.target.engine is Engine.MODEL and origin.behavior_id:
        members = sa.select(behavior_runs.c.run_number).where(behavior_runs.c.behavior_id == origin.behavior_id)
        live = live.where(verdicts.c.run_number.in_(members))
    latest = live.order_by(current_verdicts.c.day.desc(), current_verdicts.c.started_at.desc())
    first = tx.all(own.where(current_verdicts.c.run_number == origin.run.number))
    return [*first, *(row for row in tx.all(latest.limit(FAILURES_SEARCHED)) if origin.target.matches(row.fault))]


def _one_for_each_session(tx: Tx, target: Target, found: Sequence[Row]) -> list[Sample]:
    refs = {ref.number: ref for ref in refs_by_number(tx, [row.run_number for row in found])}
    by_session: dict[str, Row] = {}
    for row in found:
        by_session.setdefault(refs[row.run_number].session, row)
    rows = list(by_session.values())[:MOST_FAILING]
    loaded = load_runs(tx, [refs[row.run_number] for row in rows])
    return [_sample(refs[row.run_number], loaded[row.run_number], row, target) for row in rows]


def _sample(ref: RunRef, run: Run, row: Row, target: Target) -> Sample:
    said = row.reason, row.evidence or ()
    reason, evidence = row.fault.told(target.part_of(row.fault) or 0, *said) if row.fault else said
    return Sample(ref=ref, run=run, reason=reason, evidence=evidence)


def _passing(tx: Tx, origin: Origin, failing: Sequence[Sample]) -> list[Sample]:
    graded = graded_runs.c
    passed = sa.select(graded.run_number).where(
        graded.agent_id == origin.run.agent_id, graded.traffic == Traffic.LIVE, graded.result == Result.PASS
    )
    refs = refs_by_number(tx, tx.scalars(passed.order_by(graded.started_at.desc()).limit(PASSING_SEARCHED)))
    loaded, work = load_runs(tx, refs, with_session=False), [_work(sample.run) for sample in failing]
    likeness = {number: _likeness(_work(run), work) for number, run in loaded.items()}
    alike = [ref for ref in reversed(refs) if likeness.get(ref.number, 0) >= SAME_WORK]
    alike.sort(key=lambda ref: -likeness[ref.number])
    return [Sample(ref=ref, run=loaded[ref.number]) for ref in alike[:MOST_PASSING]]


def _work(run: Run) -> _Work:
    used = {step.name for step in run.steps if step.is_call or step.kind is Kind.MEMORY_READ}
    return used, {topic for topic in language("en").topics_in((run.request or "")[:2_000]) if topic.isalpha()}


def _likeness(work: _Work, others: Sequence[_Work]) -> float:
    """To the one of them that is most alike."""
    shares = ([len(a & b) / len(a | b) for a, b in zip(work, other, strict=True) if a | b] for other in others)
    return max((fmean(one) for one in shares if one), default=0)
