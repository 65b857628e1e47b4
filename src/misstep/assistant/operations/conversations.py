"""Asking the assistant, following its answer, and deciding on what it wants to change."""

from itertools import islice

from pydantic import Field

from misstep.accounts.callers import Role
from misstep.assistant import conversations, exchanges, things
from misstep.assistant.answering import ANSWER, task_key
from misstep.assistant.asking import Ask, put_question
from misstep.assistant.citations import check_citations
from misstep.assistant.limits import LIMITS, AssistantLimits
from misstep.assistant.places import Place
from misstep.assistant.proposals import propose
from misstep.assistant.shapes import (
    MOST_PINS,
    Citation,
    Conversation,
    ConversationDetail,
    Exchange,
    ExchangeStatus,
    Mention,
    Mode,
    Pin,
    Question,
    StepStatus,
)
from misstep.assistant.standing import returned_in
from misstep.assistant.suggestions import suggestions_at
from misstep.assistant.tools import TOOLS
from misstep.infra.models import find_model
from misstep.infra.store.transaction import Row, Tx
from misstep.operations.operation import Call, Effect, operation
from misstep.wire.errors import Conflict, MisstepError, NotFound
from misstep.wire.shapes import Done, Name, Number, Page, PageRequest, Request, Shape
from misstep.wire.text import parse_json

DENIED = "The person denied this, and nothing was changed. Do not try it again unless they ask."


class Investigate(Request):
    agent: Name | None = Field(None, description="Default: every agent.")
    question: Question
    mode: Mode = Field(Mode.DEEP_RESEARCH, description="It matters only where a model is set.")


class Investigation(Shape):
    answer: str = Field(description="Markdown.")
    citations: list[Citation]
    model: str | None = Field(description="Null: no model wrote the answer, and `notice` says why.")
    notice: str | None


class OneConversation(Request):
    id: Number = Field(description="The conversation's id.")


class EditConversation(OneConversation):
    title: Name | None = None
    mode: Mode | None = None
    auto_approve: bool | None = None
    unpin: list[Mention] = Field([], max_length=MOST_PINS)


class OneExchange(Request):
    id: Number = Field(description="The exchange's id.")


class Decide(OneExchange):
    step_id: Number


class Approve(Decide):
    digest: str = Field(max_length=64, description="The step's, as it was when you read its proposal.")


class FindMentions(Request):
    agent: Name | None = None
    text: str = Field("", max_length=200, description="What was typed after `@`.")
    run_id: Name | None = Field(None, description="A run whose steps are offered too.")
    limit: int = Field(20, ge=1, le=100)


class OnePage(Request):
    path: str = Field("/", max_length=20_000, description="A page's address, from the app's root.")


@operation("POST /eval/investigate", Effect.READ, Role.VIEWER)
def investigate(call: Call, request: Investigate) -> Investigation:
    """Answer a question about an agent from its runs, verdicts, behaviors and fixes, with checked citations.

    It only reads. With no model, or one that fails, it answers the common questions and searches for any other.
    """
    exchange_id = put_question(call, Ask.model_validate(request.model_dump()), passing=True)
    with call.write() as tx:
        exchange = exchanges.view_of(tx, exchange_id)
        conversations.delete_conversation(tx, exchange.conversation_id)
    if exchange.status is not ExchangeStatus.ANSWERED:
        raise MisstepError(exchange.notice)
    return Investigation.model_validate(exchange)


@operation("POST /assistant/exchanges", Effect.WRITE, Role.VIEWER)
def ask(call: Call, request: Ask) -> Exchange:
    """Ask the assistant. Read the exchange again while its status is `answering`."""
    exchange_id = put_question(call, request)
    with call.read() as tx:
        return exchanges.view_of(tx, exchange_id)


@operation("GET /assistant/exchanges/{id}", Effect.READ, Role.VIEWER)
def get_exchange(call: Call, request: OneExchange) -> Exchange:
    """Read a question with its steps, and its answer so far."""
    with call.read() as tx:
        return exchanges.views_of(tx, [_reach(call, tx, request.id)])[0]


@operation("POST /assistant/exchanges/{id}/stop", Effect.WRITE, Role.VIEWER)
def stop_exchange(call: Call, request: OneExchange) -> Exchange:
    """Stop an answer. What was written so far is kept, and what waits for approval is not run."""
    with call.write() as tx:
        exchange = exchanges.lock_exchange(tx, _reach(call, tx, request.id).id)
        citations = check_citations(exchange.answer, returned_in(tx, exchange.conversation_id))
        exchanges.end_exchange(tx, exchange.id, ExchangeStatus.STOPPED, citations=citations, notice="You stopped it.")
        return exchanges.view_of(tx, exchange.id)


@operation("POST /assistant/exchanges/{id}/steps/{step_id}/approve", Effect.WRITE, Role.EDITOR)
def approve_step(call: Call, request: Approve) -> Exchange:
    """Let a write run, with the arguments that its proposal shows."""
    with call.read() as tx:
        step = _waiting(call, tx, request)
    proposal = propose(call, TOOLS[step.tool], parse_json(step.arguments))
    if proposal != step.proposal:
        with call.write() as tx:
            exchanges.lock_exchange(tx, request.id)
            exchanges.update_step(tx, _waiting(call, tx, request), proposal=proposal)
    if proposal.digest != request.digest:
        raise Conflict("What this would change has itself changed since it was proposed. Look at it again.")
    return _decide(call, request, status=StepStatus.APPROVED, approved_by=call.caller.name)


@operation("POST /assistant/exchanges/{id}/steps/{step_id}/deny", Effect.WRITE, Role.VIEWER)
def deny_step(call: Call, request: Decide) -> Exchange:
    """Refuse a write. The assistant goes on without it."""
    return _decide(call, request, status=StepStatus.DENIED, result=DENIED)


@operation("GET /assistant/conversations", Effect.READ, Role.VIEWER)
def list_conversations(call: Call, request: PageRequest) -> Page[Conversation]:
    """List your own conversations, the latest first."""
    with call.read() as tx:
        return conversations.conversations_of(tx, call.caller, request)


@operation("GET /assistant/conversations/{id}", Effect.READ, Role.VIEWER)
def get_conversation(call: Call, request: OneConversation) -> ConversationDetail:
    """Read one of your conversations whole."""
    with call.read() as tx:
        row = conversations.own_conversation(tx, call.caller, request.id)
        shown = exchanges.views_of(tx, exchanges.exchanges_of(tx, row.id))
    return ConversationDetail.model_validate({**row._mapping, "exchanges": shown})


@operation("PATCH /assistant/conversations/{id}", Effect.WRITE, Role.VIEWER)
def edit_conversation(call: Call, request: EditConversation) -> Conversation:
    """Rename a conversation, choose its mode or how writes are approved, or take pins off it."""
    with call.write() as tx:
        conversations.lock_conversation(tx, request.id)
        row = conversations.own_conversation(tx, call.caller, request.id)
        gone = {(mention.kind, mention.id) for mention in request.unpin}
        pins = [pin for pin in row.pins if (pin.kind, pin.id) not in gone]
        chosen = request.model_dump(exclude={"id", "unpin"}, exclude_none=True)
        conversations.update_conversation(tx, row.id, pins=pins, **chosen)
        return Conversation.model_validate(conversations.conversation_by_id(tx, row.id))


@operation("DELETE /assistant/conversations/{id}", Effect.DESTRUCTIVE, Role.VIEWER)
def delete_conversation(call: Call, request: OneConversation) -> Done:
    """Delete one of your conversations."""
    with call.write() as tx:
        conversations.delete_conversation(tx, conversations.own_conversation(tx, call.caller, request.id).id)
    return Done()


@operation("GET /assistant/mentions", Effect.READ, Role.VIEWER)
def find_mentions(call: Call, request: FindMentions) -> Page[Pin]:
    """Find things to pin with `@`: a few of each kind."""
    each = max(2, request.limit // 4) if request.text.strip() else 2
    found = things.find(call, request.text, agent=request.agent, run_id=request.run_id, each=each)
    return Page(items=list(islice(found, request.limit)))


@operation("GET /assistant/suggestions", Effect.READ, Role.VIEWER)
def suggest_questions(call: Call, request: OnePage) -> Page[str]:
    """Give the questions that suit a page. With no model, only those that the data alone can answer."""
    with call.read() as tx:
        return Page(items=suggestions_at(Place.of(request.path), with_model=find_model(tx) is not None))


@operation("GET /settings/assistant", Effect.READ, Role.VIEWER)
def get_assistant_limits(call: Call, request: Request) -> AssistantLimits:
    """Read how many steps and dollars one answer may take."""
    with call.read() as tx:
        return LIMITS.get(tx)


@operation("PUT /settings/assistant", Effect.WRITE, Role.ADMIN)
def set_assistant_limits(call: Call, request: AssistantLimits) -> AssistantLimits:
    """Set how many steps and dollars one answer may take."""
    with call.write() as tx:
        return LIMITS.change(tx, request)


def _reach(call: Call, tx: Tx, exchange_id: int) -> Row:
    exchange = exchanges.exchange_by_id(tx, exchange_id)
    conversations.own_conversation(tx, call.caller, exchange.conversation_id)
    return exchange


def _waiting(call: Call, tx: Tx, request: Decide) -> Row:
    for step in exchanges.steps_of(tx, [_reach(call, tx, request.id).id]):
        if step.id == request.step_id:
            if step.status is not StepStatus.WAITING:
                raise Conflict(f"This step is {step.status}, and waits for no decision.")
            return step
    raise NotFound(f"Exchange {request.id} has no step {request.step_id}.")


def _decide(call: Call, request: Decide, **values: object) -> Exchange:
    with call.write() as tx:
        exchanges.lock_exchange(tx, request.id)
        exchanges.update_step(tx, _waiting(call, tx, request), **values)
        exchanges.update_exchange(tx, request.id, status=ExchangeStatus.ANSWERING)
        ANSWER.add(tx, [task_key(request.id)])
        return exchanges.view_of(tx, request.id)
