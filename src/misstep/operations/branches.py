"""Branches of an agent's memory."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.memory import branches, merging
from misstep.memory.branches import Branch, BranchStatus
from misstep.memory.drafts import Segment
from misstep.memory.writing import MOST_CHANGES
from misstep.operations.memory_access import changeable, reach_branch
from misstep.operations.operation import Call, Effect, operation
from misstep.wire.shapes import Name, Number, Page, PageRequest, Request


class CreateBranch(Request):
    agent: Name
    name: Segment
    description: str | None = Field(None, max_length=2_000)


class ListBranches(PageRequest):
    agent: Name | None = None
    status: BranchStatus | None = None


class OneBranch(Request):
    id: Number = Field(description="The branch's id.")


class MoveBranch(OneBranch):
    resolutions: list[merging.Resolution] = Field([], max_length=MOST_CHANGES, description="One for each conflict.")


@operation("POST /memory/branches", Effect.WRITE, Role.EDITOR)
def create_branch(call: Call, request: CreateBranch) -> Branch:
    """Start a branch: a set of changes to an agent's memory that live traffic does not read until it is merged."""
    with call.write() as tx:
        agent = call.agent(tx, request.agent, create=True)
        return branches.create_branch(tx, agent, request.name, by=call.caller.name, description=request.description)


@operation("GET /memory/branches", Effect.READ, Role.VIEWER)
def list_branches(call: Call, request: ListBranches) -> Page[Branch]:
    """List branches, newest first."""
    with call.read() as tx:
        return branches.page_of_branches(tx, call.agent_ids(tx, request.agent), request.status, request)


@operation("GET /memory/branches/{id}", Effect.READ, Role.VIEWER)
def diff_branch(call: Call, request: OneBranch) -> merging.Comparison:
    """Read a branch's changes, and what merging or reverting it would do to main, with any conflicts."""
    with call.read() as tx:
        return merging.compare(tx, reach_branch(call, tx, request.id))


@operation("POST /memory/branches/{id}/merge", Effect.WRITE, Role.EDITOR)
def merge_branch(call: Call, request: MoveBranch) -> Branch:
    """Write a branch's changes to main. If main rewrote any of them since the fork, the answer is 409 with those."""
    with call.write() as tx:
        branch = changeable(reach_branch(call, tx, request.id))
        return merging.merge(tx, branch, by=call.caller.name, resolutions=request.resolutions)


@operation("POST /memory/branches/{id}/revert", Effect.WRITE, Role.EDITOR)
def revert_branch(call: Call, request: MoveBranch) -> Branch:
    """Undo a merge, deleting nothing. If main rewrote any of its entries since, the answer is 409 with those."""
    with call.write() as tx:
        branch = changeable(reach_branch(call, tx, request.id))
        return merging.revert(tx, branch, by=call.caller.name, resolutions=request.resolutions)


@operation("POST /memory/branches/{id}/close", Effect.DESTRUCTIVE, Role.EDITOR)
def close_branch(call: Call, request: OneBranch) -> Branch:
    """Give up a branch without merging it. It cannot be opened again, and its versions stay in each entry's history."""
    with call.write() as tx:
        return merging.close(tx, changeable(reach_branch(call, tx, request.id)), by=call.caller.name)
