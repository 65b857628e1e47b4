"""Which part of memory a request means, and whether its caller may have it."""

from pydantic import Field

from misstep.infra.store.transaction import Tx
from misstep.memory.branches import Branch, branch_named, get_branch
from misstep.memory.entries import space_of_entry
from misstep.memory.rooms import members_of, room_named
from misstep.memory.spaces import Space, ensure_space, spaces_of
from misstep.operations.operation import Call
from misstep.wire.errors import Conflict, Forbidden, InvalidInput
from misstep.wire.shapes import Name, Request


class Where(Request):
    agent: Name | None = Field(None, description="Whose memory.")
    room: Name | None = Field(None, description="A room's memory instead.")
    branch: Name | None = Field(None, description="One of the agent's branches. Default: main.")


def spaces_to_read(call: Call, tx: Tx, where: Where) -> list[Space]:
    if where.room:
        return [reach_space(call, tx, room_named(tx, where.room))]
    return spaces_of(tx, call.agent_ids(tx, where.agent))


def space_to_write(call: Call, tx: Tx, where: Where) -> Space:
    if where.room:
        room = reach_space(call, tx, room_named(tx, where.room))
        if where.agent:
            call.reach(where.agent)
            if where.agent not in members_of(tx, room):
                raise Forbidden(f'{where.agent} is not a member of the room "{where.room}". Add it to the room first.')
        return room
    if where.agent is None:
        raise InvalidInput('"agent": say whose memory this is, or name a "room".')
    return ensure_space(tx, call.agent(tx, where.agent, create=True))


def branch_of(call: Call, tx: Tx, where: Where) -> Branch | None:
    if where.branch is None:
        return None
    if where.agent is None or where.room:
        raise InvalidInput('"branch": a branch belongs to one agent. Give "agent" with it, and no "room".')
    return branch_named(tx, call.agent(tx, where.agent), where.branch)


def branch_to_write(call: Call, tx: Tx, where: Where) -> Branch | None:
    branch = branch_of(call, tx, where)
    return changeable(branch) if branch else None


def changeable(branch: Branch) -> Branch:
    """Otherwise live traffic could read what was never tested, and the fix's status would be untrue."""
    if branch.fix_id is not None:
        raise Conflict(
            f'The branch "{branch.name}" belongs to fix {branch.fix_id}. Edit, ship, roll back or dismiss that fix.'
        )
    return branch


def reach_space(call: Call, tx: Tx, space: Space) -> Space:
    """A key that is limited to some agents reaches the rooms that any of them is in."""
    if space.agent is not None:
        call.reach(space.agent)
    elif call.caller.agents is not None and not any(map(call.caller.reaches, members_of(tx, space))):
        raise Forbidden(f'This key is limited to agents that are not in the room "{space.room}".')
    return space


def reach_entry(call: Call, tx: Tx, entry_id: int) -> Space:
    return reach_space(call, tx, space_of_entry(tx, entry_id))


def reach_branch(call: Call, tx: Tx, branch_id: int) -> Branch:
    branch = get_branch(tx, branch_id)
    call.reach(branch.agent)
    return branch
