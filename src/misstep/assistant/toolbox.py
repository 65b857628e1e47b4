"""Using a tool as the asker: its arguments are checked, and its output becomes a result with sources."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from misstep.assistant import own_tools
from misstep.assistant.code_mode.scripts import ScriptLimits, run_script
from misstep.assistant.code_mode.shelves import Shelf
from misstep.assistant.limits import DRY_RUN_RUNS
from misstep.assistant.shapes import Topic
from misstep.assistant.sources import own_page, sources_in
from misstep.assistant.tools import TOOLS, Tool
from misstep.infra.llm.usage import Usage
from misstep.judging.grading.trials import DryRun
from misstep.operations import entries, judges, runs
from misstep.operations.for_models.cutting import as_json, fit, mark_in, read_on
from misstep.operations.for_models.views import view
from misstep.operations.operation import AnyOperation, Call
from misstep.wire import links
from misstep.wire.errors import Forbidden, InvalidInput, NotFound
from misstep.wire.text import parse_json, shorten

PAGE = 10  # items, unless more are asked for: every one of them fills the model's context
LARGEST_PAGE = 50
LARGEST_SCRIPT_PAGE = 200

# A thing that is named has an agent of its own, which need not be the page's.
_NAMING_FIELDS = ("id", "run_id", "behavior")
_SLICES = (runs.list_runs, runs.count_matching_runs)
_NOT_IN_SCRIPTS = (
    own_tools.plan,
    own_tools.open_tools,
    own_tools.run_code,
    own_tools.draft_judge,
    judges.dry_run_judge,
)
# Why a test or a replay failed may name the agent's own server, which is nothing to send to a model's provider.
_REACHING_OUT = (Topic.TESTS, Topic.FIXES)
_CAUSES = ("reason", "note")
_ADDRESS = re.compile(r"https?://\S+")
_RUN_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])")


@dataclass(frozen=True, kw_only=True)
class Result:
    text: str  # as the model is given it
    failed: bool = False
    url: str | None = None
    sources: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)  # of a model that the tool itself called

    @classmethod
    def of_problem(cls, problem: object) -> "Result":
        return cls(text=str(problem), failed=True)

    @property
    def run_ids(self) -> set[str]:
        """Of every run that it may quote."""
        return run_ids_in(self.text, *self.sources)


def run_ids_in(*texts: str) -> set[str]:
    return {found for text in texts for found in _RUN_ID.findall(text)}


def describe(operation: AnyOperation, fields: Mapping[str, Any], output: Any) -> tuple[dict[str, Any], list[str]]:
    """An output as a model reads it, and its sources. A list of runs is itself a page."""
    shown, sources = view(output, ""), sources_in(output)
    if operation in _SLICES:
        filters = operation.parse(fields).model_dump(mode="json", exclude_defaults=True, exclude={"limit", "cursor"})
        agents = {run.agent for run in getattr(output, "items", [])}
        if agent := filters.pop("agent", None) or (agents.pop() if len(agents) == 1 else None):
            shown["url"] = links.runs(agent, **filters)
    elif page := own_page(output):
        shown["url"] = page
    if operation.name in TOOLS and TOOLS[operation.name].topic in _REACHING_OUT:
        _hide_addresses(shown)
    return shown, [shown["url"], *sources] if "url" in shown else sources


def _spent_on(output: object) -> Usage:
    """A dry run by a check alone costs 0, which added to an unknown price would make it seem known."""
    if isinstance(output, DryRun) and (output.input_tokens or output.output_tokens):
        return Usage(input_tokens=output.input_tokens, output_tokens=output.output_tokens, cost=output.cost)
    return Usage()


def _hide_addresses(shown: Any) -> None:
    parts = shown.items() if isinstance(shown, dict) else enumerate(shown) if isinstance(shown, list) else ()
    for name, part in parts:
        if name in _CAUSES and isinstance(part, str):
            shown[name] = _ADDRESS.sub("[an address]", part)
        else:
            _hide_addresses(part)


@dataclass(frozen=True, kw_only=True)
class Toolbox:
    call: Call
    agent: str | None  # for a tool that is given none
    may_write: bool
    shelf: Shelf
    limits: ScriptLimits = field(default_factory=ScriptLimits)

    def permits(self, tool: Tool) -> bool:
        return tool.operation.permits(self.call.caller) and (self.may_write or not tool.writes)

    def tool(self, name: str) -> Tool:
        if name not in TOOLS:
            raise NotFound(f'There is no tool "{shorten(name, 60)}". Use one that you were offered, or open_tools.')
        TOOLS[name].operation.admit(self.call.caller)
        if not self.permits(TOOLS[name]):
            raise Forbidden("An investigation only reads. Tell the person what to change.")
        return TOOLS[name]

    def checked(self, tool: Tool, arguments: str) -> dict[str, Any]:
        """The arguments as they will run."""
        try:
            return self._completed(tool, parse_json(arguments.strip() or "{}"), LARGEST_PAGE)
        except InvalidInput:
            raise
        except (ValueError, RecursionError):
            raise InvalidInput("The arguments are not JSON. Write one object.") from None

    def use(self, tool: Tool, given: Mapping[str, Any]) -> Result:
        """`given` comes from `checked`."""
        fields = {name: value for name, value in given.items() if name != "more"}
        output = self.call(tool.operation, **fields)
        if isinstance(output, own_tools.Code):
            return self._run_script(output.code)
        shown, sources = describe(tool.operation, fields, output)
        url = output.link if isinstance(output, own_tools.JudgeDraft) else shown.get("url")
        mark = mark_in(given.get("more"))
        part = read_on(shown, mark) if mark else fit(shown, repeatable=not tool.writes)
        return Result(text=as_json(part), url=url, sources=sources, usage=_spent_on(output))

    def _completed(self, tool: Tool, given: Any, largest_page: int) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise InvalidInput(f"The arguments of {tool.name} must be one object.")
        # Some models fill every argument that they do not mean with null.
        fields = {name: value for name, value in given.items() if value is not None}
        more = {"more": fields.pop("more")} if "more" in fields and not tool.writes else {}
        if stray := [name for name in fields if name not in tool.fields and name != "agent"]:
            takes = ", ".join(tool.fields) or "none"
            raise InvalidInput(f'{tool.name} has no argument "{shorten(stray[0], 40)}". It takes: {takes}.')
        agent = tool.operation.input.model_fields.get("agent")
        if agent and self.agent and (agent.is_required() or fields.keys().isdisjoint(_NAMING_FIELDS)):
            fields.setdefault("agent", self.agent)
        if tool.operation is entries.write_entry:  # unsigned, it would count as the monitored agent's own
            fields["author"] = self.call.caller.name
        request = tool.operation.parse(fields)
        valid: dict[str, Any] = request.model_dump(mode="json", exclude_unset=True)
        if "limit" in tool.fields:
            valid["limit"] = min(request.limit, largest_page if "limit" in valid else PAGE)
        if tool.operation is judges.dry_run_judge:
            valid["runs"] = min(request.runs, DRY_RUN_RUNS)
        return valid | more

    def _run_script(self, code: str) -> Result:
        sources: dict[str, None] = {}

        def read(name: str, given: Any) -> Any:
            tool = self.tool(name)
            if tool.writes or tool.operation in _NOT_IN_SCRIPTS:
                raise Forbidden(f"A script can only read. Call {name} directly.")
            fields = self._completed(tool, given, LARGEST_SCRIPT_PAGE)
            fields.pop("more", None)
            shown, found = describe(tool.operation, fields, self.call(tool.operation, **fields))
            sources.update(dict.fromkeys(found))
            return shown

        ran = run_script(code, read, self.shelf, self.limits)
        lines = [*ran.output, *([ran.error] if ran.error else [])]
        text = "\n".join(lines) or "The script gave no output. Only text(value) gives any."
        return Result(text=text, failed=bool(ran.error), sources=list(sources))
