"""Proposing a fix: from a run that a judge failed, or when an incident opens."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from misstep.accounts.agents import lock_agents
from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.models import find_model
from misstep.infra.store.transaction import Tx
from misstep.monitor.behaviors.catalog import surviving_id
from misstep.monitor.behaviors.events import BehaviorsMerged
from misstep.monitor.behaviors.tables import CountsAs, behavior_runs, behaviors
from misstep.monitor.incidents.events import IncidentOpened
from misstep.repair.fixes.draft import Drafter, FixDraft
from misstep.repair.fixes.drafting import draft_from_evidence
from misstep.repair.fixes.failing import Failing, Origin, Sample, gather, origin_of
from misstep.repair.fixes.lever import Diagnosis, diagnose
from misstep.repair.fixes.model_drafting import redraft
from misstep.repair.fixes.prediction import Prediction, predict
from misstep.repair.fixes.records import (
    MISSTEP,
    FixChanged,
    FixRef,
    Mover,
    add_to_timeline,
    fixes_where,
    get_fix,
    lock_fix,
    predicted_runs,
    update_fix,
)
from misstep.repair.fixes.settings import SETTINGS
from misstep.repair.fixes.staging import stage
from misstep.repair.fixes.states import OPEN, SHIPPED, FixStatus, Vehicle
from misstep.repair.fixes.tables import fix_runs, fixes
from misstep.repair.fixes.testing import revise
from misstep.runs.loading import refs_by_number
from misstep.wire.errors import Conflict, NotFound
from misstep.wire.replay import Expectation
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Engine

TITLE_CHARACTERS = 200
MEMBERS_TRIED = 5  # a behavior keeps a run for a moment after it has been graded again


@dataclass(frozen=True, kw_only=True)
class _Proposal:
    failing: Failing
    diagnosis: Diagnosis
    draft: FixDraft


def propose(installation: Installation, origin: Origin, by: Mover, reason: str) -> FixRef:
    """A fault that has a fix already gets the same one, redrafted if there was nothing to test in it."""
    with installation.read() as tx:
        earlier, model = same_fault(tx, origin), find_model(tx)
        known = _standing(earlier, origin)
        if known and known.status not in OPEN:
            return known
        failing = gather(tx, origin, since=_last_live(earlier))
    if not failing.runs:
        raise Conflict(f"Run {origin.run.id} has just been graded again or deleted. Try once more.")
    diagnosis = diagnose(failing)
    draft = draft_from_evidence(failing, diagnosis)
    if model and (known is None or _is_blank(known)):
        draft = redraft(installation, model, failing, diagnosis, draft)
    proposal = _Proposal(failing=failing, diagnosis=diagnosis, draft=draft)
    with installation.write() as tx:
        lock_agents(tx, [origin.run.agent_id])
        known = _standing(same_fault(tx, origin), origin) or _same_change(tx, origin, draft)
        return _renew(tx, known, proposal, by) if known else _add(tx, proposal, by, reason)


def take_in_new_runs(installation: Installation, fix: FixRef) -> None:
    """Before a first test, so that a fix which was proposed early is held to the runs that have come since."""
    if fix.status is FixStatus.PROPOSED:
        with installation.read() as tx:
            refs = predicted_runs(tx, fix.id, Expectation.REPAIR)
            origin = refs and Origin(run=refs[0], target=fix.target, title=fix.title, behavior_id=fix.behavior_id)
            failing = gather(tx, origin, since=_last_live(same_fault(tx, origin))) if origin else None
        if failing and failing.runs:
            diagnosis = diagnose(failing)
            proposal = _Proposal(failing=failing, diagnosis=diagnosis, draft=draft_from_evidence(failing, diagnosis))
            with installation.write() as tx:
                _renew(tx, lock_fix(tx, fix.id), proposal, MISSTEP)


def same_fault(tx: Tx, origin: Origin) -> list[FixRef]:
    """Newest first. A model's failures have no structure, so only their behaviors tell them apart."""
    target = origin.target
    return [
        fix
        for fix in fixes_where(tx, fixes.c.agent_id == origin.run.agent_id)
        if (fix.target.judge_id, fix.target.engine) == (target.judge_id, target.engine)
        and (
            None in (fix.behavior_id, origin.behavior_id) or fix.behavior_id == origin.behavior_id
            if target.engine is Engine.MODEL
            else fix.target.signature == target.signature
        )
    ]


def queue_proposal(tx: Tx, event: IncidentOpened) -> None:
    PROPOSE.add(tx, {event.incident_id: event.behavior_id})


def follow_merge(tx: Tx, event: BehaviorsMerged) -> None:
    tx.execute(fixes.update().where(fixes.c.behavior_id == event.source_id).values(behavior_id=event.target_id))


def latest_failure(tx: Tx, behavior_id: int) -> Origin | None:
    """None if no judge's fail is among the behavior's runs."""
    failed = sa.select(behavior_runs).join(behaviors).where(behaviors.c.counts_as == CountsAs.FAILURE)
    failed = failed.where(behaviors.c.id == surviving_id(tx, behavior_id), behavior_runs.c.verdict_id.is_not(None))
    latest = failed.order_by(behavior_runs.c.started_at.desc(), behavior_runs.c.run_number.desc())
    for row in tx.all(latest.limit(MEMBERS_TRIED)):
        with suppress(Conflict):
            return origin_of(tx, refs_by_number(tx, [row.run_number])[0], row.judge_id, row.part)
    return None


def _standing(earlier: Sequence[FixRef], origin: Origin) -> FixRef | None:
    """One that is open, or one that shipped too late for this run."""
    too_late = (one for one in earlier if one.status in SHIPPED and origin.run.started_at <= _live(one, origin))
    return next((one for one in earlier if one.status in OPEN), None) or next(too_late, None)


def _live(fix: FixRef, origin: Origin) -> datetime:
    return fix.live_since or origin.run.started_at


def _last_live(earlier: Sequence[FixRef]) -> datetime | None:
    return max((one.live_since for one in earlier if one.status in SHIPPED and one.live_since), default=None)


def _same_change(tx: Tx, origin: Origin, draft: FixDraft) -> FixRef | None:
    """One stale entry may show as several faults."""
    others = fixes_where(tx, fixes.c.agent_id == origin.run.agent_id, fixes.c.status.in_(OPEN))
    return next((one for one in others if draft.entries and one.draft.entries == draft.entries), None)


def _is_blank(fix: FixRef) -> bool:
    return fix.draft.vehicle is Vehicle.NONE and fix.draft.drafter is Drafter.EVIDENCE


def _add(tx: Tx, proposal: _Proposal, by: Mover, reason: str) -> FixRef:
    origin = proposal.failing.origin
    fix_id = tx.add(
        fixes,
        agent_id=origin.run.agent_id,
        behavior_id=origin.behavior_id,
        title=shorten(origin.title, TITLE_CHARACTERS),
        target=origin.target,
        status=FixStatus.PROPOSED,
        created_by=by.name,
        created_at=tx.now,
        moved_at=tx.now,
        **_drafted(tx, proposal),
    )
    fix = stage(tx, get_fix(tx, fix_id), by)
    _add_runs(tx, fix, proposal)
    add_to_timeline(tx, fix, by, reason)
    tx.emit(FixChanged(fix.id))
    return fix


def _renew(tx: Tx, fix: FixRef, proposal: _Proposal, by: Mover) -> FixRef:
    """Take in the runs that have come since. A prediction stays as it is once it has been put to a test."""
    origin, draft = proposal.failing.origin, proposal.draft
    if fix.status not in OPEN or fix.target.signature != origin.target.signature:
        return fix
    if _is_blank(fix) and draft.vehicle is not Vehicle.NONE:
        fix = revise(tx, fix, by, "Drafted, now that there is more evidence.", **_drafted(tx, proposal))
    elif _is_blank(fix) or (fix.status is FixStatus.PROPOSED and _change(fix.draft) == _change(draft)):
        fix = update_fix(tx, fix, **_drafted(tx, proposal) | {"draft": draft if _is_blank(fix) else fix.draft})
    if _change(fix.draft) == _change(draft):
        fix = update_fix(tx, fix, draft=fix.draft.model_copy(update={"support": draft.support}))
    if fix.status is FixStatus.PROPOSED:
        _add_runs(tx, fix, proposal)
    tx.emit(FixChanged(fix.id))
    return update_fix(tx, fix, behavior_id=origin.behavior_id or fix.behavior_id)  # its runs may have been regrouped


def _change(draft: FixDraft) -> object:
    return draft.entries, draft.handoff


def _drafted(tx: Tx, proposal: _Proposal) -> dict[str, object]:
    diagnosis = proposal.diagnosis
    prediction = _prediction(tx, proposal.failing, diagnosis.explained)
    return {"lever": diagnosis.lever, "reasons": diagnosis.reasons, "draft": proposal.draft, "prediction": prediction}


def _prediction(tx: Tx, failing: Failing, explained: Sequence[Sample]) -> Prediction:
    latest, origin = max(sample.ref.started_at for sample in failing.runs), failing.origin
    share = len(explained) / len(failing.runs)
    return predict(tx, origin.run.agent_id, origin.target, began=failing.began, latest=latest, share=share)


def _add_runs(tx: Tx, fix: FixRef, proposal: _Proposal) -> None:
    """Runs are only ever added, so that a case which fails cannot be dropped."""
    most = SETTINGS.get(tx).cases
    diagnosis = proposal.diagnosis
    found = {Expectation.REPAIR: diagnosis.explained, Expectation.KEEP: diagnosis.undisturbed(proposal.failing)}
    for expectation, samples in found.items():
        known = [ref.number for ref in predicted_runs(tx, fix.id, expectation)]
        alive = {ref.number for ref in refs_by_number(tx, [sample.ref.number for sample in samples])}
        numbers = dict.fromkeys([*known, *(sample.ref.number for sample in samples if sample.ref.number in alive)])
        rows = [
            {"fix_id": fix.id, "run_number": number, "expectation": expectation, "place": place}
            for place, number in enumerate(list(numbers)[:most])
        ]
        tx.execute_many(tx.insert(fix_runs).on_conflict_do_nothing(), rows)


def _propose_for_incidents(installation: Installation, batch: Sequence[Task]) -> None:
    for task in batch:
        with suppress(NotFound):  # its behavior, judge or agent was deleted meanwhile
            _propose_for_incident(installation, task.key, behavior_id=task.payload)


def _propose_for_incident(installation: Installation, incident: str, *, behavior_id: int) -> None:
    with installation.read() as tx:
        origin = latest_failure(tx, behavior_id)
        awaited = (FixStatus.MEMORY_SHIPPED, FixStatus.HANDED_OFF)
        if origin is None or any(one.status in awaited for one in same_fault(tx, origin)):
            return
    propose(installation, origin, MISSTEP, f"Proposed because incident {incident} opened.")


PROPOSE = Job(name="propose_fix", run=_propose_for_incidents)
