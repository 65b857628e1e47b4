"""Running many cases: each several times, a few at once, and none held up by another's trouble."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from misstep.infra.llm.client import Llm
from misstep.repair.testing.assessing import Standards, assess, lacks_tools
from misstep.repair.testing.cases import Case
from misstep.repair.testing.known_tools import known_tools
from misstep.repair.testing.playing import TURN_SECONDS, Play, play_case
from misstep.repair.testing.results import AttemptResult, CaseResult
from misstep.repair.testing.targets.target import Target

MOST_REPEATS = 100
AT_ONCE = 4  # conversations, as in a replay
MOST_AT_ONCE = 32  # what the SDK's receiver takes


@dataclass(frozen=True, kw_only=True)
class Bench:
    """All that stays the same from case to case."""

    target: Target | None
    standards: Standards
    llm: Llm | None = None
    turn_seconds: float = TURN_SECONDS


async def run_cases(
    cases: Sequence[Case],
    bench: Bench,
    *,
    repeats: int = 1,
    at_once: int = AT_ONCE,
    on_result: Callable[[CaseResult], None] = lambda _result: None,
) -> list[CaseResult]:
    """In the order of `cases`; `on_result` hears of each as it ends. Cancelling ends every agent that is at work.

    Where the agent lists no tools, grading waits for every conversation, so that all are held to the same bindings.
    """
    places, graders = asyncio.Semaphore(at_once), asyncio.Semaphore(at_once)

    async def play(case: Case) -> Play:
        async with places:
            return await play_case(case, bench.target, bench.llm, turn_seconds=bench.turn_seconds)

    async def with_all_tools() -> Standards:
        runs = [run for attempts in plays for one in attempts for run in (await one).runs]
        return replace(bench.standards, tools=known_tools(cases, runs))

    async def grade(case: Case, playing: Awaitable[Play]) -> AttemptResult:
        played = await playing
        standards = await informed if lacks_tools(case, played, bench.standards) else bench.standards
        async with graders:
            return await assess(case, played, standards, bench.llm)

    async def repeat(case: Case, playing: Sequence[Awaitable[Play]]) -> CaseResult:
        async with asyncio.TaskGroup() as group:
            attempts = [group.create_task(grade(case, one)) for one in playing]
        result = CaseResult.of(case, (task.result() for task in attempts))
        on_result(result)
        return result

    async with asyncio.TaskGroup() as group:
        plays = [[group.create_task(play(case)) for _ in range(repeats if case.has_target else 1)] for case in cases]
        informed = group.create_task(with_all_tools())
        results = [group.create_task(repeat(case, playing)) for case, playing in zip(cases, plays, strict=True)]
    return [task.result() for task in results]
