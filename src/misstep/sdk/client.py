"""The SDK's entry: one client for each agent."""

import asyncio
import secrets
import time
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, overload
from urllib.parse import quote

from misstep.sdk.definitions import defined_name, tool_definitions
from misstep.sdk.history import context_steps
from misstep.sdk.identity import detect_identity
from misstep.sdk.line import Line
from misstep.sdk.managing import Memory
from misstep.sdk.notices import Notices, logger
from misstep.sdk.outbox import Outbox
from misstep.sdk.parcels import RUNS_PATH, encode, encode_run
from misstep.sdk.recording import Recording
from misstep.sdk.remembering import MemoryLink, Remembering, set_environment
from misstep.sdk.replaying import replay_of_new_run
from misstep.sdk.run import Run, member, must_change_nothing, open_run_using
from misstep.sdk.settings import Settings, checked_agent
from misstep.sdk.snapshots import error_text, snapshot_text
from misstep.sdk.spool import DEFAULT_LIMIT, Spool
from misstep.sdk.step import attributes_of
from misstep.sdk.timing import Clock, Moment, Timeline
from misstep.sdk.tools import Function, recorded
from misstep.wire.replay import REPORT_PATH
from misstep.wire.vocabulary import Outcome, Traffic

if TYPE_CHECKING:
    from misstep.sdk.receiver import ReplayApp

FLUSH_SECONDS = 10.0
MEMORY_SECONDS = 2.0  # a recall takes milliseconds, and a person is waiting for the agent


class Misstep(Remembering):
    """Records an agent's runs and sends them in the background. Threads and tasks can share one client.

    Settings that are left out come from MISSTEP_AGENT_ID, MISSTEP_URL and MISSTEP_API_KEY. One that can never work
    raises `InvalidInput` here; after that, problems are warnings on the "misstep" logger.
    """

    def __init__(
        self,
        agent: str | None = None,
        *,
        url: str | None = None,
        api_key: str | None = None,
        clock: Clock | None = None,
        max_spool_bytes: int = DEFAULT_LIMIT,
        memory_timeout: float = MEMORY_SECONDS,
    ) -> None:
        self._settings = Settings.resolve(agent=agent, url=url, api_key=api_key)
        self._clock = clock
        self._notices = Notices()
        self._spool = Spool(self._settings.spool_folder, max_spool_bytes)
        self._line = Line(self._settings, memory_timeout)
        # Outside a run, the session is the coding agent's, or else this client's lifetime.
        session_id = detect_identity().session_id or secrets.token_hex(8)
        self._session: dict[str, Any] = {"session_id": session_id, "attributes": {}}
        self._links: dict[str, MemoryLink] = {}  # by agent: what began under an earlier identity is still sent under it
        self._link = self._link_to(self._settings)
        self._tools: dict[str, list[Any]] = {}  # by agent, as `set_identity` declared them

    @property
    def agent(self) -> str:
        return self._settings.agent

    @property
    def url(self) -> str:
        return self._settings.url

    @property
    def memory(self) -> Memory:
        """Search, history, branches and rooms, for scripts."""
        return Memory(self.agent, self._line)

    def set_identity(
        self,
        agent: str | None = None,
        *,
        model: str | None = None,
        client: str | None = None,
        tools: Iterable[object] | None = None,
    ) -> None:
        """Be this agent from now on, and record its model, the program that it runs in, and its tools.

        They go in the agent's profile, and on each later run that does not name its own; `client` as its `runtime`.
        """
        self._settings = replace(self._settings, agent=checked_agent(str(agent or "").strip() or self.agent))
        self._link = self._link_to(self._settings)
        self.set_session_attributes(model=model, runtime=client)
        about = {"model": snapshot_text(model), "client": snapshot_text(client) or detect_identity().client}
        try:
            names = None
            if tools is not None:
                self._tools[self.agent] = offered = tool_definitions(tools)
                names = [defined_name(tool) for tool in offered]
            self._line.ask("PUT", "/profile", {"agent": self.agent, **about, "tools": names})
        except Exception as error:  # the agent's own objects may raise anything while they are read
            logger.warning("Misstep: the profile of %s was not recorded (%s).", self.agent, error_text(error))

    def set_session_attributes(self, attributes: Mapping[str, object] | None = None, /, **more: object) -> None:
        """Set `model`, `agent_version`, `runtime`, `platform` or any attribute, for the open run and all later ones."""
        set_environment(self._session, attributes_of(attributes) | attributes_of(more))
        if found := open_run_using(self._link):
            found[0].set_session_attributes(attributes, **more)

    def run(
        self,
        task_input: object = None,
        *,
        session_id: object = None,
        model: str | None = None,
        agent_version: str | None = None,
        runtime: str | None = None,
        platform: str | None = None,
        system_prompt: str | None = None,
        tools: Iterable[object] | None = None,
        attributes: Mapping[str, object] | None = None,
        context: Iterable[object] | None = None,
        traffic: str = "live",
        branch: str | None = None,
        started_at: Moment | None = None,
        clock: Clock | None = None,
    ) -> Run:
        """Begin a run, for `with` or `async with`. An exception that leaves it is recorded and raised again.

        `tools` are those on offer: names, functions or a provider's definitions. `context` is the earlier turns as
        chat messages, and is not needed where those turns were recorded under the same `session_id`. Only replay
        and test traffic can name the `branch` of memory that it reads.
        """
        run_id = secrets.token_hex(16)
        fields = {
            "id": run_id,
            "global_id": run_id,
            "task_input": snapshot_text(task_input),
            "session_id": snapshot_text(session_id),
            "model": snapshot_text(model) or self._session.get("model"),
            "agent_version": snapshot_text(agent_version) or self._session.get("agent_version"),
            "system_prompt": snapshot_text(system_prompt),
            "attributes": self._session["attributes"] | attributes_of(attributes),
            "traffic": member(Traffic, traffic, self._notices),
        }
        known = {name: value for name, value in fields.items() if value is not None}
        set_environment(known, {"runtime": snapshot_text(runtime), "platform": snapshot_text(platform)})
        if branch and known.get("traffic", Traffic.LIVE) is not Traffic.LIVE:
            known["branch"] = snapshot_text(branch)
        elif branch:
            self._notices.warn("branch", 'the server decides what a live run reads; pass traffic="test" with branch=.')
        timeline = Timeline(started_at, clock or self._clock, self._notices)
        send: Callable[[dict[str, Any]], None] = partial(self._send_run, self._link.outbox)
        if replay := replay_of_new_run(known.get("task_input")):
            send = replay.adopt(self.agent, known, send)
        recording = Recording(known, timeline, send, self._notices)
        recording.add_list("tools", self._tools.get(self.agent) if tools is None else tools, tool_definitions)
        recording.add_list("context", context, context_steps)
        return Run(recording, self._link, id=run_id, url=f"{self.url}/runs/{run_id}", replay=replay)

    def replay_app(self, answer: Callable[..., Any], *, secret: str) -> "ReplayApp":
        """An ASGI app for the replay webhook. It calls `answer(task_input)`, sync or async, for each case.

        Runs that are opened inside read the fix's branch, and decorated tools return their recorded results.
        """
        from misstep.sdk.receiver import ReplayApp

        def report(ending: dict[str, Any]) -> None:
            self._links[agent].outbox.put(f"/api/v1{REPORT_PATH}", encode(ending))

        agent = self.agent
        return ReplayApp(agent, answer, report, secret)

    @overload
    def tool(self, function: Function, /, *, safe_to_call: bool = False) -> Function: ...

    @overload
    def tool(
        self, function: str | None = None, /, *, name: str | None = None, safe_to_call: bool = False
    ) -> Callable[[Function], Function]: ...

    def tool(
        self,
        function: Callable[..., Any] | str | None = None,
        /,
        *,
        name: str | None = None,
        safe_to_call: bool = False,
    ) -> Any:
        """Decorate a function, sync or async, so that each call inside a run is a step. Outside, it is a plain call.

        In a replay it is not called, and gives its recorded result, unless it is `safe_to_call`.
        """
        if function is None or isinstance(function, str):
            return lambda decorated: recorded(
                decorated, name=function or name, notices=self._notices, safe_to_call=safe_to_call
            )
        return recorded(function, name=name, notices=self._notices, safe_to_call=safe_to_call)

    def confirm_outcome(
        self,
        outcome: str,
        *,
        run_id: str | None = None,
        session_id: object = None,
        source: str | None = None,
        note: str | None = None,
    ) -> None:
        """Say how a run or a whole session really went, as CI, a monitor or a reviewer found later."""
        if must_change_nothing("An outcome was confirmed"):
            return
        known = member(Outcome, outcome, self._notices)
        run, session = snapshot_text(run_id), snapshot_text(session_id)
        if known is None or bool(run) == bool(session):
            logger.warning(
                "Misstep: confirm_outcome needs an outcome and one of run_id and session_id; nothing is sent."
            )
            self._link.outbox.note_loss()
            return
        fields = {"outcome": known, "source": snapshot_text(source), "note": snapshot_text(note)}
        body = {name: value for name, value in fields.items() if value} | ({"agent": self.agent} if session else {})
        segment = quote(run or session or "", safe="").replace(".", "%2E")  # or ".." would climb the path
        self._link.outbox.put(f"/api/v1/{'runs' if run else 'sessions'}/{segment}/outcome", encode(body))

    def flush(self, timeout: float = FLUSH_SECONDS) -> bool:
        """Send what is waiting. True if the server has it all, and nothing was refused since the last flush."""
        return self._each_outbox(Outbox.flush, timeout)

    async def aflush(self, timeout: float = FLUSH_SECONDS) -> bool:
        """`flush` without holding up the event loop."""
        return await asyncio.to_thread(self.flush, timeout)

    def close(self, timeout: float = FLUSH_SECONDS) -> bool:
        """Flush, and stop retrying in the background. What was not delivered stays in the spool."""
        self._line.close()
        return self._each_outbox(Outbox.finish, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Misstep(agent={self.agent!r}, url={self.url!r})"

    def _memory_in_use(self) -> tuple[MemoryLink, Recording | None]:
        found = open_run_using(self._link)
        return self._link, found[1] if found else None

    def _link_to(self, settings: Settings) -> MemoryLink:
        if settings.agent not in self._links:
            outbox = Outbox(settings, self._spool, self._notices)
            weakref.finalize(self, outbox.abandon)
            self._links[settings.agent] = MemoryLink(settings.agent, self._line, outbox, self._notices, self._session)
        return self._links[settings.agent]

    def _each_outbox(self, send: Callable[[Outbox, float], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        delivered = [send(link.outbox, deadline - time.monotonic()) for link in list(self._links.values())]
        return all(delivered)

    def _send_run(self, outbox: Outbox, record: dict[str, Any]) -> None:
        """A method, so that an open run keeps its client, and with it the retries, alive."""
        outbox.put(RUNS_PATH, encode_run(record))
