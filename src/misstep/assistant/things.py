"""What `@` can pin: finding each kind of thing, naming it, and the call that reads it."""

from collections.abc import Iterator
from typing import Any

from misstep.assistant import own_tools
from misstep.assistant.operations import notes
from misstep.assistant.shapes import Mention, Pin, ThingKind, Topic
from misstep.assistant.sources import own_page
from misstep.assistant.tools import TOOLS
from misstep.monitor.saved_views import SavedView
from misstep.monitor.search.window import WindowRequest
from misstep.operations import (
    automations,
    behaviors,
    entries,
    fixes,
    incidents,
    judges,
    runs,
    saved_views,
    sessions,
    suites,
    test_runs,
)
from misstep.operations.operation import AnyOperation, Call
from misstep.repair.suites.views import TestRunSummary
from misstep.wire import links
from misstep.wire.errors import NotFound
from misstep.wire.text import shorten

LABEL_CHARACTERS = 80
SEARCHED = 200  # of each kind, the first of its list

_READERS: dict[ThingKind, AnyOperation] = {
    ThingKind.JUDGE: judges.get_judge,
    ThingKind.BEHAVIOR: behaviors.get_behavior,
    ThingKind.INCIDENT: incidents.get_incident,
    ThingKind.FIX: fixes.get_fix,
    ThingKind.AUTOMATION: automations.get_automation,
    ThingKind.SUITE: suites.get_suite,
    ThingKind.TEST_RUN: test_runs.get_test_run,
    ThingKind.ENTRY: entries.get_entry,
    ThingKind.NOTE: notes.get_note,
    ThingKind.RUN: runs.get_run,
}
_LISTS: dict[ThingKind, AnyOperation] = {
    ThingKind.INCIDENT: incidents.list_incidents,
    ThingKind.BEHAVIOR: behaviors.list_behaviors,
    ThingKind.FIX: fixes.list_fixes,
    ThingKind.JUDGE: judges.list_judges,
    ThingKind.SUITE: suites.list_suites,
    ThingKind.TEST_RUN: test_runs.list_test_runs,
    ThingKind.AUTOMATION: automations.list_automations,
    ThingKind.VIEW: saved_views.list_views,
    ThingKind.NOTE: notes.list_notes,
    ThingKind.SESSION: sessions.list_sessions,
}


def name_of(thing: Any) -> str:
    if isinstance(thing, TestRunSummary):
        return shorten(f"{thing.suite}: {thing.label or thing.agent_version or thing.id}", LABEL_CHARACTERS)
    thing = thing.items[0] if isinstance(thing, sessions.SessionTurns) else thing
    names = (getattr(thing, field, None) for field in ("name", "title", "key", "task_input", "first_request"))
    return shorten(str(next(filter(None, names), thing.id)), LABEL_CHARACTERS)


def reading_of(call: Call, mention: Mention) -> tuple[AnyOperation, dict[str, Any]]:
    """The call by which a model would read it."""
    match mention.kind:
        case ThingKind.STEP:
            run_id, _, step_id = mention.id.partition("/")
            return own_tools.read_step, {"run_id": run_id, "step_id": step_id}
        case ThingKind.SESSION:
            return sessions.list_session_runs, {"id": mention.id, "agent": mention.agent}
        case ThingKind.VIEW:
            view = _view(call, mention.id)
            return runs.list_runs, {"agent": view.agent, **_filters_of(call, view)}
    return _READERS[mention.kind], {"id": mention.id}


def topic_of(kind: ThingKind) -> Topic | None:
    return TOOLS[_READERS[kind].name].topic if kind in _READERS else Topic.RUNS


def resolve(call: Call, mention: Mention) -> Pin:
    """Raises for a thing that is not there, or that the caller cannot reach."""
    if mention.kind is ThingKind.VIEW:
        return _pin(mention.kind, _view(call, mention.id))
    operation, fields = reading_of(call, mention)
    thing = call(operation, **fields)
    if isinstance(thing, own_tools.StepOfRun):
        return _step_pin(thing.run_id, thing.step)
    return _pin(mention.kind, thing)


def find(call: Call, words: str, *, agent: str | None, run_id: str | None, each: int) -> Iterator[Pin]:
    """A few of each kind whose label holds every word. A kind's own name, as in "fix refund", counts as a word."""
    wanted = words.casefold().split()
    run = call(runs.get_run, id=run_id) if run_id else None
    groups = [[_step_pin(run.id, step) for step in run.steps]] if run else []
    for kind, operation in _LISTS.items():
        limit = min(SEARCHED, 20 * each) if kind is ThingKind.SESSION else SEARCHED
        groups.append([_pin(kind, thing) for thing in call(operation, agent=agent, limit=limit).items])
    for pins in groups:
        yield from [pin for pin in pins if _holds(pin, wanted)][:each]
    text = " ".join(word for word in wanted if word not in ("run", "runs"))
    for found in call(runs.list_runs, agent=agent, text=text or None, limit=each).items:
        yield _pin(ThingKind.RUN, found)


def _holds(pin: Pin, words: list[str]) -> bool:
    text = f"{pin.kind}s {pin.label} {pin.id}".casefold()
    return all(word in text for word in words)


def _pin(kind: ThingKind, thing: Any) -> Pin:
    if kind is ThingKind.SESSION:
        url = links.session(thing.agent, thing.id)
    elif isinstance(thing, SavedView):
        url = links.runs(thing.agent, **thing.filter.model_dump(mode="json", exclude_defaults=True))
    else:
        url = own_page(thing) or links.home()
    return Pin(kind=kind, id=str(thing.id), agent=getattr(thing, "agent", None), label=name_of(thing), url=url)


def _step_pin(run_id: str, step: Any) -> Pin:
    label = shorten(f"{step.name or step.kind} (step {step.id})", LABEL_CHARACTERS)
    return Pin(kind=ThingKind.STEP, id=f"{run_id}/{step.id}", label=label, url=links.run(run_id, step=step.id))


def _view(call: Call, view_id: str) -> SavedView:
    for view in call(saved_views.list_views, limit=1000).items:
        if str(view.id) == view_id:
            return view
    raise NotFound(f"There is no saved view {shorten(view_id, 40)}. It may have been deleted.")


def _filters_of(call: Call, view: SavedView) -> dict[str, Any]:
    filters = view.filter.model_dump(mode="json", exclude_defaults=True)
    if days := filters.pop("days", None):
        filters["since"] = (
            WindowRequest.model_validate({"days": days}).window(call.installation.clock()).since.isoformat()
        )
    return filters
