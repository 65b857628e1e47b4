"""Shipping a fix, rolling it back and dismissing it. A merge commits with its move, so none is ever made twice."""

from collections.abc import Sequence

from misstep.infra.store.transaction import Tx
from misstep.memory import merging
from misstep.memory.branches import BranchStatus
from misstep.memory.merging import Resolution
from misstep.repair.fixes.canary import has_passed_canary
from misstep.repair.fixes.records import FixRef, Mover, lock_fix, move_fix
from misstep.repair.fixes.staging import branch_of, give_up_branch, staged_branch
from misstep.repair.fixes.states import FixStatus, Move, Vehicle
from misstep.repair.fixes.testing import stop_trials
from misstep.repair.fixes.verifying import what_it_awaits
from misstep.wire.errors import Conflict


def ship(
    tx: Tx, fix_id: int, by: Mover, *, resolutions: Sequence[Resolution] = (), agent_version: str | None = None
) -> FixRef:
    """Raises `MergeConflict`, with nothing changed, if main has rewritten an entry since the draft."""
    fix = lock_fix(tx, fix_id, Move.SHIP)
    if fix.draft.vehicle is Vehicle.HANDOFF:
        stop_trials(tx, fix)
        if agent_version or fix.draft.versioned:
            reason = f"Handed off. {what_it_awaits(tx, fix, agent_version)}"
            return move_fix(tx, fix, Move.SHIP, by, reason, shipped_at=tx.now, agent_version=agent_version)
        reason = "Handed off. Sessions that begin from now on are taken to carry the change."
        return move_fix(tx, fix, Move.SHIP, by, reason, shipped_at=tx.now, live_since=tx.now)
    if sum(one.keep == "main" for one in resolutions) >= len(fix.draft.entries):
        raise Conflict("Keeping what main says leaves nothing to ship. Dismiss the fix instead.")
    stop_trials(tx, fix)  # first, so that what its canary earned goes to main with it
    merging.merge(tx, staged_branch(tx, fix), by=by.name, resolutions=resolutions)
    reason = f"Merged into memory{_doubt(tx, fix)}."
    return move_fix(tx, fix, Move.SHIP, by, reason, shipped_at=tx.now, live_since=tx.now)


def _doubt(tx: Tx, fix: FixRef) -> str:
    if fix.status is FixStatus.CANARY and not has_passed_canary(tx, fix):
        return " before its canary had passed"
    return ", though its test was inconclusive" if fix.status is FixStatus.TEST_INCONCLUSIVE else ""


def roll_back(tx: Tx, fix_id: int, by: Mover, *, resolutions: Sequence[Resolution] = ()) -> FixRef:
    """Nothing is deleted: earlier versions are restored as new ones, and entries that the fix added are retired."""
    fix = lock_fix(tx, fix_id, Move.ROLLBACK)
    branch = branch_of(tx, fix)
    if branch and branch.status is BranchStatus.MERGED:
        merging.revert(tx, branch, by=by.name, resolutions=resolutions)
    stop_trials(tx, fix)
    give_up_branch(tx, fix, by)
    reason = "Rolled back. Every session reads what it did before." if branch else "Marked as taken out of the code."
    return move_fix(tx, fix, Move.ROLLBACK, by, reason)


def dismiss(tx: Tx, fix_id: int, by: Mover) -> FixRef:
    fix = lock_fix(tx, fix_id, Move.DISMISS)
    stop_trials(tx, fix)
    give_up_branch(tx, fix, by)
    return move_fix(tx, fix, Move.DISMISS, by, "Dismissed.")
