"""Taking one step. A write runs only from its stored arguments, after an approval, and never twice."""

from dataclasses import dataclass
from typing import Any

from misstep.assistant import own_tools
from misstep.assistant.conversations import note_runs
from misstep.assistant.exchanges import add_usage, lock_exchange, update_exchange, update_step
from misstep.assistant.limits import DRY_RUNS
from misstep.assistant.proposals import propose
from misstep.assistant.shapes import ExchangeStatus, StepStatus
from misstep.assistant.standing import Standing
from misstep.assistant.toolbox import Result, Toolbox, run_ids_in
from misstep.assistant.tools import TOOLS, Tool
from misstep.infra.store.transaction import Row
from misstep.operations.for_models.cutting import as_json
from misstep.operations.judges import dry_run_judge
from misstep.wire.errors import Conflict, MisstepError, Unavailable
from misstep.wire.text import parse_json

AUTOMATICALLY = "auto approve"
INTERRUPTED = "Misstep stopped while this ran, so it was not run again. Look whether the change was made."


@dataclass(frozen=True, kw_only=True)
class Stepper:
    standing: Standing
    toolbox: Toolbox

    def take(self, step: Row) -> None:
        try:
            if step.status is StepStatus.RUNNING:
                raise Conflict(INTERRUPTED)
            tool = self.toolbox.tool(step.tool)
            if step.status is StepStatus.APPROVED:
                self._write(step, tool)
            else:
                self._begin(step, tool, self.toolbox.checked(tool, step.arguments))
        except Unavailable:
            raise
        except MisstepError as problem:
            self._record(step, Result.of_problem(problem))

    def _begin(self, step: Row, tool: Tool, fields: dict[str, Any]) -> None:
        arguments = as_json(fields)
        self._require_room(step, tool, arguments)
        if not tool.writes:
            self._record(step, self.toolbox.use(tool, fields), arguments=arguments)
            return
        proposal = propose(self.toolbox.call, tool, fields)
        # A run's text can steer the model, so what cannot be undone always waits for a person.
        automatic = self.standing.conversation.auto_approve and not proposal.irreversible
        status, by = (StepStatus.APPROVED, AUTOMATICALLY) if automatic else (StepStatus.WAITING, None)
        self._move(step, arguments=arguments, proposal=proposal, status=status, approved_by=by)

    def _write(self, step: Row, tool: Tool) -> None:
        if self._move(step, status=StepStatus.RUNNING):
            self._record(step, self.toolbox.use(tool, parse_json(step.arguments)))

    def _require_room(self, step: Row, tool: Tool, arguments: str) -> None:
        before = [one for one in self.standing.calls if one.id < step.id]
        if step.move and len(before) >= self.standing.limits.calls:
            raise Conflict(f"An answer may make {self.standing.limits.calls} tool calls.")
        if tool.operation is dry_run_judge and sum(_did(one, tool) for one in before) >= DRY_RUNS:
            raise Conflict(f"An answer may make {DRY_RUNS} dry runs.")
        if tool.operation is dry_run_judge and self.standing.is_spent:
            raise Conflict(f"This answer has spent its ${self.standing.limits.dollars:g}, so it makes no dry run.")
        for one in reversed(before):
            if (one.tool, one.arguments) == (tool.name, arguments) and one.status is not StepStatus.FAILED:
                raise Conflict(f"This very call was made already, and was {one.status}. A repeat is not run.")
            if one.status is StepStatus.DONE and TOOLS[one.tool].writes:
                return  # what was read before a write may have changed

    def _move(self, step: Row, **values: Any) -> bool:
        """False if the person has stopped the answer meanwhile."""
        with self.toolbox.call.write() as tx:
            going = lock_exchange(tx, step.exchange_id).status is ExchangeStatus.ANSWERING
            if going:
                update_step(tx, step, **values)
                note_runs(tx, self.standing.conversation.id, run_ids_in(str(values)))
            return going

    def _record(self, step: Row, result: Result, **values: Any) -> None:
        status = StepStatus.FAILED if result.failed else StepStatus.DONE
        with self.toolbox.call.write() as tx:
            add_usage(tx, step.exchange_id, result.usage)
            update_step(tx, step, status=status, result=result.text, url=result.url, sources=result.sources, **values)
            note_runs(tx, self.standing.conversation.id, result.run_ids)
            if step.tool == own_tools.draft_judge.name and result.url:
                update_exchange(tx, step.exchange_id, opens=result.url)


def _did(step: Row, tool: Tool) -> bool:
    return bool(step.tool == tool.name and step.status is StepStatus.DONE)
