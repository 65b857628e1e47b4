"""The pages that an operation's output makes citable.

They are read from its typed fields alone, so no text inside a run can make an address count as returned.
"""

from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from misstep.assistant.notes import Note
from misstep.assistant.own_tools import StepOfRun
from misstep.monitor.search.detail import RunDetail
from misstep.monitor.search.runs import RunSummary
from misstep.operations.for_models.views import page_of
from misstep.repair.fixes.handoff import PredictedRun
from misstep.wire import links
from misstep.wire.runs import StepRecord

_BY_FIELD: dict[str, Callable[[Any], str]] = {
    "run_id": links.run,
    "source_run_id": links.run,
    "behavior_id": links.behavior,
    "incident_id": links.incident,
    "fix_id": links.fix,
    "judge_id": links.judge,
    "suite_id": links.suite,
    "link": str,
    "runs_link": str,
}
_OF_OTHER_RUNS = ("context",)


def sources_in(output: Any) -> list[str]:
    return list(dict.fromkeys(_walk(output, None)))


def own_page(output: Any) -> str | None:
    if isinstance(output, StepOfRun):
        return links.run(output.run_id, step=output.step.id)
    return links.note(output.id) if isinstance(output, Note) else page_of(output)


def _walk(value: Any, run_id: str | None) -> Iterator[str]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _walk(item, run_id)
    elif isinstance(value, BaseModel) or (is_dataclass(value) and not isinstance(value, type)):
        parts = dict(value) if isinstance(value, BaseModel) else {f.name: getattr(value, f.name) for f in fields(value)}
        run_id = value.id if isinstance(value, RunSummary | PredictedRun) else parts.get("run_id") or run_id
        yield from _of_one(value, parts, run_id)
        for name, part in parts.items():
            yield from _walk(part, None if name in _OF_OTHER_RUNS else run_id)


def _of_one(value: Any, parts: dict[str, Any], run_id: str | None) -> Iterator[str]:
    if page := own_page(value):
        yield page
    yield from (link(parts[name]) for name, link in _BY_FIELD.items() if parts.get(name))
    if isinstance(value, RunSummary):
        yield links.session(value.agent, value.session_id or value.id)
    if isinstance(value, RunDetail):
        yield from (links.behavior(behavior.id) for behavior in value.behaviors)
    if run_id:
        yield links.run(run_id, step=value.id if isinstance(value, StepRecord) else parts.get("step_id"))
