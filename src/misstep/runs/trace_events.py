"""What the agent did on each turn of a conversation, besides speaking: short enough to read beside a broken rule."""

from collections.abc import Iterable

from pydantic import Field

from misstep.runs.failures import failure_text
from misstep.runs.model import Run, Step
from misstep.wire.shapes import Shape
from misstep.wire.text import shorten
from misstep.wire.vocabulary import Kind

PREVIEW_CHARACTERS = 400  # of each text; the run's page has the whole

_EVENT_KINDS = frozenset({Kind.TOOL, Kind.RETRIEVAL, Kind.MEMORY_READ, Kind.MEMORY_WRITE, Kind.HANDOFF, Kind.GUARDRAIL})


class TraceEvent(Shape):
    kind: Kind = Field(description="A tool, a search, a value read or saved, a hand-off or a guardrail.")
    name: str
    run_id: str | None = Field(description="Null for a run that is not stored.")
    step_id: str
    input: str | None
    output: str | None
    error: str | None


class TurnEvents(Shape):
    """A turn begins when the person speaks, or when a run does."""

    number: int
    run_id: str | None = Field(default=None, description="Null for a run that is not stored.")
    step_ids: list[str] = Field(default_factory=list, description="Of its requests, events and answers.")
    request: str | None = None
    events: list[TraceEvent] = Field(default_factory=list)
    response: str | None = Field(default=None, description="The last thing that the agent said in the turn.")


def trace_events(runs: Iterable[Run]) -> list[TurnEvents]:
    """`runs` are the runs of one conversation, in order."""
    turns: list[TurnEvents] = []
    for run in runs:
        shown = [step for step in run.steps if step.kind is Kind.USER or step.is_speech or step.kind in _EVENT_KINDS]
        for before, step in zip([None, *shown], shown, strict=False):
            if before is None or _ends_before(turns[-1], before, step):
                turns.append(TurnEvents(number=len(turns) + 1, run_id=run.global_id))
            _add(turns[-1], run, step)
    return turns


def _ends_before(turn: TurnEvents, before: Step, step: Step) -> bool:
    """Two messages in a row are one request, and what was read in preparation belongs to the first."""
    return step.kind is Kind.USER and before.kind is not Kind.USER and bool(turn.request or turn.response)


def _add(turn: TurnEvents, run: Run, step: Step) -> None:
    turn.step_ids.append(step.id)
    if step.kind is Kind.USER:
        turn.request = _preview(" ".join(filter(None, [turn.request, step.output])))
    elif step.is_speech:
        turn.response = _preview(step.output)
    else:
        turn.events.append(_event(run, step))


def _event(run: Run, step: Step) -> TraceEvent:
    error = failure_text(step)
    return TraceEvent(
        kind=step.kind,
        name=shorten(step.name, PREVIEW_CHARACTERS),
        run_id=run.global_id,
        step_id=step.id,
        input=_preview(step.input),
        output=None if error == step.output else _preview(step.output),
        error=None if error is None else _preview(error) or "Failed",
    )


def _preview(text: str | None) -> str | None:
    return text and shorten(text, PREVIEW_CHARACTERS)
