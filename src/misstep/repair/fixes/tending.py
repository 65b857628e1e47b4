"""Doing what a fix is owed: counting its canary, its verify sweep, and the steps that its policy takes unasked."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.store.transaction import Tx
from misstep.memory.tables import routes
from misstep.repair.fixes import canary, shipping, verifying
from misstep.repair.fixes.draft import Drafter
from misstep.repair.fixes.policy import PolicyState, policy_of, readiness, why_held
from misstep.repair.fixes.proposing import take_in_new_runs
from misstep.repair.fixes.records import MISSTEP, FixChanged, FixRef, Mover, fixes_where, lock_fix
from misstep.repair.fixes.staging import conflicts_of
from misstep.repair.fixes.states import FixStatus, Vehicle
from misstep.repair.fixes.tables import Policy, fixes
from misstep.repair.fixes.testing import start_test
from misstep.repair.replay.starting import available_players
from misstep.wire.errors import NotFound

POLICY = Mover("repair policy")
HELD_WAIT = timedelta(minutes=5)  # after which a policy looks again at a fix that it had to hold
INACTIVE_WAIT = timedelta(seconds=20)  # the same while the policy is not active, which any new run may change


def queue(tx: Tx, event: FixChanged) -> None:
    TEND.add(tx, [event.fix_id])


def _tend(installation: Installation, batch: Sequence[Task]) -> None:
    with installation.read() as tx:
        found = fixes_where(tx, fixes.c.id.in_([int(task.key) for task in batch]))
        untested = [fix for fix in found if _is_owed_a_test(tx, fix)]
    for fix in found:
        with suppress(NotFound):  # its agent was deleted meanwhile
            _catch_up(installation, fix, untested=fix in untested)


def _catch_up(installation: Installation, fix: FixRef, *, untested: bool) -> None:
    if untested:
        take_in_new_runs(installation, fix)
    elif fix.status is FixStatus.CANARY:
        canary.count_votes(installation, fix)
    elif fix.status in verifying.AWAITING:
        verifying.sweep(installation, fix)
    with installation.write() as tx:
        _act(tx, lock_fix(tx, fix.id))


def _act(tx: Tx, fix: FixRef) -> None:
    """A move queues the fix again, so only one that stays as it is needs its next time set."""
    policy = policy_of(tx, fix.agent_id)
    is_ready = policy is not Policy.REVIEW and fix.draft.vehicle is Vehicle.MEMORY and _has_passed(tx, fix)
    if _is_owed_a_test(tx, fix):
        start_test(tx, fix.id, MISSTEP)
    elif fix.status is FixStatus.REGRESSED and policy is not Policy.REVIEW and fix.branch_id:
        if not conflicts_of(tx, fix):
            shipping.roll_back(tx, fix.id, POLICY)
    elif not (is_ready and not why_held(tx, fix) and _advance(tx, fix, policy)) and (at := _next(tx, fix, is_ready)):
        TEND.add(tx, [fix.id], at=at)


def _is_owed_a_test(tx: Tx, fix: FixRef) -> bool:
    """Under review, a fix that a person proposed or edited waits until they test it."""
    if fix.status is not FixStatus.PROPOSED or not (fix.branch_id or fix.draft.new_prompt):
        return False
    is_own = fix.created_by == MISSTEP.name and fix.draft.drafter is not Drafter.PERSON
    return (is_own or policy_of(tx, fix.agent_id) is not Policy.REVIEW) and bool(available_players(tx, fix.agent_id))


def _has_passed(tx: Tx, fix: FixRef) -> bool:
    return fix.status is FixStatus.TEST_PASSED or (fix.status is FixStatus.CANARY and canary.has_passed_canary(tx, fix))


def _advance(tx: Tx, fix: FixRef, policy: Policy) -> FixRef | None:
    """None while another canary has the agent's traffic."""
    if policy is Policy.AUTO_AFTER_REPLAY or canary.has_passed_canary(tx, fix):
        return shipping.ship(tx, fix.id, POLICY)
    return None if tx.count(routes, routes.c.agent_id == fix.agent_id) else canary.start_canary(tx, fix.id, POLICY)


def _next(tx: Tx, fix: FixRef, is_held: bool) -> datetime | None:
    times = [canary.next_count(tx, fix), verifying.next_sweep(tx, fix)]
    if is_held:
        is_active = readiness(tx, fix.agent_id).state is PolicyState.ACTIVE
        times.append(tx.now + (HELD_WAIT if is_active else INACTIVE_WAIT))
    return min(filter(None, times), default=None)


TEND = Job(name="tend_fix", run=_tend)
