"""Running many cases: each several times, a few at once, and none held up by another's trouble."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from misstep.infra.llm.client import Llm
from misstep.repair.testing.assessing import Standards, assess
from misstep.repair.testing.cases import Case
from misstep.repair.testing.playing import TURN_SECONDS, play_case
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


async def attempt_case(case: Case, bench: Bench) -> AttemptResult:
    play = await play_case(case, bench.target, bench.llm, turn_seconds=bench.turn_seconds)
    return await assess(case, play, bench.standards, bench.llm)


async def run_cases(
    cases: Sequence[Case],
    bench: Bench,
    *,
    repeats: int = 1,
    at_once: int = AT_ONCE,
    on_result: Callable[[CaseResult], None] = lambda _result: None,
) -> list[CaseResult]:
    """In the order of `cases`; `on_result` hears of each as it ends. Cancelling ends every agent that is at work."""
    places = asyncio.Semaphore(at_once)

    async def attempt(case: Case) -> AttemptResult:
        async with places:
            return await attempt_case(case, bench)

    async def repeat(case: Case) -> CaseResult:
        async with asyncio.TaskGroup() as group:
            attempts = [group.create_task(attempt(case)) for _ in range(repeats if case.has_target else 1)]
        result = CaseResult.of(case, (task.result() for task in attempts))
        on_result(result)
        return result

    async with asyncio.TaskGroup() as group:
        results = [group.create_task(repeat(case)) for case in cases]
    return [task.result() for task in results]
