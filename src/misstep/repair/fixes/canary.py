"""The canary: a fixed share of live sessions read a fix's branch, and each session gets one vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from misstep.infra.installation import Installation
from misstep.infra.store.transaction import Row, Tx, chunks
from misstep.memory import ledger, merging, routing
from misstep.memory.tables import assignments, routes
from misstep.repair.fixes.pinning import JUDGE_IS_GONE, grade_pinned, pinned_judge
from misstep.repair.fixes.records import MISSTEP, FixRef, Mover, add_to_timeline, lock_fix, move_fix
from misstep.repair.fixes.sequential import CanaryResult, Tally, Vote, session_vote
from misstep.repair.fixes.settings import SETTINGS
from misstep.repair.fixes.staging import staged_branch
from misstep.repair.fixes.states import FixStatus, Move
from misstep.repair.fixes.tables import Look, canaries
from misstep.runs.arms import CanaryArm, stamp_arms
from misstep.runs.confirmations import confirmed
from misstep.runs.loading import REFS, RunRef, as_refs
from misstep.runs.storage import RunsStored
from misstep.runs.tables import runs
from misstep.wire.vocabulary import Outcome, Traffic

VOTES_AT_ONCE = 2_000
LOOKS_KEPT = 60  # the most, for the chart
LOOKS_A_VOTE = 6  # how often votes are counted within the time that one stays open

SESSION = sa.func.coalesce(runs.c.session_id, runs.c.id)

_ARMS = (
    sa.select(runs.c.number, assignments.c.on_branch)
    .join_from(runs, routes, routes.c.agent_id == runs.c.agent_id)
    .join(assignments, (assignments.c.branch_id == routes.c.branch_id) & (assignments.c.session_id == SESSION))
    .where(runs.c.traffic == Traffic.LIVE, runs.c.arrived_at >= assignments.c.assigned_at)
    .where(runs.c.number.in_(sa.bindparam("numbers", expanding=True)))
)
_ANY_ROUTE = sa.select(routes.c.agent_id).limit(1)


@dataclass(frozen=True, kw_only=True)
class CanaryRef:
    fix_id: int
    vote_minutes: float
    started_at: datetime
    ends_at: datetime
    ended_at: datetime | None
    tally: Tally
    looks: list[Look]

    @property
    def vote_wait(self) -> timedelta:
        return timedelta(minutes=self.vote_minutes)

    @property
    def counted_until(self) -> datetime | None:
        return self.looks[-1].at if self.looks else None


def find_canary(tx: Tx, fix_id: int) -> CanaryRef | None:
    row = tx.first(canaries.select().where(canaries.c.fix_id == fix_id))
    return CanaryRef(**row._asdict()) if row else None


def has_passed_canary(tx: Tx, fix: FixRef) -> bool:
    found = find_canary(tx, fix.id)
    return found is not None and found.tally.result is CanaryResult.PASSED


def start_canary(tx: Tx, fix_id: int, by: Mover, *, share: float | None = None, salt: str | None = None) -> FixRef:
    """The share is fixed from here on, as the test needs."""
    fix, settings = lock_fix(tx, fix_id, Move.CANARY), SETTINGS.get(tx)
    branch, share = staged_branch(tx, fix), share or settings.canary_share
    routing.end_route(tx, branch.id)
    routing.start_route(tx, branch, share, salt=salt)
    ledger.freeze(tx, [entry.id for entry in merging.compare(tx, branch).changes], _holder(fix))
    ends_at = tx.now + timedelta(days=settings.canary_days)
    fresh: dict[str, object] = {
        "started_at": tx.now,
        "ends_at": ends_at,
        "ended_at": None,
        "tally": Tally(share=share),
        "looks": [],
    }
    tx.upsert(canaries, [{"fix_id": fix.id, "vote_minutes": settings.vote_minutes, **fresh}])
    return move_fix(tx, fix, Move.CANARY, by, f"{share:.0%} of the live sessions now read the fix.")


def end_canary(tx: Tx, fix: FixRef) -> None:
    """Every session reads main again. It changes nothing if no canary runs."""
    if (canary := find_canary(tx, fix.id)) and not canary.ended_at:
        routing.end_route(tx, fix.branch_id or 0)
        ledger.thaw(tx, _holder(fix))
        undecided = canary.tally.result is CanaryResult.RUNNING
        tally = replace(canary.tally, result=CanaryResult.INCONCLUSIVE) if undecided else canary.tally
        tx.execute(canaries.update().where(canaries.c.fix_id == fix.id).values(ended_at=tx.now, tally=tally))


def forget_canary(tx: Tx, fix: FixRef) -> None:
    """What it found was about another draft."""
    end_canary(tx, fix)
    tx.execute(canaries.delete().where(canaries.c.fix_id == fix.id))


def stamp_stored(tx: Tx, event: RunsStored) -> None:
    if tx.first(_ANY_ROUTE):
        found = (row for chunk in chunks(event.numbers) for row in tx.execute(_ARMS, {"numbers": chunk}).all())
        stamp_arms(tx, {row.number: CanaryArm.CANARY if row.on_branch else CanaryArm.CONTROL for row in found})


def count_votes(installation: Installation, fix: FixRef) -> None:
    """Count the votes that have closed, and conclude the canary if they or the calendar decide it."""
    while True:
        with installation.read() as tx:
            if (canary := find_canary(tx, fix.id)) is None or canary.ended_at:
                return
            closed = min(tx.now, canary.ends_at) - canary.vote_wait
            due = _due(tx, fix, canary, closed)
            sessions = _runs_in_time(tx, fix, canary, due)
            refs = [ref for own in sessions.values() for ref in own]
            belied = {number for number, word in confirmed(tx, refs).items() if word.outcome is not Outcome.SUCCESS}
        graded = grade_pinned(installation, fix.target, refs)
        votes = [
            session_vote(
                [graded[ref.number] for ref in own] + [Vote.FAILED_OTHERWISE for r in own if r.number in belied]
            )
            for own in (sessions[row.session_id] for row in due)
        ]
        with installation.write() as tx:
            current = lock_fix(tx, fix.id)
            if current.status is not FixStatus.CANARY or find_canary(tx, fix.id) != canary:
                return
            is_last = len(due) < VOTES_AT_ONCE
            _conclude(
                tx, current, canary, _counted(tx, canary, due, votes), at_end=is_last and tx.now >= canary.ends_at
            )
        if is_last:
            return


def next_count(tx: Tx, fix: FixRef) -> datetime | None:
    canary = find_canary(tx, fix.id)
    return min(tx.now + canary.vote_wait / LOOKS_A_VOTE, canary.ends_at) if canary and not canary.ended_at else None


def _holder(fix: FixRef) -> str:
    return f"fix:{fix.id}"


def _due(tx: Tx, fix: FixRef, canary: CanaryRef, closed: datetime) -> Sequence[Row]:
    """In the order of assignment. Sessions of the same instant are never parted."""
    at = assignments.c.assigned_at
    query = assignments.select().where(assignments.c.branch_id == fix.branch_id)
    query = query.where(at > canary.counted_until) if canary.counted_until else query
    last = tx.first(query.where(at <= closed).order_by(at).offset(VOTES_AT_ONCE - 1).limit(1))
    return tx.all(query.where(at <= (last.assigned_at if last else closed)).order_by(at, assignments.c.session_id))


def _runs_in_time(tx: Tx, fix: FixRef, canary: CanaryRef, due: Sequence[Row]) -> dict[str, list[RunRef]]:
    """By session, the runs that came while its vote was open."""
    assigned = {row.session_id: row.assigned_at for row in due}
    sessions: dict[str, list[RunRef]] = {session: [] for session in assigned}
    for chunk in chunks(list(assigned)):
        for named in (runs.c.session_id.in_(chunk), runs.c.id.in_(chunk) & runs.c.session_id.is_(None)):
            for ref in as_refs(tx.all(REFS.where(named))):
                in_time = timedelta(0) <= ref.arrived_at - assigned[ref.session] <= canary.vote_wait
                if in_time and ref.agent_id == fix.agent_id and ref.traffic is Traffic.LIVE:
                    sessions[ref.session].append(ref)
    return sessions


def _counted(tx: Tx, canary: CanaryRef, due: Sequence[Row], votes: Sequence[Vote]) -> Tally:
    tally, looks = canary.tally, list(canary.looks)
    for row, vote in zip(due, votes, strict=True):
        tally = tally.count(vote, on_branch=row.on_branch)
        looks = _with_look(looks, Look(at=row.assigned_at, tally=tally))
    if due:
        tx.execute(canaries.update().where(canaries.c.fix_id == canary.fix_id).values(tally=tally, looks=looks))
    return tally


def _with_look(looks: list[Look], latest: Look) -> list[Look]:
    """The latest one, and before it one for every so many votes, so that a chart has them evenly."""
    spacing = 1 << (latest.tally.sessions // LOOKS_KEPT).bit_length()
    return [*(look for look in looks if look.tally.sessions % spacing == 0), latest]


def _conclude(tx: Tx, fix: FixRef, canary: CanaryRef, tally: Tally, *, at_end: bool) -> None:
    """A canary that has passed keeps its share until the fix ships or its time is up."""
    passed = tally.result is CanaryResult.PASSED
    if passed and canary.tally.result is CanaryResult.RUNNING:
        add_to_timeline(tx, fix, MISSTEP, f"The canary passed. {_counts(tally)}")
    if tally.result is CanaryResult.FAILED:
        failing = (f"{arm.failed} of {arm.sessions}" for arm in (tally.canary, tally.control))
        move, reason = Move.FAIL, "The canary failed: {} sessions failed with the fix, and {} without.".format(*failing)
    elif obstacle := _obstacle(tx, fix, at_end=at_end):
        move, reason = Move.PASS if passed else Move.UNDECIDED, f"{obstacle} {_counts(tally)}"
    else:
        return
    end_canary(tx, fix)
    move_fix(tx, fix, move, MISSTEP, reason)


def _obstacle(tx: Tx, fix: FixRef, *, at_end: bool) -> str | None:
    if pinned_judge(tx, fix.target) is None:
        return JUDGE_IS_GONE
    return "The canary's time is up." if at_end else None


def _counts(tally: Tally) -> str:
    counts = (f"{arm.recurred} of {arm.sessions}" for arm in (tally.canary, tally.control))
    return "The fault recurred, or no verdict came, in {} sessions with the fix and {} without.".format(*counts)
