"""Matching a sub-agent's work to the calls that asked for it. It may be given several briefs, in several runs."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import accumulate

from misstep.runs.files.logs.recorder import nest
from misstep.runs.gaps import SUBAGENT_LOG
from misstep.runs.model import Run, Step


class Subagents:
    def __init__(self, read: Callable[[str], list[Run] | None]) -> None:
        self._read = read
        self._unplaced: dict[str, deque[Run] | None] = {}
        self._briefed: set[str] = set()
        self._calls: dict[int, tuple[Step, str]] = {}

    def __contains__(self, agent_id: str) -> bool:
        return agent_id in self._briefed

    def brief(self, call: Step, agent_id: str) -> None:
        self._calls[id(call)] = call, agent_id
        self._briefed.add(agent_id)

    def place(self, run: Run, until: datetime | None) -> None:
        """Nest in a closed run the work that began before `until`."""
        calls: dict[str, list[Step]] = defaultdict(list)
        for step in run.steps if self._calls else ():
            if briefed := self._calls.pop(id(step), None):
                calls[briefed[1]].append(step)
        work: dict[str, list[Run]] = defaultdict(list)
        for agent_id, its_calls in calls.items():
            if agent_id not in self._unplaced:
                found = self._read(agent_id)
                self._unplaced[agent_id] = None if found is None else deque(found)
            parts = self._unplaced[agent_id]
            if parts is None:
                run.gaps.append(SUBAGENT_LOG)
            starts = _earliest_starts(its_calls)
            while parts and not (_is_before(until, parts[0].started_at) and its_calls[0].id in work):
                part = parts.popleft()
                begun = bisect_right(starts, part.started_at) if part.started_at else len(starts)
                work[its_calls[max(begun - 1, 0)].id].append(part)
        if work:
            nest(run, work)


def _earliest_starts(calls: list[Step]) -> list[datetime]:
    """Of each call and those after it, so they are in order whatever the clock did. An undated call has begun."""
    starts = (call.started_at or datetime.min.replace(tzinfo=UTC) for call in reversed(calls))
    return list(accumulate(starts, min))[::-1]


def _is_before(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and one < other
