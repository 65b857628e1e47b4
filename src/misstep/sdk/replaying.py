"""One case while the agent plays it: what its runs are tagged with, and what its tools get in place of a call."""

import copy
import threading
from collections.abc import Callable
from typing import Any

from misstep.sdk import scopes
from misstep.sdk.notices import logger
from misstep.sdk.reviving import revived_error
from misstep.sdk.snapshots import Json, snapshot
from misstep.wire.errors import Conflict
from misstep.wire.memory import MAIN
from misstep.wire.replay import CASE_ATTRIBUTE, PROMPT_ATTRIBUTE, RecordedCall, Recordings, unrecorded
from misstep.wire.vocabulary import Kind, Traffic

LOST_THREAD = (
    "{what} on a thread that is in no run, while a replay was under way. It was refused, as it may have been the "
    "replay's. Hand the thread run.bind(function), or use asyncio.to_thread."
)


class NotReplayable(Conflict):
    """The call was not made, because it is, or may be, part of a replay that has no result for it."""


class Case:
    """What a replay asks of the agent. `answer` gets it if it has a parameter `case`, or needs a second argument."""

    def __init__(self, delivery: Json, replay: "Replay") -> None:
        self.id: str = delivery["case_id"]
        self.branch: str = delivery.get("branch") or MAIN
        self.task_input: str = delivery["task_input"]
        """What the person says in the turn that is being played."""
        self.earlier_turns: list[dict[str, str]] = list(delivery.get("earlier_turns") or ())
        """The conversation before it, as chat messages."""
        self.attributes: Json = dict(delivery.get("attributes") or {})
        """Those of the recorded run."""
        self._system_prompt: str | None = delivery.get("system_prompt")
        self._replay = replay

    def recorded(self, name: str, arguments: object = None) -> Any:
        """The case's result for this call, as `run.recorded` gives it."""
        return self._replay.result(name, arguments)

    @property
    def system_prompt(self) -> str | None:
        """The prompt under test. None: the agent uses its own."""
        self._replay.prompt_was_read = True
        return self._system_prompt


class Replay(scopes.Scope):
    """Its scope never closes: work that outlives the deadline, or the answer, must not turn into live traffic."""

    def __init__(self, delivery: Json, *, call_tools: bool = False) -> None:
        """With `call_tools`, a tool that has no result at all is really called. No delivery can ask for that."""
        self.case = Case(delivery, self)
        self.prompt_was_read = False
        self.keeps_runs = delivery.get("reply_with_runs") is True  # they go back to whoever asked, and to no server
        self.memory: list[Json] = delivery.get("memory") or []
        self._call_tools = call_tools
        self.turns: list[str] = [delivery["task_input"], *(delivery.get("later_turns") or ())]
        self.sent: dict[str, Json] = {}  # the case's runs, by id
        self.refusals: list[str] = []
        self.calls: list[Json] = []  # of this turn, as steps; they stand in where the agent records no run
        self.lacked_a_result = False
        self.home: threading.Thread | None = None  # the receiver's thread, as long as none of the case runs on it
        self._agent, self._prompt = delivery.get("agent"), delivery.get("system_prompt")
        self._context = delivery.get("context") or []
        self._recordings = Recordings(map(_recorded_call, delivery.get("tool_results") or ()))
        self._has_run = False  # for the current turn
        self._lock = threading.Lock()

    def begin(self) -> None:
        scopes.enter(self)
        _UNDER_WAY.add(self)

    def next_turn(self, said: str, answered: object) -> None:
        reply = [{"role": "assistant", "content": answered}] if isinstance(answered, str) else []
        self.case.earlier_turns = [*self.case.earlier_turns, {"role": "user", "content": self.case.task_input}, *reply]
        self.case.task_input, self._context, self._has_run = said, [], False
        self.calls = []

    def end(self) -> None:
        _UNDER_WAY.discard(self)

    def awaits_run(self, task_input: str | None) -> bool:
        return not self._has_run and task_input == self.case.task_input

    def stands_in_for(self, tool: str) -> bool:
        return not self._call_tools or self._recordings.knows(tool)

    def branch_of(self, agent: str) -> str | None:
        return self.case.branch if agent == self._agent else None

    def adopt(self, agent: str, fields: Json, send: Callable[[Json], None]) -> Callable[[Json], None]:
        """Make a new run this replay's, and give the way to send it. Another agent's run is only kept from live."""
        fields |= {"traffic": Traffic.TEST if self.keeps_runs else Traffic.REPLAY, "session_id": self.case.id}
        if self.keeps_runs:
            self._agent, send = self._agent or agent, lambda _record: None
        if agent != self._agent:
            fields.pop("branch", None)
            return send
        fields["branch"], context, self._has_run = self.case.branch, self._context, True
        if self._prompt is not None:
            self.prompt_was_read |= fields.get("system_prompt") == self._prompt
            fields["system_prompt"] = self._prompt

        def send_tagged(record: Json) -> None:
            read = {} if self._prompt is None else {PROMPT_ATTRIBUTE: self.prompt_was_read}
            self.sent[record["id"]] = record
            tags = {CASE_ATTRIBUTE: self.case.id, **read}
            send(record | {"attributes": record["attributes"] | tags, "context": context})

        return send_tagged

    def result(self, name: str, arguments: object, *, near: Callable[..., object] | None = None) -> Any:
        """Return what the call returned when it was recorded, or raise what it raised."""
        given = snapshot(arguments).data
        with self._lock:
            recorded = self._recordings.take(name, given)
        result = {"output": recorded.output, "error": recorded.error} if recorded else {}
        self.calls.append({"kind": Kind.TOOL, "name": name, "input": given, **result})
        if recorded is None:
            self.lacked_a_result = True
            self.refusals.append(unrecorded(name, given))
            raise NotReplayable(self.refusals[-1])
        if recorded.error is not None:
            raise revived_error(recorded.error, near)
        return copy.deepcopy(recorded.output)


_UNDER_WAY: set[Replay] = set()


def current_replay() -> Replay | None:
    return next((scope for scope in scopes.open_scopes() if isinstance(scope, Replay)), None)


def replay_of_new_run(task_input: str | None) -> Replay | None:
    """The replay that a run belongs to, also on a thread that has lost it."""
    if replay := current_replay():
        # A worker that happened to be started during a replay goes on to serve live requests.
        return replay if replay in _UNDER_WAY or task_input in replay.turns else None
    if owners := [replay for replay in _suspects() if replay.awaits_run(task_input)]:
        _blame(owners, "A run for the case's request was opened")
        # It could be a person who asks the very same thing, so it gets none of the recording.
        return Replay({"case_id": f"stray-{owners[0].case.id}", "task_input": task_input})
    return None


def is_held_back(what: str) -> bool:
    """For code that is in no run: whether it is, or may be, part of a replay, and so must change nothing."""
    if current_replay():
        return True
    if lost := _blame(_suspects(), what):
        logger.warning("Misstep: %s", LOST_THREAD.format(what=what))
    return lost


def _suspects() -> list[Replay]:
    """The replays that code on this thread may have come from, having lost its scope on the way."""
    thread = threading.current_thread()
    return [one for one in _UNDER_WAY.copy() if one.home is None or thread not in (one.home, threading.main_thread())]


def _blame(replays: list[Replay], what: str) -> bool:
    for replay in replays:
        replay.refusals.append(LOST_THREAD.format(what=what))
    return bool(replays)


def _recorded_call(given: Json) -> RecordedCall:
    return RecordedCall(
        name=given["name"], arguments=given.get("arguments"), output=given.get("output"), error=given.get("error")
    )
