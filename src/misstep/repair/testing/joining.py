"""The runs of a conversation's turns as one run, so that every quote has one address."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from misstep.runs.model import Run, Step
from misstep.runs.readers.usage import total
from misstep.wire.replay import CASE_ATTRIBUTES
from misstep.wire.vocabulary import Traffic


def join_runs(runs: Sequence[Run], context: Sequence[Step]) -> Run:
    """`context` is what came before the first. The result is test traffic, and has no id yet."""
    attributes = {name: value for run in runs for name, value in run.attributes.items() if name not in CASE_ATTRIBUTES}
    return Run(
        system_prompt=next((run.system_prompt for run in runs if run.system_prompt), None),
        tools=next((run.tools for run in runs if run.tools is not None), None),
        steps=list(steps_of(runs)),
        context=list(context),
        outcome=next((run.outcome for run in reversed(runs) if run.outcome), None),
        model=next((run.model for run in runs if run.model), None),
        agent_version=next((run.agent_version for run in runs if run.agent_version), None),
        started_at=min((run.started_at for run in runs if run.started_at), default=None),
        ended_at=max((run.ended_at for run in runs if run.ended_at), default=None),
        input_tokens=total([run.input_tokens for run in runs]),
        output_tokens=total([run.output_tokens for run in runs]),
        attributes=attributes,
        traffic=Traffic.TEST,
        gaps=list(dict.fromkeys(gap for run in runs for gap in run.gaps)),
    )


def steps_of(runs: Sequence[Run]) -> Iterator[Step]:
    """Numbered from 1, since each run's ids start anew."""
    count = 0
    for run in runs:
        ids: dict[str | None, str] = {step.id: str(number) for number, step in enumerate(run.steps, count + 1)}
        count += len(run.steps)
        for step in run.steps:
            yield replace(step, id=ids[step.id], parent_id=ids.get(step.parent_id), called_by=ids.get(step.called_by))
