"""The runs of one conversation as a single run, for whatever has to read across its turns."""

from collections.abc import Sequence
from dataclasses import replace

from misstep.runs.model import Run, Step


def as_one_run(runs: Sequence[Run]) -> Run:
    """It has the latest instructions and every tool. Only the first run's context is not among the steps."""
    tools = {tool.name: tool for run in runs for tool in run.tools or ()}
    return Run(
        system_prompt=next((run.system_prompt for run in reversed(runs) if run.system_prompt), None),
        tools=list(tools.values()) if any(run.tools is not None for run in runs) else None,
        steps=[_renamed(step, index) for index, run in enumerate(runs) for step in run.steps],
        context=runs[0].context if runs else [],
        gaps=list(dict.fromkeys(gap for run in runs for gap in run.gaps)),
    )


def origin_of(step_id: str) -> tuple[int, str]:
    """For a step of the joined run: which run it is from, and its id there."""
    index, _, own_id = step_id.partition("/")
    return int(index), own_id


def _renamed(step: Step, index: int) -> Step:
    """Step ids repeat from run to run."""
    parent, caller = (name and f"{index}/{name}" for name in (step.parent_id, step.called_by))
    return replace(step, id=f"{index}/{step.id}", parent_id=parent, called_by=caller)
