"""The one shape of a run, whatever its source. Unknown is `None`, never 0 or an empty string.

A run is a single timeline. The person's messages, the model's calls and the tools' results are all steps, so any
text that a judge may quote has one address: a step and a field.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from misstep.infra.lazy import lazy
from misstep.runs.embedded import data_in
from misstep.wire.vocabulary import Ending, Kind, Outcome, Traffic

Attributes = dict[str, str | bool | int | float]
Field = Literal["name", "input", "output", "error"]

CALL_KINDS = frozenset({Kind.TOOL, Kind.RETRIEVAL, Kind.HANDOFF, Kind.MEMORY_WRITE})
_SPEECH_KINDS = frozenset({Kind.LLM, Kind.RESPONSE})


@dataclass(kw_only=True)
class Tool:
    """A tool that the agent was offered."""

    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None  # JSON Schema


@dataclass(kw_only=True)
class Step:
    """One thing that happened. Text is kept as the source wrote it, because quotes point into it.

    Readers fill a step in; after that it does not change, so what is derived from it may be cached.
    """

    id: str  # unique among the run's own steps
    kind: Kind
    name: str = ""  # a tool's name; "path/key" for a memory entry
    parent_id: str | None = None
    input: str | None = None  # a call's arguments; for a model call, only what was new in its prompt
    output: str | None = None  # what was said or returned; None for a call with no recorded result
    output_is_json: bool = False  # the source held data, and `output` is its JSON
    error: str | None = None  # only what the source marks as an error; `failures.py` also reads results
    called_by: str | None = None  # the model call that asked for this one; parallel calls share it
    reasoning: str | None = None  # the model's thinking, which makes no claims
    internal: bool = False  # the person never saw this text, as with a sub-agent's
    started_at: datetime | None = None
    ended_at: datetime | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None  # the part of `input_tokens` that was read from a cache
    attributes: Attributes = field(default_factory=dict)
    message_index: int | None = None  # where a transcript holds the message or the call
    result_index: int | None = None  # where it holds a call's result
    ending: Ending | None = None  # None: the source does not say, and `failures.py` reads the result
    exit_code: int | None = None
    file: str | None = None  # the log that holds the step; a sub-agent has its own
    line: int | None = None  # of the message or the call in that log
    result_line: int | None = None

    @property
    def is_call(self) -> bool:
        """The agent acted on the world or asked it something."""
        return self.kind in CALL_KINDS

    @property
    def is_speech(self) -> bool:
        """The agent said `output` to the person."""
        return self.kind in _SPEECH_KINDS and not self.internal and bool(self.output)

    @lazy
    def arguments(self) -> Any:
        """`input` decoded, or the text itself where it is not JSON."""
        return _decoded(self.input)

    @lazy
    def result(self) -> Any:
        """`output` decoded, or the text itself where it is not JSON."""
        return _decoded(self.output)

    def text(self, part: Field) -> str:
        value: str | None = getattr(self, part)
        return value or ""


@dataclass(kw_only=True)
class Origin:
    """Where a run was read from."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file} line {self.line}"


@dataclass(kw_only=True)
class Run:
    """What an agent was asked, what it read and did, and what it answered."""

    id: str | None = None  # as the source gave it
    global_id: str | None = None  # 32 hex digits that are unique everywhere, as a trace id is
    agent: str | None = None
    session_id: str | None = None
    system_prompt: str | None = None
    tools: list[Tool] | None = None  # None: the source does not say. Empty: none were offered
    steps: list[Step] = field(default_factory=list)  # in the order in which they began; parents first
    context: list[Step] = field(default_factory=list)  # earlier turns: judges ground on them, but never fail them
    outcome: Outcome | None = None  # the agent's own report
    model: str | None = None
    agent_version: str | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    attributes: Attributes = field(default_factory=dict)
    traffic: Traffic = Traffic.LIVE
    branch: str | None = None  # the memory branch that it read
    gaps: list[str] = field(default_factory=list)  # what is known to be missing from the record, as sentences
    origin: Origin | None = None

    @property
    def request(self) -> str | None:
        """The first thing that the person said in this run."""
        return next((step.output for step in self.steps if step.kind is Kind.USER and step.output), None)

    @property
    def is_from_log(self) -> bool:
        """It was read from a coding agent's log."""
        return bool(self.steps) and self.steps[0].file is not None

    @property
    def response_step(self) -> Step | None:
        """The agent's last answer. Text that only accompanies a call is no answer."""
        callers = {step.called_by for step in self.steps}
        return next((step for step in reversed(self.steps) if step.is_speech and step.id not in callers), None)

    @property
    def response(self) -> str | None:
        step = self.response_step
        return step.output if step else None

    @property
    def duration_ms(self) -> int | None:
        if self.started_at is None or self.ended_at is None:
            return None
        return max(0, round((self.ended_at - self.started_at).total_seconds() * 1000))


def _decoded(text: str | None) -> Any:
    return data_in(text) if text and text.lstrip().startswith(("{", "[")) else text
