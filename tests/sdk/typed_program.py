"""A user's program, which `mypy` checks strictly. Each ignore marks a mistake that the SDK's types must catch."""

from datetime import UTC, datetime
from pathlib import Path
from typing import assert_type

import misstep
from misstep import Briefing, Case, Entry, GradedRun, Grades, Memory, Misstep, ReplayApp, Run, Step
from misstep.errors import Conflict, NotReplayable

client = Misstep(agent="prod/support", clock=lambda: datetime.now(UTC))


@client.tool
def get_order(id: int) -> dict[str, str]:
    return {"id": str(id)}


@client.tool(name="stock", safe_to_call=True)
async def get_stock(item: str) -> int:
    return len(item)


async def answer(task_input: str, case: Case | None = None) -> str:
    async with client.run(task_input, tools=[get_order, "search"], attributes={"plan": "pro"}) as run:
        assert_type(run, Run)
        assert_type(await run.arecall(task_input), list[Entry])
        assert_type(run.briefing(), Briefing)
        assert_type(await get_stock("lamp"), int)
        try:
            assert_type(run.bind(get_order)(17), dict[str, str])
        except NotReplayable:
            return "Sorry."
        with run.llm(prompt=case and case.earlier_turns) as call:
            assert_type(call, Step).output = "Yes."
        run.commit_outcome("success", response_text="Yes.")
        return "Yes."


def ship(memory: Memory) -> ReplayApp:
    try:
        memory.import_file(Path("faq.md"), branch="faq")
        memory.merge("faq")
    except Conflict:
        assert_type(memory.search(tier=[1, 2], at=datetime.now(UTC)), list[Entry])
    assert_type(assert_type(misstep.grade("runs.jsonl"), Grades)[0], GradedRun)
    return client.replay_app(answer, secret="whsec_c2VjcmV0")


async def mistakes() -> None:
    get_order("17")  # type: ignore[arg-type]
    misstep.Mistep()  # type: ignore[attr-defined]
    client.memory.search(autor="me")  # type: ignore[call-arg]
    await client.awrite("policy", "returns", "30 days", confidence="high")  # type: ignore[arg-type]
