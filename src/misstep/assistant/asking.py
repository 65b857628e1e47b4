"""Putting a question into a conversation, with the page and the mentions that go with it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from pydantic import Field

from misstep.assistant import things
from misstep.assistant.answering import ANSWER, Answerer, task_key, usable_model
from misstep.assistant.conversations import (
    conversation_by_id,
    lock_conversation,
    note_runs,
    own_conversation,
    start_conversation,
    update_conversation,
)
from misstep.assistant.exchanges import add_step, end_exchange, exchanges_of
from misstep.assistant.places import Place
from misstep.assistant.shapes import (
    MOST_PINS,
    Excerpt,
    ExchangeStatus,
    Mention,
    Mode,
    Pin,
    Question,
    Snapshot,
    ThingKind,
)
from misstep.assistant.tables import exchanges
from misstep.assistant.toolbox import run_ids_in
from misstep.infra.store.transaction import Row, Tx
from misstep.operations.for_models.cutting import as_json
from misstep.operations.operation import Call
from misstep.operations.overview import list_agent_names
from misstep.wire.errors import Conflict, Forbidden, InvalidInput, NotFound
from misstep.wire.shapes import Name, Number, Request
from misstep.wire.text import shorten

MOST_EXCHANGES = 200  # in one conversation
MOST_READ_AHEAD = 5  # of the page's entity and the new mentions; the model can read the others itself
TITLE_CHARACTERS = 80
LONGEST_INLINE_ANSWER = timedelta(hours=1)  # then the process that was answering is taken to have died


class Ask(Request):
    question: Question
    conversation_id: Number | None = Field(None, description="Left out, a new conversation begins.")
    agent: Name | None = Field(None, description="Default: the page's, else the conversation's.")
    page: Snapshot | None = None
    mentions: list[Mention] = Field([], max_length=MOST_PINS, description="They stay pinned to the conversation.")
    quotes: list[Excerpt] = Field([], max_length=10, description="Text that the asker selected.")
    mode: Mode | None = Field(None, description="Default: the conversation's, which begins as `deep_research`.")
    auto_approve: bool | None = Field(None, description="Whether writes that can be undone run unasked.")


@dataclass(frozen=True, kw_only=True)
class _Context:
    agent: str | None
    mentions: list[Pin]
    to_read: list[Pin]


def put_question(call: Call, request: Ask, *, passing: bool = False) -> int:
    """Returns the exchange's id. A job answers it, unless it is `passing` or no model is used."""
    context = _context_of(call, request)
    readings = [things.reading_of(call, pin) for pin in context.to_read]
    with call.write() as tx:
        conversation = _conversation(call, tx, request, context, passing=passing)
        exchange_id = _add_exchange(tx, conversation, request, context)
        model = usable_model(tx)
        for operation, fields in readings if model else []:
            add_step(tx, exchange_id, tool=operation.name, arguments=as_json(fields))
        inline = passing or not model
        ANSWER.add(tx, [task_key(exchange_id)], at=tx.now + LONGEST_INLINE_ANSWER if inline else None)
    if inline:
        Answerer(call.installation, exchange_id).carry_on()
        with call.write() as tx:
            ANSWER.cancel(tx, task_key(exchange_id))
    return exchange_id


def _context_of(call: Call, request: Ask) -> _Context:
    mentions = [things.resolve(call, mention) for mention in request.mentions]
    place = Place.of(request.page.path) if request.page else None
    shown = _shown_at(call, place) if place else []
    agents = [request.agent, place.agent if place else None, *(pin.agent for pin in shown)]
    agent = next(filter(None, agents), None)
    if agent is None and len(names := call(list_agent_names, limit=2).items) == 1:
        agent = names[0]
    return _Context(agent=agent, mentions=mentions, to_read=_distinct([*shown, *mentions])[:MOST_READ_AHEAD])


def _shown_at(call: Call, place: Place) -> list[Pin]:
    """A page that shows an error has an address too, and a question about it is still worth answering."""
    pins = []
    with suppress(NotFound, Forbidden, InvalidInput):
        if place.entity:
            pins.append(things.resolve(call, place.entity))
        if place.step:
            pins.append(things.resolve(call, Mention.model_construct(kind=ThingKind.STEP, id=place.identity[1])))
    return pins


def _conversation(call: Call, tx: Tx, request: Ask, context: _Context, *, passing: bool) -> Row:
    agent_id = call.agent(tx, context.agent).id if context.agent else None
    if request.conversation_id is None:
        settings = {"mode": Mode.DEEP_RESEARCH, "auto_approve": False, "passing": passing}
        title = shorten(request.question, TITLE_CHARACTERS)
        conversation = start_conversation(tx, call.caller, agent_id=agent_id, title=title, **settings)
    else:
        lock_conversation(tx, request.conversation_id)
        conversation = own_conversation(tx, call.caller, request.conversation_id)
        _make_way(tx, conversation)
    pins = _distinct([*conversation.pins, *context.mentions])
    if len(pins) > MOST_PINS:
        raise InvalidInput(f"A conversation holds {MOST_PINS} pins. Remove some, or begin a new one.")
    chosen = request.model_dump(include={"mode", "auto_approve"}, exclude_none=True)
    update_conversation(tx, conversation.id, pins=pins, **chosen)
    return conversation_by_id(tx, conversation.id)


def _make_way(tx: Tx, conversation: Row) -> None:
    earlier = exchanges_of(tx, conversation.id)
    if len(earlier) >= MOST_EXCHANGES:
        raise Conflict(f"This conversation has {MOST_EXCHANGES} questions. Begin a new one.")
    for exchange in earlier:
        if exchange.status is ExchangeStatus.ANSWERING:
            raise Conflict("The last question is still being answered. Wait for it, or stop it.")
        if exchange.status is ExchangeStatus.WAITING:
            notice = "You asked something else, so what waited for approval was not run."
            end_exchange(tx, exchange.id, ExchangeStatus.STOPPED, notice=notice)


def _add_exchange(tx: Tx, conversation: Row, request: Ask, context: _Context) -> int:
    note_runs(tx, conversation.id, run_ids_in(request.model_dump_json()))
    asked: dict[str, Any] = {name: getattr(request, name) for name in ("question", "quotes", "page")}
    return tx.add(
        exchanges,
        **asked,
        conversation_id=conversation.id,
        revision=1,
        mentions=context.mentions,
        agent=context.agent or conversation.agent,
        mode=conversation.mode,
        status=ExchangeStatus.ANSWERING,
        answer="",
        citations=[],
        asked_at=tx.now,
    )


def _distinct(pins: list[Pin]) -> list[Pin]:
    return list({(pin.kind, pin.url): pin for pin in pins}.values())
