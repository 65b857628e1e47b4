"""A turn as a delivery of the replay webhook that asks for its runs, and the runs in the reply."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from misstep.infra.clock import system_clock
from misstep.repair.testing.cases import Case, Source, dialogue
from misstep.repair.testing.targets.target import TEXT_ONLY, AgentFailure, Turn, UnansweredCall
from misstep.runs.model import Run, Step
from misstep.runs.readers import read_run
from misstep.runs.readers.values import mismatch
from misstep.runs.records import to_exact_record
from misstep.wire.errors import InvalidInput
from misstep.wire.memory import MAIN
from misstep.wire.replay import Arm, Ending, RecordedCall
from misstep.wire.text import shorten, to_text
from misstep.wire.vocabulary import Kind

Json = dict[str, Any]

LARGEST_REPLY = 32_000_000  # bytes, as for a delivery
DETAIL_CHARACTERS = 500

_SILENT = "The agent said and did nothing. Return text or chat messages, or record the answer with client.run()."


def new_case_id() -> str:
    return f"test-{secrets.token_hex(12)}"


def delivery_of(case: Case, turn: Turn, *, case_id: str, results: Sequence[RecordedCall]) -> Json:
    source = case.source or Source()
    return {
        "type": "test.turn",
        "reply_with_runs": True,
        "delivery_id": f"delivery-{secrets.token_hex(12)}",
        "case_id": case_id,
        "arm": Arm.BASELINE,
        "branch": MAIN,
        "system_prompt": None,  # the agent is tested with its own
        "task_input": turn.said,
        "later_turns": [],
        "earlier_turns": dialogue(turn.earlier),
        "context": to_exact_record(Run(context=list(turn.earlier))).model_dump(mode="json")["context"],
        "tool_results": [asdict(result) for result in results],
        **case.model_dump(mode="json", include={"tools", "attributes", "memory"}),
        "expectation": source.expectation,
        "source_run_id": source.run_id,
        "deadline": (system_clock() + timedelta(seconds=turn.seconds)).isoformat(),
        "timeout_seconds": turn.seconds,
    }


def runs_in(reply: object, turn: Turn) -> list[Run]:
    """`reply` is the SDK's, or else what a function might return. Raises `AgentFailure`."""
    fields: Json = reply if isinstance(reply, dict) and "runs" in reply else {"returned": reply}
    try:
        runs = _answered([read_run(run) for run in _listed(fields.get("runs"))], fields.get("returned"), turn)
    except InvalidInput as error:
        raise AgentFailure(f"The agent's answer could not be read: {error}. Return text or chat messages.") from None
    ending = fields.get("ending") or Ending.FINISHED
    detail = shorten(to_text(fields.get("detail") or f"The agent's turn ended as {ending}."), DETAIL_CHARACTERS)
    if ending == Ending.UNRECORDED_CALL:
        raise UnansweredCall(detail, runs)
    if ending != Ending.FINISHED:
        raise AgentFailure(detail, runs)
    if not any(step.is_call or (step.is_speech and step.text("output").strip()) for run in runs for step in run.steps):
        raise AgentFailure(_SILENT, runs)  # or saying nothing would meet every expectation of what it never does
    return runs


def _listed(runs: object) -> list[object]:
    if runs and not isinstance(runs, list):
        raise mismatch("runs", runs, "a list")
    return runs if isinstance(runs, list) else []


def _answered(recorded: list[Run], returned: object, turn: Turn) -> list[Run]:
    """A recorded run that holds an answer is the whole story. What the function returned fills in for one."""
    if returned is None or any(run.response for run in recorded):
        return recorded
    try:
        run = _latest_turn(returned, turn)
    except InvalidInput:
        if recorded:  # the function's value is then its own business
            return recorded
        raise
    if any(step.is_call for step in run.steps):  # its messages hold the calls that were noted without a run
        recorded = [one for one in recorded if one.id]
    if not recorded and all(step.kind in (Kind.USER, Kind.RESPONSE) for step in run.steps):
        run.attributes[TEXT_ONLY] = True
    return [*recorded, run]


def _latest_turn(returned: object, turn: Turn) -> Run:
    """Many agents return the whole conversation."""
    if isinstance(returned, str):
        return Run(steps=[Step(id="1", kind=Kind.RESPONSE, output=returned)])
    run = read_run([returned] if isinstance(returned, dict) and "role" in returned else returned)
    asked = [place for place, step in enumerate(run.steps) if step.kind is Kind.USER and not step.internal]
    same = [place for place in asked if run.steps[place].text("output").strip() == turn.said]
    run.steps = run.steps[(same or asked or [0])[-1] :]
    return run
