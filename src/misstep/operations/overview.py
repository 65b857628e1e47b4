"""How the installation and each agent are doing."""

from pydantic import Field

from misstep.accounts.agents import all_agents
from misstep.accounts.callers import Role
from misstep.infra.jobs import backlog
from misstep.infra.jobs.worker import live_workers
from misstep.infra.store import counters
from misstep.infra.store.paging import page_of_list
from misstep.monitor.search.agents import AgentSummary, summary_of
from misstep.monitor.search.overview import Overview, overview_of
from misstep.monitor.search.window import WindowRequest
from misstep.operations.operation import Call, Effect, operation
from misstep.runs.sealing import OTHER_TRACES_COUNTER, SPANS_COUNTER
from misstep.runs.storage import RUNS_COUNTER
from misstep.wire.shapes import Name, Page, PageRequest, Request, Shape


class Status(Shape):
    spans: int = Field(description="Spans committed, each counted once.")
    runs: int = Field(description="Runs sealed.")
    pending: int = Field(description="Runs not yet sealed and graded, and other work that is due.")
    other_traces: int = Field(description="Traces with no model, tool or agent span, which make no run.")
    parked: int = Field(description="Tasks given up on after repeated errors. The log has the cause.")
    workers: int


class ListAgents(WindowRequest, PageRequest):
    pass


class AgentWindow(WindowRequest):
    agent: Name


@operation("GET /status", Effect.READ, Role.INGEST, Role.VIEWER)
def get_status(call: Call, request: Request) -> Status:
    """What is stored and what is still to be done. Cheap enough to poll."""
    with call.read() as tx:
        # Read first: with nothing pending, the totals that follow are final.
        pending = backlog.pending(tx, call.installation.owed_early)
        totals = counters.totals(tx)
        return Status(
            spans=totals.get(SPANS_COUNTER, 0),
            runs=totals.get(RUNS_COUNTER, 0),
            pending=pending,
            other_traces=totals.get(OTHER_TRACES_COUNTER, 0),
            parked=backlog.parked(tx),
            workers=live_workers(tx),
        )


@operation("GET /agents", Effect.READ, Role.VIEWER)
def list_agents(call: Call, request: ListAgents) -> Page[AgentSummary]:
    """List the agents by name, each with its runs and fail rate in the window."""
    with call.read() as tx:
        page = page_of_list([agent for agent in all_agents(tx) if call.caller.reaches(agent.name)], request)
        window = request.window(tx.now)
        return Page(items=[summary_of(tx, agent, window) for agent in page.items], next_cursor=page.next_cursor)


@operation("GET /agents/names", Effect.READ, Role.VIEWER)
def list_agent_names(call: Call, request: Request) -> Page[str]:
    """List every agent's name. It counts nothing, so it is quick however many runs there are."""
    with call.read() as tx:
        return Page(items=[agent.name for agent in all_agents(tx) if call.caller.reaches(agent.name)])


@operation("GET /eval/summary", Effect.READ, Role.VIEWER)
def get_summary(call: Call, request: AgentWindow) -> Overview:
    """An agent's numbers for a window, two weeks by default: coverage, fail rate, disagreement, and each judge's."""
    with call.read() as tx:
        return overview_of(tx, call.agent(tx, request.agent), request.window(tx.now))
