"""Matching a sub-agent's work to the calls that asked for it. It may be given several briefs, in several runs."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime

from misstep.runs.files.logs.recorder import nest
from misstep.runs.gaps import SUBAGENT_LOG
from misstep.runs.model import Run, Step


class Subagents:
    def __init__(self, read: Callable[[str], list[Run] | None]) -> None:
        self._read = read
        self._unplaced: dict[str, list[Run] | None] = {}
        self._calls: dict[int, tuple[Step, str]] = {}

    def __contains__(self, agent_id: str) -> bool:
        return agent_id in self._unplaced or any(agent_id == known for _, known in self._calls.values())

    def brief(self, call: Step, agent_id: str) -> None:
        self._calls[id(call)] = call, agent_id

    def place(self, run: Run, until: datetime | None) -> None:
        """Nest in a closed run the work that began before `until`."""
        calls: dict[str, list[Step]] = defaultdict(list)
        for step in run.steps if self._calls else ():
            if briefed := self._calls.pop(id(step), None):
                calls[briefed[1]].append(step)
        work: dict[str, list[Run]] = defaultdict(list)
        for agent_id, its_calls in calls.items():
            if agent_id not in self._unplaced:
                self._unplaced[agent_id] = self._read(agent_id)
            parts = self._unplaced[agent_id]
            if parts is None:
                run.gaps.append(SUBAGENT_LOG)
            while parts and not (_is_before(until, parts[0].started_at) and its_calls[0].id in work):
                part = parts.pop(0)
                begun = [call for call in its_calls if not _is_before(part.started_at, call.started_at)]
                work[(begun[-1] if begun else its_calls[0]).id].append(part)
        if work:
            nest(run, work)


def _is_before(one: datetime | None, other: datetime | None) -> bool:
    return one is not None and other is not None and one < other
