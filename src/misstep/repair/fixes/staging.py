"""Keeping a fix's draft on a memory branch of its own, which live traffic does not read."""

from itertools import count

from misstep.accounts.agents import agent_by_id
from misstep.infra.store.transaction import Tx
from misstep.memory import merging
from misstep.memory.branches import Branch, BranchStatus, create_branch, find_branch, get_branch
from misstep.memory.drafts import Draft
from misstep.memory.spaces import ensure_space
from misstep.memory.writing import write_all
from misstep.repair.fixes.records import FixRef, Mover, update_fix
from misstep.repair.fixes.states import Vehicle
from misstep.runs.privacy import current_redactor


def branch_of(tx: Tx, fix: FixRef) -> Branch | None:
    return get_branch(tx, fix.branch_id) if fix.branch_id else None


def stage(tx: Tx, fix: FixRef, by: Mover) -> FixRef:
    """Each draft gets a new branch, forked from main as it is now."""
    give_up_branch(tx, fix, by)
    if fix.draft.vehicle is not Vehicle.MEMORY:
        return update_fix(tx, fix, branch_id=None)
    agent, redactor = agent_by_id(tx, fix.agent_id), current_redactor(tx)
    names = (f"fix-{fix.id}" if number == 1 else f"fix-{fix.id}.{number}" for number in count(1))
    name = next(name for name in names if not find_branch(tx, agent.id, name))
    branch = create_branch(tx, agent, name, by=by.name, description=f"Fix {fix.id}: {fix.title}", fix_id=fix.id)
    changes, note = [entry for entry in fix.draft.entries if entry.changes], f"Fix {fix.id}, drafted by {by.name}."
    drafts = [Draft(**entry.model_dump(exclude={"before"}), note=note).redacted(redactor) for entry in changes]
    write_all(tx, ensure_space(tx, agent), drafts, branch=branch)
    staged = [
        entry.model_copy(update=safe.model_dump(include={"path", "key", "value"}))
        for entry, safe in zip(changes, drafts, strict=True)
    ]
    return update_fix(tx, fix, branch_id=branch.id, draft=fix.draft.model_copy(update={"entries": staged}))


def give_up_branch(tx: Tx, fix: FixRef, by: Mover) -> None:
    if (branch := branch_of(tx, fix)) and branch.status is BranchStatus.OPEN:
        merging.close(tx, branch, by=by.name)


def staged_branch(tx: Tx, fix: FixRef) -> Branch:
    """Of a memory fix."""
    return get_branch(tx, fix.branch_id or 0)


def conflicts_of(tx: Tx, fix: FixRef) -> list[merging.Difference]:
    """Those that would stop its ship or, once it has shipped, its rollback."""
    branch = branch_of(tx, fix)
    return [one for one in merging.compare(tx, branch).pending if one.conflict] if branch else []
