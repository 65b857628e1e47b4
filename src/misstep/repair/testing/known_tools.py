"""The tools of an agent that lists none, as far as a suite shows them. Rules need them to be bound."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from misstep.judging.rules.compiler.toolbox import tools_of
from misstep.repair.testing.cases import Case, ExpectedCall, ToolResult
from misstep.runs.model import Run, Step, Tool
from misstep.wire.text import to_text
from misstep.wire.vocabulary import Kind


def known_tools(cases: Sequence[Case], runs: Iterable[Run]) -> list[Tool]:
    """Those that any run called, and those that a case names. A real call has the last word on the arguments."""
    named = Run(steps=[step for case in cases for step in _named_calls(case)])
    tools = {tool.name: tool for run in chain([named], runs) for tool in tools_of(run)}
    return list(tools.values())


def _named_calls(case: Case) -> Iterator[Step]:
    calls: list[ExpectedCall | ToolResult] = [*case.calls, *case.never_calls, *case.tool_results]
    for call in calls:
        if not any(mark in call.tool for mark in "*?["):
            yield Step(id="", kind=Kind.TOOL, name=call.tool, input=to_text(call.arguments))
