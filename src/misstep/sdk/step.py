"""One thing that happened in a run."""

from collections.abc import Mapping
from types import TracebackType
from typing import Any, Protocol, Self

from misstep.sdk import scopes
from misstep.sdk.snapshots import Snapshot, error_text, snapshot, snapshot_text
from misstep.wire.vocabulary import Kind

_CALLS = (Kind.TOOL, Kind.RETRIEVAL, Kind.HANDOFF)
_UNSEEN = (Kind.TOOL, Kind.RETRIEVAL, Kind.GUARDRAIL)  # what a model says inside one of these is not said to the person


class Owner(Protocol):
    """What a step needs of its run."""

    def now(self) -> str: ...

    def step_ended(self, step: "Step", kind: Kind) -> None: ...


class Step(scopes.Scope):
    """A step is recorded when it is made. As a context manager it is also timed, and holds the steps made inside.

    Set `output`, and where they apply `error`, `model`, `reasoning` and the counts of tokens.
    """

    def __init__(self, owner: Owner, *, id: str, kind: Kind, name: str, parent: "Step | None", input: object) -> None:
        self.id = id
        self._owner, self._kind, self._name, self._parent = owner, kind, name, parent
        self.error: str | BaseException | None = None
        self.model: str | None = None
        self.reasoning: str | None = None
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self.cached_tokens: int | None = None
        self.called_by: Step | None = None
        self.internal: bool = parent is not None and (parent.internal or parent._kind in _UNSEEN)
        self._input = snapshot(input)
        self._output = Snapshot(None, True)
        self._live_output: Any = None
        self._attributes: dict[str, Any] = {}
        self._started_at = owner.now()
        self._ended_at: str | None = None

    @property
    def output(self) -> Any:
        """What the step returned or said. The record keeps it as it was when it was set."""
        return self._live_output

    @output.setter
    def output(self, value: object) -> None:
        self._live_output = value
        # In the record, null means that the result is unknown. A call that returned None has a known one.
        self._output = snapshot("null" if value is None and self._kind in _CALLS else value)

    def set_attributes(self, attributes: Mapping[str, object] | None = None, /, **more: object) -> None:
        self._attributes = self._attributes | attributes_of(attributes) | attributes_of(more)

    def __enter__(self) -> Self:
        scopes.enter(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is not None and is_failure(error):
            self.error = error_text(error)
        self._ended_at = self._owner.now()
        scopes.leave(self)
        self._owner.step_ended(self, self._kind)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.__exit__(kind, error, traceback)

    def __repr__(self) -> str:
        return f"<Step {self.id}: {self._kind} {self._name!r}>"


def open_step_of(owner: Owner) -> Step | None:
    """The innermost one."""
    return next((scope for scope in scopes.open_scopes() if isinstance(scope, Step) and scope._owner is owner), None)


def gap_in(step: Step) -> str | None:
    """What the record lacks. Judges must know, or they would take a missing source for an invented one."""
    if scopes.is_open(step):
        return f'Step {step.id} ("{step._name}") had not finished when the run ended.'
    if not (step._input.whole and step._output.whole):
        return f'A part of the input or output of step {step.id} ("{step._name}") was not recorded.'
    return None


def record_of(step: Step) -> dict[str, Any]:
    """The step as a `misstep.wire.runs.StepRecord`."""
    error = step.error
    fields = {
        "id": step.id,
        "parent_id": step._parent and step._parent.id,
        "kind": step._kind,
        "name": step._name,
        "input": step._input.data,
        "output": step._output.data,
        "error": error_text(error) if isinstance(error, BaseException) else snapshot_text(error) or None,
        "called_by": step.called_by.id if isinstance(step.called_by, Step) else None,
        "reasoning": snapshot_text(step.reasoning),
        "internal": True if step.internal else None,
        "started_at": step._started_at,
        "ended_at": step._ended_at,
        "model": snapshot_text(step.model),
        "input_tokens": snapshot(step.input_tokens).data,
        "output_tokens": snapshot(step.output_tokens).data,
        "cached_tokens": snapshot(step.cached_tokens).data,
        "attributes": step._attributes or None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def is_failure(error: BaseException) -> bool:
    """A reader that stops reading a stream and a clean exit both travel as exceptions."""
    return not (isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code))


def attributes_of(given: object) -> dict[str, Any]:
    data = snapshot(given).data if given is not None else {}
    return data if isinstance(data, dict) else {"attributes": data}
