"""Keeping judges. Every edit is a new version."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from misstep.accounts.agents import Agent, AgentCreated, agents, lock_agents
from misstep.infra.store.transaction import Row, Tx
from misstep.judging.grading.managed import JudgeSpec, ManagedJudge
from misstep.judging.grading.recording import refresh_current
from misstep.judging.grading.tables import current_verdicts, judge_versions, judges, verdicts
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.runs.loading import refs_by_number
from misstep.wire.errors import Conflict, NotFound

MOST_JUDGES = 200  # for one agent; each one is a row for every run
BUILT_IN = "misstep"

_LATEST = (
    sa.select(judges, agents.c.name.label("agent"), judge_versions.c.spec, judge_versions.c.saved_at)
    .join_from(judges, agents)
    .join(judge_versions, (judge_versions.c.judge_id == judges.c.id) & (judge_versions.c.version == judges.c.version))
    .order_by(judges.c.id)
)


@dataclass(frozen=True)
class JudgeDeleted:
    judge: ManagedJudge


@dataclass(frozen=True, kw_only=True)
class JudgeRenamed:
    agent_id: int
    old: str
    new: str


def judges_of(tx: Tx, agent_ids: Sequence[int] | None) -> list[ManagedJudge]:
    """In the order in which they were made. None means every agent."""
    return [
        _managed(row)
        for row in tx.all(_LATEST if agent_ids is None else _LATEST.where(judges.c.agent_id.in_(agent_ids)))
    ]


def get_judge(tx: Tx, judge_id: int) -> ManagedJudge:
    if row := tx.first(_LATEST.where(judges.c.id == judge_id)):
        return _managed(row)
    raise NotFound(f"There is no judge {judge_id}. It may have been deleted.")


def judge_named(tx: Tx, agent_id: int, name: str) -> ManagedJudge:
    known = judges_of(tx, [agent_id])
    if judge := _named(known, name):
        return judge
    raise NotFound(f'This agent has no judge "{name}". It has: {", ".join(judge.name for judge in known) or "none"}.')


def judge_at(tx: Tx, judge_id: int, version: int) -> ManagedJudge:
    """The judge as it was at that version."""
    judge = get_judge(tx, judge_id)
    row = tx.first(
        judge_versions.select().where(judge_versions.c.judge_id == judge_id, judge_versions.c.version == version)
    )
    if row is None:
        raise NotFound(f'The judge "{judge.name}" has versions 1 to {judge.version}, and no version {version}.')
    return judge.model_copy(update={**dict(row.spec), "version": version, "updated_at": row.saved_at})


def create_judge(tx: Tx, agent: Agent, spec: JudgeSpec, *, author: str) -> ManagedJudge:
    lock_agents(tx, [agent.id])
    known = judges_of(tx, [agent.id])
    _refuse_taken(known, spec.name)
    if len(known) >= MOST_JUDGES:
        raise Conflict(f"An agent can have {MOST_JUDGES} judges. Delete one first.")
    judge_id = tx.add(judges, agent_id=agent.id, name=spec.name, version=1, created_at=tx.now)
    return _save(tx, judge_id, 1, spec, author)


def revise_judge(tx: Tx, judge: ManagedJudge, spec: JudgeSpec, *, author: str) -> ManagedJudge:
    """Saving what is already there makes no version."""
    lock_agents(tx, [judge.agent_id])
    judge = get_judge(tx, judge.id)
    if spec.model_dump() == judge.spec.model_dump():
        return judge
    _refuse_taken([other for other in judges_of(tx, [judge.agent_id]) if other.id != judge.id], spec.name)
    tx.execute(judges.update().where(judges.c.id == judge.id).values(name=spec.name, version=judge.version + 1))
    revised = _save(tx, judge.id, judge.version + 1, spec, author)
    if spec.name != judge.name:
        tx.emit(JudgeRenamed(agent_id=judge.agent_id, old=judge.name, new=spec.name))
    return revised


def delete_judge(tx: Tx, judge: ManagedJudge) -> None:
    """Its verdicts go first, so that whatever was built on them hears of it."""
    lock_agents(tx, [judge.agent_id])
    graded = tx.scalars(sa.select(current_verdicts.c.run_number).where(current_verdicts.c.judge_id == judge.id))
    tx.execute(verdicts.delete().where(verdicts.c.judge_id == judge.id))
    refresh_current(tx, refs_by_number(tx, graded))
    tx.emit(JudgeDeleted(judge))
    tx.execute(judges.delete().where(judges.c.id == judge.id))


def seed_starters(tx: Tx, agent: Agent, *, author: str, reset: bool = False) -> list[ManagedJudge]:
    """Add the starter judges that the agent lacks. `reset` also gives edited ones their first wording back."""
    lock_agents(tx, [agent.id])
    known, seeded = judges_of(tx, [agent.id]), []
    for starter in STARTER_JUDGES:
        spec = JudgeSpec(**dict(starter), continuous=True)
        if (judge := _named(known, starter.name)) is None:
            judge = create_judge(tx, agent, spec, author=author)
        elif reset:
            judge = revise_judge(tx, judge, spec.model_copy(update={"share": judge.share}), author=author)
        seeded.append(judge)
    return seeded


def seed_new_agent(tx: Tx, event: AgentCreated) -> None:
    seed_starters(tx, event.agent, author=BUILT_IN)


def _save(tx: Tx, judge_id: int, version: int, spec: JudgeSpec, author: str) -> ManagedJudge:
    tx.execute(
        judge_versions.insert().values(judge_id=judge_id, version=version, spec=spec, author=author, saved_at=tx.now)
    )
    return get_judge(tx, judge_id)


def _named(known: Sequence[ManagedJudge], name: str) -> ManagedJudge | None:
    return next((judge for judge in known if judge.name.casefold() == name.strip().casefold()), None)


def _refuse_taken(others: Sequence[ManagedJudge], name: str) -> None:
    if _named(others, name):
        raise Conflict(f'This agent already has a judge named "{name}". Edit that one, or choose another name.')


def _managed(row: Row) -> ManagedJudge:
    kept = {name: getattr(row, name) for name in ("id", "agent_id", "agent", "version", "created_at")}
    return ManagedJudge(**dict(row.spec), **kept, updated_at=row.saved_at)
