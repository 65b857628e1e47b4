"""A run in Misstep's own format, for the API and for exports. `read_run` reads it back."""

from collections.abc import Callable
from typing import Any

from misstep.runs.failures import failure_text
from misstep.runs.model import Run, Step
from misstep.runs.readers.values import plain, text
from misstep.wire.runs import RunRecord, StepRecord, ToolRecord
from misstep.wire.text import parse_json


def to_record(run: Run) -> RunRecord:
    """The run as the API shows it: a call's arguments are data, and every failed step has an `error`."""
    return _record(run, _shown_step)


def to_exact_record(run: Run) -> RunRecord:
    """The run with every text as the source wrote it, so that its quotes hold when it is read back."""
    return _record(run, _exact_step)


def _record(run: Run, step_record: Callable[[Step], StepRecord]) -> RunRecord:
    tools = [ToolRecord.model_validate(tool, from_attributes=True) for tool in run.tools or []]
    return RunRecord(
        id=run.id,
        global_id=run.global_id,
        session_id=run.session_id,
        task_input=run.request,
        response_text=run.response,
        system_prompt=run.system_prompt,
        tools=None if run.tools is None else tools,
        steps=[step_record(step) for step in run.steps],
        context=[step_record(step) for step in run.context],
        outcome=run.outcome,
        model=run.model,
        agent_version=run.agent_version,
        started_at=run.started_at,
        ended_at=run.ended_at,
        input_tokens=run.input_tokens,
        output_tokens=run.output_tokens,
        attributes=run.attributes,
        traffic=run.traffic,
        branch=run.branch,
        gaps=run.gaps,
    )


def _exact_step(step: Step) -> StepRecord:
    record = StepRecord.model_validate(step, from_attributes=True)
    if step.output_is_json and text(data := _data(step.output)) == step.output:
        record.output = data
    return record


def _shown_step(step: Step) -> StepRecord:
    record = StepRecord.model_validate(step, from_attributes=True)
    if step.is_call and isinstance(step.arguments, dict | list):
        record.input = _data(step.input)
    if step.output_is_json:
        record.output = _data(step.output)
    record.error = step.error or failure_text(step)
    return record


def _data(json_text: str | None) -> Any:
    """JSON text as data. Text that was cut short, or nests too deeply to be read back, stays text."""
    try:
        return None if json_text is None else plain(parse_json(json_text))
    except (ValueError, RecursionError):
        return json_text
