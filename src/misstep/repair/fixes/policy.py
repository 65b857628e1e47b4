"""Who decides: an agent's repair policy, whether its runs let an automatic one act, and what it may ship."""

from collections.abc import Iterable
from enum import StrEnum

import sqlalchemy as sa
from pydantic import Field

from misstep.infra.store.transaction import Tx
from misstep.judging.evidence.language import language
from misstep.repair.fixes.draft import Drafter
from misstep.repair.fixes.lever import SEVERAL
from misstep.repair.fixes.records import FixChanged, FixRef, fixes_where, predicted_runs
from misstep.repair.fixes.staging import conflicts_of
from misstep.repair.fixes.states import CLOSED, OPEN, FixStatus
from misstep.repair.fixes.tables import Policy, fixes, repair_policies
from misstep.repair.replay.starting import available_players
from misstep.runs.confirmations import confirmed
from misstep.runs.loading import load_runs, recent_refs
from misstep.runs.model import Run
from misstep.runs.tables import runs
from misstep.wire.replay import Expectation
from misstep.wire.shapes import Shape
from misstep.wire.vocabulary import Kind
from misstep.wire.wording import counted

RUNS_LOOKED_AT = 100  # the latest
ENOUGH_RUNS = 10  # that carry what is needed
MOST_MISSING = 0.2  # of the latest `ENOUGH_RUNS`, so that one odd run pauses nothing and a mended agent resumes soon

_STAMPS = {
    "model": "Record which model ran each run: `model=` in the SDK, or `gen_ai.request.model` on a span.",
    "agent_version": "Record your agent's version: `agent_version=` in the SDK, or `service.version` in OpenTelemetry.",
}
_CONFIRM = "Confirm outcomes from outside the agent, such as from CI, a monitor or a reviewer."
_NO_PLAYER = "Set a replay webhook or choose a model, so that fixes can be tested."


class PolicyState(StrEnum):
    ACTIVE = "active"
    WARMING_UP = "warming_up"
    PAUSED = "paused"


class Readiness(Shape):
    policy: Policy
    state: PolicyState
    needs: list[str] = Field(description="What to add. Until then, a fix that passes waits for a person.")


def policy_of(tx: Tx, agent_id: int) -> Policy:
    return tx.scalar(sa.select(repair_policies.c.policy).filter_by(agent_id=agent_id)) or Policy.REVIEW


def set_policy(tx: Tx, agent_id: int, policy: Policy) -> None:
    tx.upsert(repair_policies, [{"agent_id": agent_id, "policy": policy}])
    if policy is not Policy.REVIEW:
        for fix in fixes_where(tx, fixes.c.agent_id == agent_id, fixes.c.status.in_((*OPEN, FixStatus.REGRESSED))):
            tx.emit(FixChanged(fix.id))


def readiness(tx: Tx, agent_id: int) -> Readiness:
    """An automatic policy has to tell a fix's effect from that of a new model or a new version."""
    policy = policy_of(tx, agent_id)
    if policy is Policy.REVIEW:
        return Readiness(policy=policy, state=PolicyState.ACTIVE, needs=[])
    refs = recent_refs(tx, agent_id, RUNS_LOOKED_AT)
    latest = tx.all(runs.select().where(runs.c.number.in_([ref.number for ref in refs[:ENOUGH_RUNS]])))
    needs = [
        advice
        for name, advice in _STAMPS.items()
        if sum(getattr(row, name) is None for row in latest) > len(latest) * MOST_MISSING
    ]
    needs += [_CONFIRM] * (policy is Policy.AUTO_AFTER_CANARY and bool(refs) and not confirmed(tx, refs))
    if needs:
        return Readiness(policy=policy, state=PolicyState.PAUSED, needs=needs)
    if len(refs) < ENOUGH_RUNS:
        wait = f"Send {counted(ENOUGH_RUNS - len(refs), 'more run')} that carry their model and agent version."
        return Readiness(policy=policy, state=PolicyState.WARMING_UP, needs=[wait])
    return Readiness(
        policy=policy, state=PolicyState.ACTIVE, needs=[_NO_PLAYER] * (not available_players(tx, agent_id))
    )


def why_held(tx: Tx, fix: FixRef) -> str | None:
    """Why an automatic policy leaves a memory fix that has passed to a person."""
    if (ready := readiness(tx, fix.agent_id)).state is not PolicyState.ACTIVE:
        return f"The repair policy is {ready.state.replace('_', ' ')}. {ready.needs[0]}"
    if fix.draft.support < SEVERAL:
        return f"It rests on only {counted(fix.draft.support, 'session')}, and an automatic policy needs {SEVERAL}."
    if not predicted_runs(tx, fix.id, Expectation.REPAIR):
        return "The failing runs that bore it out have been deleted."
    if _was_turned_down(tx, fix):
        return "An earlier fix for the same fault was rolled back or dismissed."
    if fix.draft.drafter is not Drafter.EVIDENCE and (words := _only_from_users(tx, fix)):
        return f"Only a user's message supplied some of its words: {', '.join(words[:5])}."
    return "Main has rewritten one of its entries since it was drafted." if conflicts_of(tx, fix) else None


def _was_turned_down(tx: Tx, fix: FixRef) -> bool:
    closed = fixes_where(tx, fixes.c.agent_id == fix.agent_id, fixes.c.status.in_(CLOSED))
    return any(
        (one.target.judge_id, one.target.signature) == (fix.target.judge_id, fix.target.signature) for one in closed
    )


def _only_from_users(tx: Tx, fix: FixRef) -> list[str]:
    """What the draft adds that users wrote and nothing else holds. A draft from evidence takes no word from them."""
    loaded = load_runs(tx, predicted_runs(tx, fix.id, Expectation.REPAIR)).values()
    steps = [step for run in loaded for step in (*run.context, *run.steps)]
    supplied = _topics(step.text("output") for step in steps if step.kind is Kind.USER)
    known = _topics(entry.before or "" for entry in fix.draft.entries).union(*map(_established, loaded))
    suspect = supplied - known
    written = " ".join(entry.text for entry in fix.draft.entries).split()
    return list(dict.fromkeys(word.strip('.,;:!?"') for word in written if _topics([word]) & suspect))


def _established(run: Run) -> set[str]:
    """A tool that repeats its arguments establishes nothing."""
    offered = (f"{tool.name} {tool.description or ''}" for tool in run.tools or [])
    calls = [step for step in run.steps if step.is_call and step.kind is not Kind.MEMORY_WRITE]
    results = [_topics([step.text("output"), step.text("error")]) - _topics([step.text("input")]) for step in calls]
    return _topics([run.system_prompt or "", *offered, *(step.name for step in calls)]).union(*results)


def _topics(texts: Iterable[str]) -> set[str]:
    return language("en").topics_in("\n".join(texts))
