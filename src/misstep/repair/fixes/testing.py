"""The replay test of a fix, and the edits that void it."""

from collections.abc import Sequence
from typing import Any

from misstep.accounts.agents import agent_by_id
from misstep.infra.store.transaction import Tx
from misstep.memory.entries import HEADS, as_entry
from misstep.memory.spaces import readable_spaces
from misstep.memory.tables import entries
from misstep.repair.fixes.canary import end_canary, forget_canary
from misstep.repair.fixes.draft import OF_THE_AGENT, Drafter, EntryChange, FixDraft, Handoff, Lever, NewEntry
from misstep.repair.fixes.failing import reads_memory
from misstep.repair.fixes.pinning import JUDGE_IS_GONE, pinned_judge
from misstep.repair.fixes.records import (
    MISSTEP,
    FixRef,
    Mover,
    fixes_where,
    lock_fix,
    move_fix,
    predicted_runs,
    update_fix,
)
from misstep.repair.fixes.staging import branch_of, stage
from misstep.repair.fixes.states import FixStatus, Move, Vehicle
from misstep.repair.fixes.tables import fixes
from misstep.repair.replay.cases import Case, JudgePin, Unplayable, cases_from_runs
from misstep.repair.replay.plays import Change, Player, ReplayStatus
from misstep.repair.replay.progress import NO_PLAYER, ReplayFinished, cancel_replay
from misstep.repair.replay.starting import available_players, start_replay
from misstep.runs.privacy import current_redactor
from misstep.wire.errors import Conflict, InvalidInput
from misstep.wire.memory import EntryType
from misstep.wire.replay import Expectation

_FINDINGS = {ReplayStatus.PASSED: Move.PASS, ReplayStatus.FAILED: Move.FAIL}


def start_test(tx: Tx, fix_id: int, by: Mover) -> FixRef:
    """A test that still runs is replaced, and a canary ends."""
    fix = lock_fix(tx, fix_id, Move.TEST)
    stop_trials(tx, fix)
    branch, cases = branch_of(tx, fix), predicted_cases(tx, fix)
    fix = move_fix(tx, fix, Move.TEST, by, f"Replaying {_counted(cases)}.", replay_id=None)
    if obstacle := _obstacle(tx, fix, cases):
        return move_fix(tx, fix, Move.UNDECIDED, MISSTEP, obstacle)
    change = Change(branch=branch.name if branch else None, system_prompt=fix.draft.new_prompt)
    players = [Player.AGENT] if change.is_empty else list(Player)
    agent = agent_by_id(tx, fix.agent_id)
    replay_id = start_replay(tx, agent, cases, change, judge=pin_of(fix), by=by.name, fix_id=fix.id, players=players)
    return update_fix(tx, fix, replay_id=replay_id)


def on_replay_finished(tx: Tx, event: ReplayFinished) -> None:
    for fix in fixes_where(tx, fixes.c.replay_id == event.replay_id, fixes.c.status == FixStatus.TESTING):
        move_fix(tx, fix, _FINDINGS.get(event.status, Move.UNDECIDED), MISSTEP, event.reason)


def stop_trials(tx: Tx, fix: FixRef) -> None:
    if fix.replay_id:
        cancel_replay(tx, fix.replay_id)
    end_canary(tx, fix)


def predicted_cases(tx: Tx, fix: FixRef) -> list[Case | Unplayable]:
    return [case for one in Expectation for case in cases_from_runs(tx, predicted_runs(tx, fix.id, one), one)]


def pin_of(fix: FixRef) -> JudgePin:
    return JudgePin(id=fix.target.judge_id, version=fix.target.judge_version)


def edit_draft(tx: Tx, fix_id: int, written: Sequence[NewEntry], handoff: Handoff | None, by: Mover) -> FixRef:
    """The lever follows what is written. Saving what is there already changes nothing."""
    fix = lock_fix(tx, fix_id, Move.EDIT)
    if written and not reads_memory(tx, fix.agent_id):
        raise Conflict('"entries": this agent reads no memory, so it would never see them. Give a "handoff".')
    changes = [EntryChange(**dict(entry), before=_on_main(tx, fix, entry)) for entry in written]
    if changes and not any(change.changes for change in changes):
        raise InvalidInput('"entries": this is what memory says already. Write what it should say instead.')
    if handoff:
        redactor = current_redactor(tx)
        handoff = Handoff(**{name: text and redactor.text(text) for name, text in handoff})
    if (changes, handoff) == (fix.draft.entries, fix.draft.handoff):
        return fix
    kept = fix.draft.model_dump(include={*OF_THE_AGENT, "support"})
    draft = FixDraft.model_validate({"entries": changes, "handoff": handoff, "drafter": Drafter.PERSON, **kept})
    lever = _lever_of(draft)
    reasons = fix.reasons if lever is fix.lever else [f"{by.name} chose to write a {lever} fix."]
    reason = "Edited the draft." if fix.status is FixStatus.PROPOSED else "Edited the draft, which voids its test."
    return revise(tx, fix, by, reason, draft=draft, lever=lever, reasons=reasons)


def revise(tx: Tx, fix: FixRef, by: Mover, reason: str, **changes: Any) -> FixRef:
    stop_trials(tx, fix)
    forget_canary(tx, fix)
    return stage(tx, move_fix(tx, fix, Move.EDIT, by, reason, replay_id=None, **changes), by)


def _lever_of(draft: FixDraft) -> Lever:
    if draft.handoff:
        return Lever.CODE
    return Lever.PROCEDURE if all(entry.type is EntryType.PROCEDURE for entry in draft.entries) else Lever.KNOWLEDGE


def _on_main(tx: Tx, fix: FixRef, entry: NewEntry) -> str | None:
    spaces = [space.id for space in readable_spaces(tx, fix.agent_id)]
    named = HEADS.where(entries.c.space_id.in_(spaces), entries.c.path == entry.path, entries.c.key == entry.key)
    heads = sorted((as_entry(row) for row in tx.all(named) if not row.retired), key=lambda head: head.agent is None)
    return heads[0].text if heads else None


def _obstacle(tx: Tx, fix: FixRef, cases: Sequence[Case | Unplayable]) -> str | None:
    if fix.draft.vehicle is Vehicle.NONE:
        return f"There is nothing to test yet. {fix.draft.asks or ''}".strip()
    if not any(case.expectation is Expectation.REPAIR for case in cases):
        return "The failing runs have been deleted, so there is nothing to replay."
    players = available_players(tx, fix.agent_id)
    if not (fix.branch_id or fix.draft.new_prompt or Player.AGENT in players):
        return "Only your own agent can show that its code has changed. Set a replay webhook."
    if not players:
        return NO_PLAYER
    return None if pinned_judge(tx, fix.target) else JUDGE_IS_GONE


def _counted(cases: Sequence[Case | Unplayable]) -> str:
    failing = sum(case.expectation is Expectation.REPAIR for case in cases)
    return f"{failing} failing and {len(cases) - failing} passing runs"
