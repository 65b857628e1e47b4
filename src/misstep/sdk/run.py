"""A run while the agent works: what it is asked, what it does, and what it answers."""

import functools
from collections.abc import Callable, Mapping
from enum import StrEnum
from types import TracebackType
from typing import Any, Self, TypeVar

from misstep.sdk import scopes
from misstep.sdk.notices import Notices
from misstep.sdk.recording import Recording
from misstep.sdk.remembering import MemoryLink, Remembering, set_environment
from misstep.sdk.replaying import NotReplayable, Replay, is_held_back
from misstep.sdk.scopes import Parameters, Returned
from misstep.sdk.snapshots import snapshot_text
from misstep.sdk.step import Step, attributes_of, is_failure
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Kind, Outcome

Word = TypeVar("Word", bound=StrEnum)


class Run(scopes.Scope, Remembering):
    """Made by `Misstep.run`, and sent when its `with` block ends. No method raises, and only memory's wait."""

    def __init__(self, recording: Recording, memory: MemoryLink, *, id: str, url: str, replay: Replay | None) -> None:
        self.id = id
        """The run's id, here and on the server."""
        self.url = url
        """The run's page."""
        self._recording, self._memory, self._replay = recording, memory, replay

    @property
    def replaying(self) -> bool:
        """The run is a replay of an earlier one, and must change nothing in the world."""
        return self._replay is not None

    @property
    def system_prompt(self) -> str | None:
        """The prompt to give the model: the one that a replay is testing, or else the run's own."""
        return (self._replay and self._replay.case.system_prompt) or self._recording.fields.get("system_prompt")

    @property
    def earlier_turns(self) -> list[dict[str, str]]:
        """In a replay, the conversation before this request, as chat messages. Otherwise empty."""
        return list(self._replay.case.earlier_turns) if self._replay else []

    def recorded(self, name: str, arguments: object = None) -> Any:
        """In a replay, what this call returned when it was recorded. Unlike other methods it raises: the recorded
        error, or `NotReplayable` if there is no recording."""
        if self._replay is None:
            raise NotReplayable("Only a replay has recorded results. Check run.replaying first.")
        return self._replay.result(name, arguments)

    def tool(
        self, name: str, arguments: object = None, *, output: object = None, called_by: Step | None = None
    ) -> Step:
        """A tool call. `called_by` is the model call that asked for it; calls that share one were made side by side."""
        step = self._recording.add(Kind.TOOL, name, input={} if arguments is None else arguments, output=output)
        step.called_by = called_by
        self._recording.changed()
        return step

    def llm(
        self,
        text: str | None = None,
        *,
        model: str | None = None,
        prompt: object = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cached_tokens: int | None = None,
        reasoning: str | None = None,
        internal: bool = False,
    ) -> Step:
        """A model call. `text` is what it said; mark it `internal` if the person never saw that."""
        model = model or self._recording.fields.get("model")
        step = self._recording.add(Kind.LLM, model, input=prompt, output=text)
        step.model, step.reasoning, step.internal = model, reasoning, step.internal or internal
        step.input_tokens, step.output_tokens, step.cached_tokens = input_tokens, output_tokens, cached_tokens
        self._recording.changed()
        return step

    def step(self, name: str, *, kind: str = "other", input: object = None, output: object = None) -> Step:
        """Any other step. With the kind "agent" it groups the steps of a sub-agent."""
        known = member(Kind, kind, self._recording.notices) or Kind.OTHER
        step = self._recording.add(known, name, input=input, output=output)
        self._recording.changed()
        return step

    def retrieval(self, name: str, query: object = None, *, output: object = None) -> Step:
        """A search of documents. Its output is what was found."""
        return self.step(name, kind=Kind.RETRIEVAL, input=query, output=output)

    def handoff(self, to: str, message: object = None, *, output: object = None) -> Step:
        """Passing the work to another agent or to a person."""
        return self.step(to, kind=Kind.HANDOFF, input=message, output=output)

    def guardrail(self, name: str, checked: object = None, *, output: object = None) -> Step:
        """A test of what goes into or comes out of the agent. Its output is what it decided."""
        return self.step(name, kind=Kind.GUARDRAIL, input=checked, output=output)

    def user(self, text: str) -> Step:
        """A further message from the person."""
        return self.step("", kind=Kind.USER, output=text)

    def say(self, text: str) -> Step:
        """An answer to the person that is not the text of a recorded model call."""
        return self.step("", kind=Kind.RESPONSE, output=text)

    def set_attributes(self, attributes: Mapping[str, object] | None = None, /, **more: object) -> None:
        """Facts by which runs can be filtered and compared, such as a plan or a region."""
        self._recording.fields["attributes"].update(attributes_of(attributes) | attributes_of(more))
        self._recording.changed()

    def set_session_attributes(self, attributes: Mapping[str, object] | None = None, /, **more: object) -> None:
        """Set this run's `model`, `agent_version`, `runtime` and `platform`. Any other name is an attribute."""
        set_environment(self._recording.fields, attributes_of(attributes) | attributes_of(more))
        self._recording.changed()

    def commit_outcome(self, outcome: str, *, response_text: str | None = None) -> None:
        """How the agent thinks that it went, and its last answer. Outside a `with` block this sends the run.

        The outcome is "success", "minor_failure", "failure" or "critical_failure".
        """
        fields = self._recording.fields
        if known := member(Outcome, outcome, self._recording.notices):
            fields["outcome"] = known
        else:
            fields["attributes"]["outcome"] = snapshot_text(outcome)
        if response_text is not None:
            fields["response_text"] = snapshot_text(response_text)
        if not scopes.is_open(self):
            self._recording.end()

    def bind(self, function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
        """`function` for another thread, where it runs inside this run and the step that is open now."""
        return functools.wraps(function)(scopes.carried(function, self))

    def __enter__(self) -> Self:
        scopes.enter(self)
        _OPEN_RUNS.add(self.id)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None and is_failure(error):
            self._recording.add_exception(error)
        _OPEN_RUNS.discard(self.id)
        scopes.leave(self)
        self._recording.end()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.__exit__(kind, error, traceback)

    def __repr__(self) -> str:
        return f"<Run {self.id}>"

    def _memory_in_use(self) -> tuple[MemoryLink, Recording]:
        return self._memory, self._recording


_OPEN_RUNS: set[str] = set()


def current_run() -> Run | None:
    return next((scope for scope in scopes.open_scopes() if isinstance(scope, Run)), None)


def replay_of(run: Run) -> Replay | None:
    return run._replay


def must_change_nothing(what: str) -> bool:
    """Whether the running code is, or may be, part of a replay. `what` says what it was about to do."""
    run = current_run()
    return run.replaying if run else is_held_back(what)


def open_run_using(memory: MemoryLink) -> tuple[Run, Recording] | None:
    """The innermost open run of that agent and client."""
    runs = (scope for scope in scopes.open_scopes() if isinstance(scope, Run))
    return next(((run, run._recording) for run in runs if run._memory is memory), None)


def any_run_is_open() -> bool:
    """On any thread of this process."""
    return bool(_OPEN_RUNS)


def member(words: type[Word], given: object, notices: Notices) -> Word | None:
    """The word in any letter case; None, with a warning, if there is no such word."""
    text = snapshot_text(given) or ""
    try:
        return words(text.strip().lower().replace("-", "_").replace(" ", "_"))
    except ValueError:
        topic = words.__name__.lower()
        notices.warn(topic, f'the {topic} "{shorten(text, 40)}" is unknown; use one of {", ".join(words)}.')
        return None
