"""A branch is an overlay on an agent's memory: its readers get what it changed, and main's version of the rest."""

from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum

import sqlalchemy as sa
from pydantic import Field

from misstep.accounts.agents import Agent, agents
from misstep.infra.store.paging import page_of
from misstep.infra.store.transaction import Tx
from misstep.memory.spaces import ensure_space, lock_spaces
from misstep.memory.tables import branches, routes, spaces, versions
from misstep.wire.errors import Conflict, InvalidInput, NotFound
from misstep.wire.memory import MAIN
from misstep.wire.shapes import Page, PageRequest, Shape


class BranchStatus(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    REVERTED = "reverted"  # its merge was undone
    CLOSED = "closed"  # given up without a merge


class Branch(Shape):
    id: int
    agent: str
    name: str
    description: str | None
    status: BranchStatus
    changes: int = Field(description="How many entries it changes.")
    live_share: float | None = Field(description="The share of live sessions that read it, if any do.")
    fix_id: int | None = Field(description="The fix whose draft it holds. Only that fix changes or merges it.")
    created_by: str
    created_at: datetime
    moved_by: str | None = Field(description="Who merged, reverted or closed it.")
    moved_at: datetime | None


_CHANGES = sa.select(sa.func.count()).where(versions.c.branch_id == branches.c.id, versions.c.superseded_at.is_(None))
_BRANCHES = sa.select(
    branches,
    agents.c.name.label("agent"),
    _CHANGES.scalar_subquery().label("changes"),
    routes.c.share.label("live_share"),
).select_from(branches.join(spaces).join(agents).outerjoin(routes, routes.c.branch_id == branches.c.id))


def create_branch(
    tx: Tx, agent: Agent, name: str, *, by: str, description: str | None = None, fix_id: int | None = None
) -> Branch:
    if name.lower() == MAIN:
        raise InvalidInput(f'"name": "{MAIN}" is the memory itself. Give the branch another name.')
    space = ensure_space(tx, agent)
    lock_spaces(tx, space.id)
    if find_branch(tx, agent.id, name):
        raise Conflict(f'{agent.name} already has a branch named "{name}". Choose another name.')
    latest = tx.scalar(sa.select(sa.func.max(versions.c.id))) or 0
    about = {"name": name, "description": description, "fix_id": fix_id, "created_by": by, "created_at": tx.now}
    return get_branch(tx, tx.add(branches, space_id=space.id, status=BranchStatus.OPEN, forked_after=latest, **about))


def get_branch(tx: Tx, branch_id: int) -> Branch:
    if row := tx.first(_BRANCHES.where(branches.c.id == branch_id)):
        return Branch.model_validate(row)
    raise NotFound(f"There is no branch {branch_id}.")


def find_branch(tx: Tx, agent_id: int, name: str) -> Branch | None:
    row = tx.first(_BRANCHES.where(spaces.c.agent_id == agent_id, branches.c.name == name))
    return Branch.model_validate(row) if row else None


def branch_named(tx: Tx, agent: Agent, name: str | None) -> Branch | None:
    """None for main."""
    if name is None or name.lower() == MAIN:
        return None
    if branch := find_branch(tx, agent.id, name):
        return branch
    raise NotFound(f'{agent.name} has no branch named "{name}". Create it first, or leave "branch" out.')


def page_of_branches(
    tx: Tx, agent_ids: Sequence[int] | None, status: BranchStatus | None, request: PageRequest
) -> Page[Branch]:
    query = _BRANCHES if agent_ids is None else _BRANCHES.where(spaces.c.agent_id.in_(agent_ids))
    rows, cursor = page_of(tx, query.where(branches.c.status == status) if status else query, [branches.c.id], request)
    return Page(items=[Branch.model_validate(row) for row in rows], next_cursor=cursor)


def require_open(tx: Tx, branch: Branch) -> None:
    """With the space's lock held."""
    status = tx.scalar(sa.select(branches.c.status).where(branches.c.id == branch.id))
    if status != BranchStatus.OPEN:
        raise Conflict(f'The branch "{branch.name}" is {status}, and no longer changes. Create another.')


def move(tx: Tx, branch: Branch, status: BranchStatus, *, by: str) -> Branch:
    """Live sessions stop reading a branch that is no longer open."""
    tx.execute(routes.delete().where(routes.c.branch_id == branch.id))
    tx.execute(branches.update().where(branches.c.id == branch.id).values(status=status, moved_by=by, moved_at=tx.now))
    return get_branch(tx, branch.id)
