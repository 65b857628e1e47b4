"""A test case to and from a replay's case, which is how a recorded run becomes one."""

from typing import TYPE_CHECKING

from misstep.repair.testing.cases import Case, MemoryEntry, Source, ToolResult
from misstep.wire.errors import InvalidInput

if TYPE_CHECKING:
    from misstep.repair.replay import cases as replay


def from_replay_case(case: "replay.Case", *, name: str | None = None) -> Case:
    """Its key is the run's id. The judge that it is pinned to is the installation's, and stays behind."""
    results = [
        ToolResult(tool=call.name or "tool", arguments=call.arguments, output=call.output, error=call.error)
        for call in case.tool_results
    ]
    source = Source(
        run_id=case.source_run_id, expectation=case.expectation, model=case.model, agent_version=case.agent_version
    )
    fields = {
        "key": case.source_run_id or None,
        "turns": [turn for turn in case.turns if turn.strip()],
        "earlier_turns": case.context,
        "system_prompt": case.system_prompt,
        "tools": case.tools,
        "tool_results": results,
        "memory": [MemoryEntry(**dict(read)) for read in case.memory_reads],
        "attributes": case.attributes,
        "source": source,
    }
    return Case.model_validate(fields | ({"name": name} if name else {}))


def to_replay_case(case: Case, *, judge: "replay.JudgePin | None" = None) -> "replay.Case":
    """A replay plays the scripted turns and asks the judges. A persona and the expectations stay behind."""
    from misstep.repair.replay import cases as replay  # it loads the database, which `misstep test` does without

    if not case.turns:
        raise InvalidInput(f'The case "{case.name}" has no scripted turns, so it cannot be replayed.')
    source = case.source or Source()
    return replay.Case(
        expectation=source.expectation,
        task_input=case.turns[0],
        later_turns=case.turns[1:],
        context=case.earlier_turns,
        system_prompt=case.system_prompt,
        tools=case.tools,
        tool_results=[result.recorded() for result in case.tool_results],
        memory_reads=[replay.MemoryRead(**dict(entry)) for entry in case.memory],
        model=source.model,
        agent_version=source.agent_version,
        attributes=case.attributes,
        source_run_id=source.run_id,
        judge=judge,
    )
