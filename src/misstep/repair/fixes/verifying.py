"""The verify sweep, which holds a live fix against its prediction, and the alert when its fault comes back."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from misstep.infra.installation import Installation
from misstep.infra.store.transaction import Tx, chunks
from misstep.monitor.alerts.raising import raise_alert
from misstep.monitor.alerts.tables import AlertKind
from misstep.monitor.behaviors.events import RunsJoinedBehavior
from misstep.monitor.behaviors.tables import behavior_runs
from misstep.monitor.incidents import lifecycle
from misstep.monitor.recency import RECENT
from misstep.repair.fixes.pinning import JUDGE_IS_GONE, grade_pinned, pinned_judge
from misstep.repair.fixes.prediction import BASELINE, TICK, Measured, Period, measure
from misstep.repair.fixes.records import (
    MISSTEP,
    FixChanged,
    FixRef,
    Mover,
    add_to_timeline,
    fixes_where,
    lock_fix,
    move_fix,
    update_fix,
)
from misstep.repair.fixes.settings import SETTINGS
from misstep.repair.fixes.states import CLOSED, SHIPPED, FixStatus, Move, Vehicle
from misstep.repair.fixes.tables import Verification, fix_runs, fixes
from misstep.runs.loading import RunRef, refs_by_number
from misstep.runs.tables import runs
from misstep.wire import links
from misstep.wire.errors import Conflict, InvalidInput
from misstep.wire.replay import Expectation
from misstep.wire.vocabulary import Engine, Traffic
from misstep.wire.wording import counted, share

AWAITING = (FixStatus.MEMORY_SHIPPED, FixStatus.HANDED_OFF)
SEVERAL = 3  # failures, seen or expected; with fewer, none at all is still likely by chance
MOST_GRADED = {Engine.CHECK: 5_000, Engine.MODEL: 300}  # of each period's runs, evenly spread
LOOK_AGAIN, VERSION_WATCH = timedelta(days=1), timedelta(hours=1)


def conclude(before: Measured, after: Measured, prevention: float) -> tuple[Move | None, str]:
    """The fix has to deliver half of the prevention that it predicted. None: it is too early to say."""
    was, now = before.rate, after.rate
    if not was.value or now.value is None or now.low is None or now.high is None:
        return None, "There are too few graded runs, before or since, to compare."
    rates = f"The fault went from {share(was.count, was.total)} of {counted(was.total, 'run')} to "
    rates += f"{share(now.count, now.total)} of {now.total:,}."
    bar = was.value * (1 - prevention / 2)
    if after.other.count >= SEVERAL and (after.other.low or 0) > (before.other.high or 1):
        others = (share(one.other.count, one.other.total) for one in (before, after))
        return Move.FAIL, "{} But the judge's other fails rose from {} to {}.".format(rates, *others)
    if now.count >= SEVERAL and now.low > bar:
        return Move.FAIL, f"{rates} That is less than half of the prevention that was predicted."
    if was.value * now.total >= SEVERAL and now.value <= bar and now.high < was.value:
        return Move.PASS, f"{rates} The judge's other fails did not rise."
    return None, f"{rates} That is too little traffic to tell a change from chance."


def sweep(installation: Installation, fix: FixRef) -> None:
    """Both periods are graded by the same judge version and engine."""
    if fix.live_since is None:
        with installation.write() as tx:
            fix = _find_version(tx, lock_fix(tx, fix.id))
    with installation.read() as tx:
        if fix.live_since is None or (verify_at(tx, fix) or tx.now) > tx.now:
            return
        periods = periods_of(tx, fix, fix.live_since)
        refs = [ref for period in periods for ref in _spread(tx, fix, period)]
    grade_pinned(installation, fix.target, refs)
    with installation.write() as tx:
        if (fix := lock_fix(tx, fix.id)).status in AWAITING:
            _record(tx, fix, *(measure(tx, fix.agent_id, fix.target, period) for period in periods))


def mark_deployed(tx: Tx, fix_id: int, by: Mover, *, at: datetime | None = None) -> FixRef:
    """A person's word in place of a new version's first run, for an agent that reports none or always the same."""
    fix, at = lock_fix(tx, fix_id), at or tx.now
    if fix.status is not FixStatus.HANDED_OFF or fix.shipped_at is None:
        raise Conflict(f'Fix {fix.id} has the status "{fix.status}". Only one that is handed off can be deployed.')
    if fix.live_since:
        raise Conflict(f"Fix {fix.id} has been live since {fix.live_since:%b %d}, and its runs count from then.")
    if not fix.shipped_at <= at <= tx.now:
        raise InvalidInput(
            f'"at" must lie between the handoff ({fix.shipped_at.isoformat()}) and now. Or leave it out.'
        )
    add_to_timeline(tx, fix, by, f"Deployed. Runs after {at:%b %d, %H:%M} UTC are taken to carry the change.")
    tx.emit(FixChanged(fix.id))
    return _go_live(tx, fix, None, at)


def what_it_awaits(tx: Tx, fix: FixRef, agent_version: str | None) -> str:
    """What has to happen before a handoff's verification begins."""
    if agent_version is None and not _first_runs(tx, fix):
        return "The agent reports no version, so mark the fix as deployed once the change is running."
    version = f"version {agent_version}" if agent_version else "a new agent version"
    return f"It counts as live from the first run of {version}, or once you mark it as deployed."


def verify_at(tx: Tx, fix: FixRef) -> datetime | None:
    if fix.status not in AWAITING or fix.live_since is None:
        return None
    if fix.verification:
        return fix.verification.checked_at + min(LOOK_AGAIN, timedelta(days=SETTINGS.get(tx).verify_days))
    return fix.live_since + timedelta(days=SETTINGS.get(tx).verify_days)


def next_sweep(tx: Tx, fix: FixRef) -> datetime | None:
    return (verify_at(tx, fix) or tx.now + VERSION_WATCH) if fix.status in AWAITING else None


def periods_of(tx: Tx, fix: FixRef, live_since: datetime) -> tuple[Period, Period]:
    """Before and after."""
    live_since = _first_moment(fix, live_since)
    before = Period(since=fix.prediction.baseline.since, until=live_since)
    if live_since - BASELINE > fix.prediction.baseline.until:
        before = Period(since=before.since, until=fix.prediction.baseline.until + BASELINE)
    until = fix.moved_at if fix.status is FixStatus.ROLLED_BACK else tx.now + TICK
    return before, Period(since=live_since, until=until, carrying=_carrying(tx, fix, live_since))


def _first_moment(fix: FixRef, live_since: datetime) -> datetime:
    """A version's first run carries the fix. A run of the very instant of any other start came before it."""
    return live_since if fix.agent_version else live_since + TICK


def on_runs_joined(tx: Tx, event: RunsJoinedBehavior) -> None:
    """A fix may be older than its behavior, so this is also where the two are joined."""
    for fix in fixes_where(tx, fixes.c.agent_id == event.agent_id, fixes.c.status.not_in(CLOSED), _concerns(event)):
        if fix.behavior_id is None and _holds_its_runs(tx, fix, event.behavior_id):
            fix = update_fix(tx, fix, behavior_id=event.behavior_id)
        if event.recent and fix.behavior_id and fix.status in SHIPPED and fix.live_since:
            _alert_on_return(tx, fix, fix.live_since, event.run_numbers)


def _concerns(event: RunsJoinedBehavior) -> sa.ColumnElement[bool]:
    is_live = (fixes.c.behavior_id == event.behavior_id) & fixes.c.live_since.is_not(None)
    return fixes.c.behavior_id.is_(None) | is_live


def _holds_its_runs(tx: Tx, fix: FixRef, behavior_id: int) -> bool:
    own = (fix_runs.c.fix_id == fix.id) & (fix_runs.c.expectation == Expectation.REPAIR)
    member = (behavior_runs.c.behavior_id == behavior_id) & (behavior_runs.c.judge_id == fix.target.judge_id)
    return bool(
        tx.count(fix_runs.join(behavior_runs, behavior_runs.c.run_number == fix_runs.c.run_number), own, member)
    )


def _alert_on_return(tx: Tx, fix: FixRef, live_since: datetime, numbers: Sequence[int]) -> None:
    since = sa.select(runs.c.number).where(runs.c.started_at >= _first_moment(fix, live_since), ~runs.c.undated)
    since = since.where(_carrying(tx, fix, live_since))
    if returned := [
        number for chunk in chunks(numbers) for number in tx.scalars(since.where(runs.c.number.in_(chunk)))
    ]:
        text = f"It is back in {counted(len(returned), 'run')} since fix {fix.id} went live on {live_since:%b %d}."
        _alert(
            tx, fix, key=f"{fix.id}:{fix.status}", title=f"Back after its fix: {fix.title}", text=text, runs=returned
        )


def _alert(tx: Tx, fix: FixRef, *, key: str, title: str, text: str, runs: Sequence[int] = ()) -> None:
    raise_alert(
        tx,
        key=key,
        kind=AlertKind.RECURRENCE,
        title=title,
        text=text,
        link=links.fix(fix.id),
        agent_id=fix.agent_id,
        behavior_id=fix.behavior_id,
        run_numbers=runs,
        figures={"fix_id": fix.id},
    )


def _record(tx: Tx, fix: FixRef, before: Measured, after: Measured) -> None:
    has_judge = pinned_judge(tx, fix.target)
    move, reason = conclude(before, after, fix.prediction.prevention) if has_judge else (None, JUDGE_IS_GONE)
    fix = update_fix(tx, fix, verification=Verification(checked_at=tx.now, reason=reason, before=before, after=after))
    if move:
        move_fix(tx, fix, move, MISSTEP, reason)
    if move is Move.FAIL:
        _alert(tx, fix, key=f"{fix.id}:{FixStatus.REGRESSED}", title=f"A fix has regressed: {fix.title}", text=reason)
    if move is Move.PASS and fix.behavior_id and (incident := lifecycle.unresolved_incident(tx, fix.behavior_id)):
        lifecycle.resolve(tx, incident.id, author=MISSTEP.name, note=f"Fix {fix.id} is verified. {reason}")


def _spread(tx: Tx, fix: FixRef, period: Period) -> list[RunRef]:
    numbers = tx.scalars(sa.select(runs.c.number).where(period.live_runs(fix.agent_id)).order_by(runs.c.number))
    return refs_by_number(tx, numbers[:: len(numbers) // MOST_GRADED[fix.target.engine] + 1])


def _first_runs(tx: Tx, fix: FixRef) -> dict[str, datetime]:
    """When each of the agent's versions first ran, the oldest first."""
    first = sa.func.min(runs.c.started_at)
    live = (runs.c.agent_id == fix.agent_id) & (runs.c.traffic == Traffic.LIVE) & runs.c.agent_version.is_not(None)
    query = sa.select(runs.c.agent_version, first).where(live).group_by(runs.c.agent_version).order_by(first)
    return {row[0]: row[1] for row in tx.all(query)}


def _find_version(tx: Tx, fix: FixRef) -> FixRef:
    """The version that was named, else the first that is new since the handoff."""
    if fix.status is not FixStatus.HANDED_OFF or fix.live_since or fix.shipped_at is None:
        return fix
    for version, began in _first_runs(tx, fix).items():
        if version == fix.agent_version or (fix.agent_version is None and began > fix.shipped_at):
            add_to_timeline(tx, fix, MISSTEP, f"Agent version {version} is running, and is taken to carry the fix.")
            return _go_live(tx, fix, version, began)
    return fix


def _go_live(tx: Tx, fix: FixRef, version: str | None, since: datetime) -> FixRef:
    fix = update_fix(tx, fix, agent_version=version, live_since=since)
    _alert_on_return(tx, fix, since, _recent_members(tx, fix))  # they came before it was known to be live
    return fix


def _recent_members(tx: Tx, fix: FixRef) -> list[int]:
    members = sa.select(behavior_runs.c.run_number).where(behavior_runs.c.behavior_id == fix.behavior_id)
    return tx.scalars(members.where(behavior_runs.c.started_at > tx.now - RECENT))


def _carrying(tx: Tx, fix: FixRef, live_since: datetime) -> sa.ColumnElement[bool]:
    """Older versions may run on beside a handoff's, and a coding agent reads its instructions as a session begins."""
    if fix.draft.vehicle is not Vehicle.HANDOFF or (fix.draft.versioned and not fix.agent_version):
        return sa.true()
    if fix.agent_version:
        later = [version for version, began in _first_runs(tx, fix).items() if began > live_since]
        return runs.c.agent_version.in_([fix.agent_version, *later])
    turn = runs.alias("turn").c
    same_session = (turn.session_id == runs.c.session_id) & (turn.agent_id == runs.c.agent_id)
    return ~sa.exists().where(same_session, turn.traffic == Traffic.LIVE, turn.started_at < live_since)
