"""What a running agent asks of its memory, and what it says of itself."""

import re
from collections.abc import Callable
from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field

from misstep.accounts.agents import find_agent
from misstep.accounts.callers import Role
from misstep.infra.store.transaction import Tx
from misstep.memory import profiles, routing, traces
from misstep.memory.branches import branch_named, get_branch
from misstep.memory.briefing import Briefing, brief
from misstep.memory.drafts import Segment, stored_session
from misstep.memory.procedures import Environment
from misstep.memory.recall import Reader, Recall, recall, recall_named
from misstep.memory.spaces import readable_spaces
from misstep.memory.steps import read_step
from misstep.operations.operation import Call, Effect, operation
from misstep.runs.privacy import current_redactor
from misstep.wire.errors import Forbidden
from misstep.wire.memory import LONGEST_QUERY
from misstep.wire.shapes import Name, OneAgent, Request
from misstep.wire.vocabulary import Traffic

Answer = TypeVar("Answer", Recall, Briefing)

MOST_TOOLS = 1_000


def _trace_id(text: str) -> str:
    found = re.fullmatch(r"([0-9a-f]{32})|[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}", text.lower())
    if not found or not (trace_id := found[1] or found[2]).strip("0"):
        raise ValueError("expected the 32 hex digits of a trace that is being recorded, or a traceparent header")
    return trace_id


TraceId = Annotated[Name, AfterValidator(_trace_id)]


class Asking(Request):
    agent: Name
    environment: Environment = Field(default_factory=Environment)
    session_id: str | None = Field(None, max_length=2_000, description="The conversation. It decides the branch.")
    run_id: Name | None = Field(None, description="It decides the branch where there is no session.")
    trace_id: TraceId | None = Field(None, description="For agents that export OTLP: the reads join this trace's run.")
    traffic: Traffic = Traffic.LIVE
    branch: Name | None = Field(None, description="For replay and test traffic. Live traffic cannot choose.")


class RecallMemory(Asking):
    text: str = Field(max_length=LONGEST_QUERY, description="A question, or a few words.")
    limit: int = Field(5, ge=1, le=50)


class ReadEntry(Asking):
    path: Segment
    key: Segment


class GetBriefing(Asking):
    task: str | None = Field(None, max_length=LONGEST_QUERY, description="Default: what has proved itself most.")
    max_tokens: int = Field(1_500, ge=20, le=100_000)


class SetProfile(OneAgent):
    model: Name | None = None
    client: Name | None = Field(None, description="The program that the agent runs in, such as `claude-code`.")
    tools: list[Name] | None = Field(None, max_length=MOST_TOOLS, description="The names of the tools that it has.")


@operation("POST /memory/recall", Effect.READ, Role.INGEST, Role.VIEWER)
def recall_memory(call: Call, request: RecallMemory) -> Recall:
    """Find the entries that bear on a question, best first, in the agent's own memory and in its rooms."""
    return _serve(call, request, lambda tx, reader: recall(tx, reader, request.text, request.limit))


@operation("POST /memory/read", Effect.READ, Role.INGEST, Role.VIEWER)
def read_entry(call: Call, request: ReadEntry) -> Recall:
    """Recall one entry by its path and key. `items` is empty if there is none."""
    return _serve(call, request, lambda tx, reader: recall_named(tx, reader, request.path, request.key))


@operation("POST /memory/briefing", Effect.READ, Role.INGEST, Role.VIEWER)
def get_briefing(call: Call, request: GetBriefing) -> Briefing:
    """Get what an agent should know before a task, within a budget of tokens, as data and as text for a prompt."""
    task = (request.task or "").strip() or None
    return _serve(call, request, lambda tx, reader: brief(tx, reader, task, request.max_tokens))


@operation("PUT /memory/profile", Effect.WRITE, Role.INGEST)
def set_profile(call: Call, request: SetProfile) -> profiles.Profile:
    """Record an agent's model, client and tools. What is left out stays as it was."""
    with call.write() as tx:
        agent = call.agent(tx, request.agent, create=True)
        profiles.declare(tx, agent, model=request.model, client=request.client, tools=request.tools)
        return profiles.profile_of(tx, agent)


@operation("GET /memory/profile", Effect.READ, Role.INGEST, Role.VIEWER)
def get_profile(call: Call, request: OneAgent) -> profiles.Profile:
    """Read what an agent declares of itself, and the models, versions and tools of its latest runs."""
    with call.read() as tx:
        return profiles.profile_of(tx, call.agent(tx, request.agent))


def _serve(call: Call, request: Asking, read: Callable[[Tx, Reader], Answer]) -> Answer:
    """Most recalls write nothing, so they never wait for a writer."""
    call.reach(request.agent)
    if request.trace_id and not call.caller.holds(Role.INGEST):
        raise Forbidden(f'"trace_id" adds to a run, which takes the {Role.INGEST} role.')
    with call.read() as tx:
        reader, side = _reader(call, tx, request)
        answer = read(tx, reader)
    if request.trace_id or (side and not side.recorded):
        with call.write() as tx:
            if request.trace_id:
                steps, redactor = [read_step(one) for one in answer.reads], current_redactor(tx)
                environment = {name: redactor.text(value) for name, value in request.environment.known().items()}
                if session := stored_session(request.session_id, redactor):
                    environment["session_id"] = session
                use = traces.Use(steps=steps, branch=answer.branch, traffic=request.traffic, environment=environment)
                traces.note_use(tx, call.agent(tx, request.agent, create=True), request.trace_id, use)
            if side:
                routing.assign(tx, side)
    return answer


def _reader(call: Call, tx: Tx, request: Asking) -> tuple[Reader, routing.Side | None]:
    agent, branch, side = find_agent(tx, request.agent), None, None
    if request.traffic is not Traffic.LIVE:
        branch = branch_named(tx, call.agent(tx, request.agent), request.branch) if request.branch else None
    elif agent and call.caller.holds(Role.INGEST) and routing.is_routed(tx, agent.id):
        session = stored_session(request.session_id, current_redactor(tx)) or request.run_id or request.trace_id
        side = routing.side_of(tx, agent.id, session) if session else None
        branch = get_branch(tx, side.branch_id) if side and side.on_branch else None
    spaces = readable_spaces(tx, agent.id) if agent else []
    return Reader(spaces=spaces, branch=branch, environment=request.environment), side
