"""Who reads which. The server alone decides what a live session reads, and a session never changes sides."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from misstep.accounts.agents import get_agent
from misstep.infra.store.transaction import Tx
from misstep.memory.branches import Branch, require_open
from misstep.memory.spaces import ensure_space, lock_spaces, spaces_of
from misstep.memory.tables import assignments, branches, routes
from misstep.runs.deleting import SessionsGone
from misstep.wire.errors import Conflict, InvalidInput


@dataclass(frozen=True, kw_only=True)
class Side:
    """Where a session falls while a share of sessions read a branch."""

    branch_id: int
    session_id: str
    on_branch: bool
    recorded: bool


@dataclass(frozen=True, kw_only=True)
class Assignment:
    session_id: str  # or the id of a run that has no session
    on_branch: bool
    assigned_at: datetime


_RECORDED = (assignments.c.branch_id == routes.c.branch_id) & (assignments.c.session_id == sa.bindparam("session"))
_ROUTE = (
    sa.select(routes, assignments.c.on_branch)
    .outerjoin_from(routes, assignments, _RECORDED)
    .where(routes.c.agent_id == sa.bindparam("agent"))
)


def start_route(tx: Tx, branch: Branch, share: float, *, salt: str | None = None) -> None:
    """Have a share of live sessions read the branch until `end_route`, or until it is merged or closed.

    Starting again what is running changes nothing. A given `salt` makes the split repeatable.
    """
    if not 0 < share <= 1:
        raise InvalidInput('"share": expected more than 0 and at most 1.')
    agent = get_agent(tx, branch.agent)
    lock_spaces(tx, ensure_space(tx, agent).id)
    require_open(tx, branch)
    if running := tx.first(routes.select().where(routes.c.agent_id == agent.id)):
        if (running.branch_id, running.share) != (branch.id, share):
            raise Conflict(f"A share of the live sessions of {agent.name} already read a branch. End that first.")
        return
    tx.execute(assignments.delete().where(assignments.c.branch_id == branch.id))
    tx.add(routes, agent_id=agent.id, branch_id=branch.id, share=share, salt=salt or secrets.token_hex(16))


def end_route(tx: Tx, branch_id: int) -> None:
    """Every live session reads main again. The assignments stay until the branch is routed anew."""
    tx.execute(routes.delete().where(routes.c.branch_id == branch_id))


def is_routed(tx: Tx, agent_id: int) -> bool:
    return tx.execute(_ROUTE, {"agent": agent_id, "session": ""}).first() is not None


def side_of(tx: Tx, agent_id: int, session_id: str) -> Side | None:
    """None while all of the agent's sessions read main."""
    route = tx.execute(_ROUTE, {"agent": agent_id, "session": session_id}).first()
    if route is None:
        return None
    draw = int.from_bytes(hashlib.sha256(f"{route.salt}:{session_id}".encode()).digest()[:6]) / 2**48
    recorded = route.on_branch is not None
    on_branch = route.on_branch if recorded else draw < route.share
    return Side(branch_id=route.branch_id, session_id=session_id, on_branch=on_branch, recorded=recorded)


def assign(tx: Tx, side: Side) -> None:
    """A session counts from its first recall, whether or not it ever reports a run."""
    row = {"branch_id": side.branch_id, "session_id": side.session_id, "on_branch": side.on_branch}
    tx.execute(tx.insert(assignments).values(**row, assigned_at=tx.now).on_conflict_do_nothing())


def assignments_of(tx: Tx, branch_id: int) -> list[Assignment]:
    """Oldest first."""
    query = sa.select(assignments.c.session_id, assignments.c.on_branch, assignments.c.assigned_at)
    query = query.where(assignments.c.branch_id == branch_id)
    rows = tx.all(query.order_by(assignments.c.assigned_at, assignments.c.session_id))
    return [Assignment(**row._asdict()) for row in rows]


def forget_sessions(tx: Tx, event: SessionsGone) -> None:
    own = sa.select(branches.c.id).where(branches.c.space_id.in_([one.id for one in spaces_of(tx, [event.agent_id])]))
    tx.execute(
        assignments.delete().where(assignments.c.branch_id.in_(own), assignments.c.session_id.in_(event.sessions))
    )
