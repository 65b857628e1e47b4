"""Rooms: memory that several agents share, and the notices that head their briefings."""

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.infra.store.transaction import Tx
from misstep.memory import rooms
from misstep.memory.drafts import Segment
from misstep.memory.spaces import Space, delete_space
from misstep.monitor import shared_incidents
from misstep.operations.incidents import OneIncident, reach_incident
from misstep.operations.memory_access import reach_space
from misstep.operations.operation import Call, Effect, operation
from misstep.wire.shapes import Done, Name, Page, Request

MOST_MEMBERS = 500


class ListRooms(Request):
    agent: Name | None = Field(None, description="Only the rooms that it is in.")


class OneRoom(Request):
    room: Segment


class SaveRoom(OneRoom):
    members: list[Name] = Field(min_length=1, max_length=MOST_MEMBERS, description="The agents that share it.")
    description: str | None = Field(None, max_length=2_000)


class OneNotice(OneRoom):
    key: Segment = Field(description="What it is about. Posting the same key again replaces the notice.")


class PostNotice(OneNotice):
    title: Name
    text: str = Field("", max_length=4_000)


class ShareIncident(OneIncident, OneRoom):
    note: str | None = Field(None, max_length=2_000, description="What the room's agents should do about it.")


@operation("GET /memory/rooms", Effect.READ, Role.INGEST, Role.VIEWER)
def list_rooms(call: Call, request: ListRooms) -> Page[rooms.Room]:
    """List rooms with their members and notices."""
    with call.read() as tx:
        return Page(items=rooms.rooms_of(tx, call.agent_ids(tx, request.agent)))


@operation("PUT /memory/rooms", Effect.WRITE, Role.EDITOR)
def save_room(call: Call, request: SaveRoom) -> rooms.Room:
    """Create a room, or replace its members and description. Members recall its entries as their own."""
    with call.write() as tx:
        if rooms.find_room(tx, request.room):
            _managed(call, tx, request.room)
        members = [call.agent(tx, name, create=True) for name in sorted(request.members)]
        return rooms.describe_room(tx, rooms.save_room(tx, request.room, members, request.description))


@operation("DELETE /memory/rooms", Effect.DESTRUCTIVE, Role.EDITOR)
def delete_room(call: Call, request: OneRoom) -> Done:
    """Delete a room with its entries and their history. Runs keep the text that they read."""
    with call.write() as tx:
        delete_space(tx, _managed(call, tx, request.room))
    return Done()


@operation("PUT /memory/notices", Effect.WRITE, Role.EDITOR)
def post_notice(call: Call, request: PostNotice) -> rooms.Notice:
    """Put a notice at the head of the briefings of a room's members, until it is withdrawn."""
    with call.write() as tx:
        room = reach_space(call, tx, rooms.room_named(tx, request.room))
        return rooms.post_notice(tx, room, request.key, title=request.title, text=request.text, by=call.caller.name)


@operation("DELETE /memory/notices", Effect.WRITE, Role.EDITOR)
def withdraw_notice(call: Call, request: OneNotice) -> Done:
    """Take a notice out of a room."""
    with call.write() as tx:
        rooms.withdraw_notice(tx, request.key, reach_space(call, tx, rooms.room_named(tx, request.room)))
    return Done()


@operation("POST /eval/incidents/{id}/rooms", Effect.WRITE, Role.EDITOR)
def share_incident_with_room(call: Call, request: ShareIncident) -> rooms.Notice:
    """Put an incident in the briefings of a room's members, until it is resolved or its notice is withdrawn."""
    with call.write() as tx:
        incident = reach_incident(call, tx, request.id)
        room = reach_space(call, tx, rooms.room_named(tx, request.room))
        return shared_incidents.share(tx, incident, room, by=call.caller.name, note=request.note)


def _managed(call: Call, tx: Tx, name: str) -> Space:
    """A limited key may only reshape a room whose every member it reaches."""
    room = reach_space(call, tx, rooms.room_named(tx, name))
    for member in rooms.members_of(tx, room):
        call.reach(member)
    return room
