"""Diagnosing runs in a test."""

import pytest

from misstep.judging.diagnostics.diagnosing import SessionTurn, diagnose
from misstep.judging.evidence.reading import Reading
from misstep.judging.judges.checks import run_check
from misstep.judging.judges.starters import STARTER_JUDGES
from misstep.runs.model import Run, Tool
from tests.support.runs import agent, run_of, user


def graded(run, run_id="r1", judges=STARTER_JUDGES):
    reading = Reading(run)
    return SessionTurn(run_id=run_id, reading=reading, verdicts=[run_check(judge, reading) for judge in judges])


def session(*runs):
    return [graded(run, f"r{number}") for number, run in enumerate(runs, 1)]


def kinds_found(run):
    """By the detectors alone, with no judge."""
    return [finding.kind for finding in diagnose([graded(run, judges=())]).findings]


def talk(*steps, told="You help the customers of a shop.", **fields):
    """Texts alternate between the person and the agent; any other step is kept as it is."""
    speakers = iter([user, agent] * len(steps))
    steps = [next(speakers)(step) if isinstance(step, str) else step for step in steps]
    return run_of(*steps, system_prompt=told, **fields)


def tool(name, /, *required, **types):
    properties = {key: kind if isinstance(kind, dict) else {"type": kind} for key, kind in types.items()}
    return Tool(name=name, parameters={"type": "object", "properties": properties, "required": list(required)})


def outcomes(table: dict[str, tuple[str | None, Run]]):
    """Parametrise `kinds` and `run` over a table of (the one kind found or None, run)."""
    rows = [([kind] if kind else [], run) for kind, run in table.values()]
    return pytest.mark.parametrize(("kinds", "run"), rows, ids=list(table))
