"""Tools that only the assistant has. Each is an operation with no route, built on those that have one."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field, StringConstraints

from misstep.accounts.callers import Role
from misstep.assistant.shapes import Topic
from misstep.judging.grading.history import FieldChange
from misstep.operations import judges, runs
from misstep.operations.operation import Call, Effect, Input, Operation, Output
from misstep.wire import links
from misstep.wire.errors import InvalidInput, NotFound
from misstep.wire.runs import StepRecord
from misstep.wire.shapes import Done, Name, Number, Request, Shape
from misstep.wire.text import shorten

LONGEST_DRAFT_LINK = 8_000  # characters; common proxies refuse a longer address


class Plan(Request):
    steps: list[Annotated[str, StringConstraints(max_length=300)]] = Field(min_length=1, max_length=10)


class OpenTools(Request):
    topics: list[Topic] = Field(min_length=1, max_length=len(Topic))


class Code(Request):
    code: str = Field(min_length=1, max_length=20_000, description="The body of an async function.")


class OneStep(Request):
    run_id: Name
    step_id: str = Field(min_length=1, max_length=2_000)


class StepOfRun(Shape):
    run_id: str
    step: StepRecord


class DraftJudge(Request):
    agent: Name
    id: Number | None = Field(None, description="The judge to improve. Left out, the draft is of a new one.")
    name: Name | None = None
    description: str | None = Field(None, description="One sentence that says what fails a run.")
    rubric: str | None = Field(None, description="What the grading model is told. `{{trace}}` is where the run goes.")


class JudgeDraft(Shape):
    link: str
    changes: list[FieldChange]


def _own(role: Role) -> Callable[[Callable[[Call, Input], Output]], Operation[Input, Output]]:
    return lambda function: Operation(function=function, method="", path="", effect=Effect.READ, roles=(role,))


@_own(Role.VIEWER)
def plan(call: Call, request: Plan) -> Done:
    """Show the person how you will investigate, in a few short steps. Call it first."""
    return Done()


@_own(Role.VIEWER)
def open_tools(call: Call, request: OpenTools) -> Done:
    """Get more tools, including those that change things, on these topics."""
    return Done()


@_own(Role.VIEWER)
def run_code(call: Call, request: Code) -> Code:
    """Run JavaScript that batches read tools, to count or compare over many results without reading them all.

    `await tools.list_runs({verdict: "fail", limit: 50})` gives a tool's whole result. Only `text(value)` gives you
    output; `return` does not. Variables are fresh in each call: `await store(key, value)` and `await load(key)` keep
    JSON for this conversation, and `load` gives null for what is gone. It has no writes, files or network.
    """
    return request


@_own(Role.VIEWER)
def read_step(call: Call, request: OneStep) -> StepOfRun:
    """Read one step of a run whole."""
    run = call(runs.get_run, id=request.run_id)
    if step := next((step for step in run.steps if step.id == request.step_id), None):
        return StepOfRun(run_id=run.id, step=step)
    raise NotFound(f'Run {run.id} has no step "{shorten(request.step_id, 60)}".')


@_own(Role.EDITOR)
def draft_judge(call: Call, request: DraftJudge) -> JudgeDraft:
    """Open a better description or rubric in the judge editor, unsaved, for the person to review against recent runs.

    Always end the work on a rubric with this, and not with `edit_judge`.
    """
    preview = call(judges.preview_judge, **request.model_dump(exclude_none=True))
    draft = request.model_dump(exclude_none=True, exclude={"agent", "id"})
    link = links.judge_editor(request.agent, request.id, draft=draft)
    if len(link) > LONGEST_DRAFT_LINK:
        raise InvalidInput("The draft is too long to open in the editor. Say the same in fewer words.")
    return JudgeDraft(link=link, changes=preview.changes)
