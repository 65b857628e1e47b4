"""Deleting an agent. Its runs go a batch at a time, so that other agents' runs keep arriving meanwhile."""

from collections.abc import Sequence

from misstep.accounts.agents import Agent, agents, lock_agents
from misstep.infra.installation import Installation
from misstep.infra.jobs.backlog import Job, Task
from misstep.infra.store.transaction import Tx
from misstep.memory.spaces import delete_space, spaces_of
from misstep.retention.expiry import RUNS_AT_ONCE
from misstep.runs.deleting import delete_runs
from misstep.runs.loading import REFS, as_refs
from misstep.runs.tables import runs

BATCHES_WHILE_WAITING = 10  # about a second; the caller does not wait for more


def delete_agent(installation: Installation, agent: Agent) -> bool:
    """Returns whether it is gone already. If not, a job deletes the rest, also after a restart."""
    for _ in range(BATCHES_WHILE_WAITING):
        with installation.write() as tx:
            if _delete_some(tx, agent.id):
                return True
            DELETE.add(tx, [agent.id])
    return False


def _delete_some(tx: Tx, agent_id: int) -> bool:
    lock_agents(tx, [agent_id])
    refs = as_refs(tx.all(REFS.where(runs.c.agent_id == agent_id).limit(RUNS_AT_ONCE)))
    delete_runs(tx, refs)
    if len(refs) == RUNS_AT_ONCE:
        return False
    for space in spaces_of(tx, [agent_id]):
        delete_space(tx, space)
    tx.execute(agents.delete().where(agents.c.id == agent_id))
    return True


def _delete_rest(installation: Installation, batch: Sequence[Task]) -> None:
    for task in batch:
        gone = False
        while not gone:
            with installation.write() as tx:
                gone = _delete_some(tx, int(task.key))


DELETE = Job(name="delete_agent", run=_delete_rest)
