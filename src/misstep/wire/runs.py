"""Misstep's own run format: what the SDK sends, what an export holds, and what `import` reads back."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from misstep.wire.vocabulary import Ending, Kind, Outcome, Traffic

Attribute = str | bool | int | float


class ToolRecord(BaseModel):
    """A tool that the agent was offered."""

    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = Field(None, description="JSON Schema of the arguments.")


class StepRecord(BaseModel):
    id: str
    parent_id: str | None = None
    kind: Kind = Kind.OTHER
    name: str = ""
    input: Any = Field(None, description="For a tool, its arguments object.")
    output: Any = Field(None, description="What was said, or what the step returned.")
    error: str | None = None
    called_by: str | None = Field(None, description="The id of the model call that asked for this step.")
    reasoning: str | None = None
    internal: bool = Field(False, description="The person never saw this text, as with a sub-agent's.")
    started_at: datetime | None = None
    ended_at: datetime | None = None
    model: str | None = None
    input_tokens: int | None = Field(None, ge=0)
    output_tokens: int | None = Field(None, ge=0)
    cached_tokens: int | None = Field(None, ge=0, description="The part of `input_tokens` read from a cache.")
    attributes: dict[str, Attribute] = {}
    message_index: int | None = Field(None, ge=0, description="Where a transcript held the message or the call.")
    result_index: int | None = Field(None, ge=0, description="Where it held the call's result.")
    ending: Ending | None = Field(None, description="How a call ended, where its source says so.")
    exit_code: int | None = None
    file: str | None = Field(None, description="The coding agent's log that holds the step.")
    line: int | None = Field(None, ge=0, description="The line of the message or the call in that log.")
    result_line: int | None = Field(None, ge=0, description="The line of the call's result.")


class RunRecord(BaseModel):
    """One run. `task_input` and `response_text` become steps when no step already says them."""

    id: str | None = None
    global_id: str | None = Field(
        None, pattern="^[0-9a-f]{32}$", description="An id that is unique everywhere. The server keeps it as the run's."
    )
    session_id: str | None = None
    task_input: str | None = None
    response_text: str | None = None
    system_prompt: str | None = None
    tools: list[ToolRecord] | None = None
    steps: list[StepRecord] = []
    context: list[StepRecord] = Field([], description="Earlier turns of the conversation.")
    outcome: Outcome | None = Field(None, description="The agent's own report.")
    model: str | None = None
    agent_version: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    input_tokens: int | None = Field(None, ge=0)
    output_tokens: int | None = Field(None, ge=0)
    attributes: dict[str, Attribute] = {}
    traffic: Traffic = Traffic.LIVE
    branch: str | None = Field(None, description="The memory branch that the run read.")
    gaps: list[str] = Field([], description="What is known to be missing from the record.")
