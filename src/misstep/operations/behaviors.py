"""Behaviors: reading them, finding them again, flagging new ones, and what people decide about them."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from misstep.accounts.callers import Role
from misstep.infra.store.paging import page_of_list
from misstep.infra.store.transaction import Tx
from misstep.monitor.behaviors import catalog, flagging, joining, views
from misstep.monitor.behaviors.catalog import BehaviorRef
from misstep.monitor.behaviors.examples import Example, typical_examples
from misstep.monitor.behaviors.naming import LONGEST_NAME
from misstep.monitor.behaviors.occurrences import Occurrences, daily_runs, occurrences_of
from misstep.monitor.behaviors.tables import ACTIVE, BehaviorStatus, CountsAs
from misstep.monitor.behaviors.views import Behavior
from misstep.monitor.search.window import WindowRequest
from misstep.operations.operation import Call, Effect, operation
from misstep.wire.errors import InvalidInput
from misstep.wire.shapes import Name, Number, OneAgent, Page, PageRequest, Request, Shape

BehaviorName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)]
Description = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1_000)]


class ListBehaviors(WindowRequest, PageRequest):
    agent: Name | None = None
    status: BehaviorStatus | Literal["active"] = Field("active", description="`active` is novel or reviewed.")


class OneBehavior(Request):
    id: Number = Field(description="The behavior's id.")


class BehaviorWindow(OneBehavior, WindowRequest):
    pass


class SlicedWindow(BehaviorWindow):
    dimension: Name | None = Field(None, description="`model`, `agent_version`, `tool` or an attribute, to slice by.")


class ChangeBehavior(OneBehavior):
    name: BehaviorName | None = None
    description: Description | None = Field(None, description="For a flagged behavior, what a model looks for.")
    watched: bool | None = None


class MergeBehavior(OneBehavior):
    into: Number = Field(description="The id of the behavior that stays.")


class BehaviorRun(OneBehavior):
    run_id: Name


class FlagBehavior(Request):
    agent: Name | None = Field(None, description="Default: the run's.")
    run_id: Name | None = Field(None, description="A run that shows it.")
    name: BehaviorName
    description: Description = Field(description="One sentence that says what to look for.")
    counts_as: CountsAs = Field(CountsAs.FAILURE, description="What is only watched fails no run.")
    look_back: int = Field(50, ge=0, le=10_000, description="With a model, how many of the latest runs it reads now.")


class ListedBehavior(Behavior):
    runs_by_day: list[int] = Field(description="For each day of the window.")


class BehaviorDetail(Behavior):
    examples: list[Example] = Field(description="Typical quotes.")


class Rediscovery(Shape):
    discovered: list[int] = Field(description="The ids of the behaviors that are new.")
    behaviors: int = Field(description="How many the agent now has.")


def reach_behavior(call: Call, tx: Tx, behavior_id: int) -> BehaviorRef:
    behavior = catalog.get_behavior(tx, behavior_id)
    call.agent_with_id(tx, behavior.agent_id)
    return behavior


@operation("GET /eval/behaviors", Effect.READ, Role.VIEWER)
def list_behaviors(call: Call, request: ListBehaviors) -> Page[ListedBehavior]:
    """List the named patterns of failure, the commonest in the window first."""
    statuses = ACTIVE if request.status == "active" else [request.status]
    with call.read() as tx:
        window = request.window(tx.now)
        page = page_of_list(views.list_behaviors(tx, call.agent_ids(tx, request.agent), window, statuses), request)
        daily = daily_runs(tx, [behavior.id for behavior in page.items], window, window.days)
    items = [ListedBehavior(**dict(behavior), runs_by_day=daily[behavior.id]) for behavior in page.items]
    return Page(items=items, next_cursor=page.next_cursor)


@operation("GET /eval/behaviors/names", Effect.READ, Role.VIEWER)
def list_behavior_names(call: Call, request: OneAgent) -> Page[views.NamedBehavior]:
    """List an agent's behaviors by name. It counts nothing, so it is quick however many runs there are."""
    with call.read() as tx:
        return Page(items=views.named_behaviors(tx, call.agent(tx, request.agent).id))


@operation("GET /eval/behaviors/{id}", Effect.READ, Role.VIEWER)
def get_behavior(call: Call, request: BehaviorWindow) -> BehaviorDetail:
    """Read a behavior with typical quotes. The list of runs, filtered by `behavior`, gives its runs."""
    with call.read() as tx:
        (view,) = views.views_of(tx, [reach_behavior(call, tx, request.id)], request.window(tx.now))
        return BehaviorDetail(**dict(view), examples=typical_examples(tx, view.id))


@operation("GET /eval/behaviors/{id}/occurrences", Effect.READ, Role.VIEWER)
def get_occurrences(call: Call, request: SlicedWindow) -> Occurrences:
    """A behavior's share of graded runs for each day, and for each value of a dimension."""
    with call.read() as tx:
        window = request.window(tx.now)
        return occurrences_of(tx, reach_behavior(call, tx, request.id), window, window.days, request.dimension)


@operation("POST /eval/behaviors/rediscover", Effect.WRITE, Role.EDITOR)
def rediscover_behaviors(call: Call, request: OneAgent) -> Rediscovery:
    """Group an agent's failures again. Ids, names and reviews stay. It is done when it answers."""
    with call.read() as tx:
        agent = call.agent(tx, request.agent)
    discovered = joining.rediscover(call.installation, agent.id)
    with call.read() as tx:
        listed = views.named_behaviors(tx, agent.id)
    return Rediscovery(discovered=sorted(discovered), behaviors=len(listed))


@operation("POST /eval/behaviors", Effect.WRITE, Role.EDITOR)
def flag_behavior(call: Call, request: FlagBehavior) -> Behavior:
    """Name a behavior, from a run or from nothing. A model then looks for it; with none, add runs by hand."""
    with call.write() as tx:
        run = call.run(tx, request.run_id) if request.run_id else None
        if (name := request.agent or (run.agent if run else None)) is None:
            raise InvalidInput('Give "agent", or a "run_id" that shows the behavior.')
        described = request.model_dump(exclude={"agent", "run_id"})
        behavior = flagging.flag(tx, call.agent(tx, name), author=call.caller.name, **described)
        if run:
            catalog.choose_run(tx, behavior, run, belongs=True)
        return _view(tx, behavior.id)


@operation("PATCH /eval/behaviors/{id}", Effect.WRITE, Role.EDITOR)
def review_behavior(call: Call, request: ChangeBehavior) -> Behavior:
    """Mark a behavior as reviewed, and rename, describe or watch it. What is left out stays."""
    with call.write() as tx:
        behavior = _lock(call, tx, request.id)
        catalog.review(tx, behavior, author=call.caller.name, **request.model_dump(exclude={"id"}, exclude_none=True))
        flagging.update_judge(tx, behavior, author=call.caller.name)
        return _view(tx, behavior.id)


@operation("POST /eval/behaviors/{id}/merge", Effect.DESTRUCTIVE, Role.EDITOR)
def merge_behavior(call: Call, request: MergeBehavior) -> Behavior:
    """Give a behavior's runs and incidents, past and future, to another one. Returns the one that stays."""
    with call.write() as tx:
        catalog.merge(tx, _lock(call, tx, request.id), _lock(call, tx, request.into), author=call.caller.name)
        return _view(tx, request.into)


@operation("POST /eval/behaviors/{id}/dismiss", Effect.WRITE, Role.EDITOR)
def dismiss_behavior(call: Call, request: OneBehavior) -> Behavior:
    """Hide a behavior and resolve its incident. It is not discovered again. Its verdicts stay."""
    with call.write() as tx:
        behavior = _lock(call, tx, request.id)
        catalog.dismiss(tx, behavior, author=call.caller.name)
        flagging.update_judge(tx, behavior, author=call.caller.name)
        return _view(tx, behavior.id)


@operation("POST /eval/behaviors/{id}/restore", Effect.WRITE, Role.EDITOR)
def restore_behavior(call: Call, request: OneBehavior) -> Behavior:
    """Bring a dismissed behavior back."""
    with call.write() as tx:
        behavior = _lock(call, tx, request.id)
        catalog.review(tx, behavior, author=call.caller.name, status=BehaviorStatus.REVIEWED)
        flagging.update_judge(tx, behavior, author=call.caller.name)
        return _view(tx, behavior.id)


@operation("PUT /eval/behaviors/{id}/runs/{run_id}", Effect.WRITE, Role.EDITOR)
def add_run_to_behavior(call: Call, request: BehaviorRun) -> Behavior:
    """Put a live run in a behavior by hand."""
    return _choose(call, request, belongs=True)


@operation("DELETE /eval/behaviors/{id}/runs/{run_id}", Effect.WRITE, Role.EDITOR)
def take_run_out_of_behavior(call: Call, request: BehaviorRun) -> Behavior:
    """Take a run out of a behavior. It stays out until someone adds it again. Its verdicts stay."""
    return _choose(call, request, belongs=False)


def _choose(call: Call, request: BehaviorRun, *, belongs: bool) -> Behavior:
    with call.write() as tx:
        catalog.choose_run(tx, _lock(call, tx, request.id), call.run(tx, request.run_id), belongs=belongs)
        return _view(tx, request.id)


def _lock(call: Call, tx: Tx, behavior_id: int) -> BehaviorRef:
    return catalog.lock_behavior(tx, reach_behavior(call, tx, behavior_id).id)


def _view(tx: Tx, behavior_id: int) -> Behavior:
    usual_window = WindowRequest.model_validate({}).window(tx.now)
    return views.views_of(tx, [catalog.get_behavior(tx, behavior_id)], usual_window)[0]
