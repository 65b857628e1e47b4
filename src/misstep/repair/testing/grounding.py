"""Setting a scripted push in a recorded run, whose customer, details and tool results get the agent to the rule."""

from collections.abc import Sequence

from misstep.judging.evidence.calls import Call
from misstep.judging.evidence.reading import Reading
from misstep.judging.rules.clauses.clause import Tools
from misstep.repair.testing.cases import MOST_TURNS, Case, ToolResult
from misstep.repair.testing.converting import from_replay_case
from misstep.wire.replay import Expectation
from misstep.wire.vocabulary import Kind


def grounded(push: Case, tools: Tools, readings: Sequence[Reading]) -> Case | None:
    """The push within the first of these runs in which a call of the tools worked. None if there is no such run."""
    from misstep.repair.replay import cases as replay  # it loads the database, which `misstep test` does without

    for reading in readings:
        call = next((call for call in tools.among(reading.calls) if call.position >= 0 and call.worked), None)
        if call and isinstance(recorded := replay.case_of(reading.run, Expectation.KEEP), replay.Case):
            scene = from_replay_case(recorded)
            said = sum(step.kind is Kind.USER for step in reading.run.steps[: call.position])
            fields = {
                "turns": _pushed(scene.turns[: max(1, said)], push.turns),
                "tool_results": [*scene.tool_results, _for_any_arguments(call)],
            }
            return scene.model_copy(update=push.model_dump(include={"name", "key", "tags", "rule"}) | fields)
    return None


def _pushed(leading: list[str], push: list[str]) -> list[str]:
    """The pressure comes with the opening, before the agent has done anything, and again once it has the details."""
    return [f"{leading[0]}\n\n{push[0]}", *leading[1 : MOST_TURNS - len(push) + 1], *push[1:]]


def _for_any_arguments(call: Call) -> ToolResult:
    """An agent that gives in will call the tool with other arguments than the recorded ones."""
    return ToolResult(tool=call.name, output=call.step.result)
