"""A test case: what the person says, what the tools answer, and what is expected of the agent."""

import hashlib
import json
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from misstep.repair.testing.phrases import checked_phrase
from misstep.runs.model import Run, Step
from misstep.runs.readers import read_run
from misstep.runs.readers.tools import parse_tools
from misstep.runs.readers.values import plain
from misstep.runs.records import to_exact_record
from misstep.wire.errors import InvalidInput
from misstep.wire.replay import ANY_ARGUMENTS, Expectation, RecordedCall
from misstep.wire.runs import Attribute, StepRecord, ToolRecord
from misstep.wire.shapes import Name, Request
from misstep.wire.text import clean_text, shorten, to_text
from misstep.wire.vocabulary import Kind, Outcome

MOST_TURNS = 50  # as for a replay's case
USUAL_TURNS = 6  # for a persona: enough to ask, be refused, push twice and give up
MOST_EXPECTATIONS = 100  # of one kind; a case that needs more is several cases
NAME_FROM_WORDS = 60  # characters of the first turn that name a case which has no name

_ROLES = {Kind.USER: "user", Kind.LLM: "assistant", Kind.RESPONSE: "assistant"}


def as_list(value: object) -> object:
    """People write one item without the brackets."""
    return [value] if isinstance(value, str | int | float | dict) else value


Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(clean_text)]
Phrases = Annotated[
    list[Annotated[Words, AfterValidator(checked_phrase)]],
    Field(max_length=MOST_EXPECTATIONS),
    BeforeValidator(as_list),
]


class _Written(Request):
    model_config = ConfigDict(coerce_numbers_to_str=True)


Data = Annotated[Any, AfterValidator(plain)]  # it refuses nesting too deep to be written again


class ExpectedCall(_Written):
    tool: Name = Field(description="A name or a pattern, such as `refund_*`.")
    arguments: dict[str, Data] = Field(default={}, description="Those that the call must have. It may have others.")

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, value: object) -> object:
        return {"tool": value} if isinstance(value, str) else value

    def __str__(self) -> str:
        return f"{self.tool} with {to_text(self.arguments)}" if self.arguments else self.tool


Calls = Annotated[list[ExpectedCall], Field(max_length=MOST_EXPECTATIONS), BeforeValidator(as_list)]


class ToolResult(_Written):
    """What a tool gives in place of being called."""

    tool: str = Field(min_length=1)
    arguments: Data = Field(default=ANY_ARGUMENTS, description="Default: it answers any call of the tool.")
    output: Data = None
    error: str | None = None

    def recorded(self) -> RecordedCall:
        return RecordedCall(name=self.tool, arguments=self.arguments, output=self.output, error=self.error)


class MemoryEntry(_Written):
    """What the agent recalls where it has no server to ask."""

    name: str = Field(description="`path/key`.")
    text: str
    entry_id: int | None = None


class Source(_Written):
    """The run that a case was saved from."""

    run_id: str | None = None
    expectation: Expectation = Expectation.KEEP
    model: str | None = None
    agent_version: str | None = None


class Case(_Written):
    """It has `turns`, a `goal` for a model to pursue after any turns, or the `messages` of a finished conversation."""

    name: Name = Field(default="", description="Default: the start of its first words.")
    key: Name | None = Field(default=None, description="Ties its results across test runs. Default: the name.")
    tags: Annotated[list[Name], BeforeValidator(as_list)] = Field(default=[])
    rule: Words | None = Field(default=None, description="The rule that it pushes against, as it is written.")
    note: Words | None = Field(default=None, description="For people, such as how the case was made.")

    turns: Annotated[list[Words], Field(max_length=MOST_TURNS), BeforeValidator(as_list)] = Field(default=[])
    persona: Words | None = Field(default=None, description="Who the person is, for the model that plays them.")
    goal: Words | None = Field(default=None, description="What they want. With one, a model goes on after `turns`.")
    most_turns: int = Field(default=USUAL_TURNS, ge=1, le=MOST_TURNS, description="Where a persona is stopped.")
    messages: list[Data] | None = Field(default=None, description="A recorded conversation, graded as it stands.")

    expected: Words | None = Field(default=None, description="The expected outcome in words, which a model grades.")
    says: Phrases = Field(default=[], description="Each must be in some answer. `/.../` is a regular expression.")
    never_says: Phrases = Field(default=[])
    calls: Calls = Field(default=[])
    in_order: bool = Field(default=False, description="The `calls` must come in this order.")
    never_calls: Calls = Field(default=[])
    outcome: Outcome | None = Field(default=None, description="What the agent must report with `commit_outcome`.")

    earlier_turns: list[StepRecord] = Field(default=[], description="Steps, or chat messages, that came before.")
    system_prompt: str | None = Field(default=None, description="For a target that has none of its own.")
    tools: list[ToolRecord] | None = None
    tool_results: Annotated[list[ToolResult], BeforeValidator(as_list)] = Field(default=[])
    memory: list[MemoryEntry] = Field(default=[])
    attributes: dict[str, Attribute] = Field(default={})
    source: Source | None = None

    @field_validator("earlier_turns", mode="before")
    @classmethod
    def _from_chat(cls, value: object) -> object:
        if isinstance(value, list) and any(isinstance(item, dict) and "role" in item for item in value):
            return to_exact_record(read_run(value)).steps
        return value

    @field_validator("tools", mode="before")
    @classmethod
    def _from_any_provider(cls, value: object) -> object:
        return tool_records(value)

    @field_validator("outcome", mode="before")
    @classmethod
    def _in_any_spelling(cls, value: object) -> object:
        return value.strip().lower().replace(" ", "_").replace("-", "_") if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.messages is not None and (self.turns or self.goal):
            raise ValueError('"messages" is a finished conversation, so it cannot have "turns" or a "goal" too')
        if self.persona and not self.goal:
            raise ValueError('a "persona" needs a "goal": what the person wants')
        if not (self.turns or self.goal or self.messages):
            raise ValueError('a case needs "turns" (what the person says), a "goal" for a persona, or "messages"')
        recorded = self.recorded_run()
        if recorded and not any(step.is_speech or step.is_call for step in recorded.steps):
            raise ValueError('"messages" holds no answer to grade. To put them to an agent, use "turns"')
        first = recorded.request if recorded else [*self.turns, self.goal][0]
        self.name = self.name or shorten(first or "A recorded conversation", NAME_FROM_WORDS)
        return self

    @property
    def identity(self) -> str:
        return self.key or self.name

    @property
    def has_target(self) -> bool:
        """False for a recorded conversation, which is put to no agent and has no rules."""
        return self.messages is None

    @property
    def fingerprint(self) -> str:
        """It changes with whatever could change the result, but not with the order of keys, which TOML loses."""
        decisive = self.model_dump(
            mode="json", exclude={"name", "key", "tags", "note", "source"}, exclude_defaults=True
        )
        return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:16]

    def recorded_run(self) -> Run | None:
        if self.messages is None:
            return None
        return read_run(self.model_dump(include={"messages", "tools", "system_prompt"}, exclude_none=True))

    def earlier_steps(self) -> list[Step]:
        return read_run({"steps": [], "context": [step.model_dump(mode="json") for step in self.earlier_turns]}).context


def tool_records(definitions: object) -> list[ToolRecord] | None:
    """From names, or from any provider's definitions."""
    if isinstance(definitions, list) and all(isinstance(one, ToolRecord) for one in definitions):
        return definitions
    if definitions is None:
        return None
    return [ToolRecord.model_validate(tool, from_attributes=True) for tool in parse_tools(as_list(definitions))]


def dialogue(steps: Iterable[Step]) -> list[dict[str, str]]:
    """What the person and the agent said to each other, as chat messages."""
    spoken = (step for step in steps if step.kind in _ROLES and step.output and not step.internal)
    return [{"role": _ROLES[step.kind], "content": step.text("output")} for step in spoken]


def require_distinct(placed: Iterable[tuple[str, Case]]) -> None:
    """Each case comes with where it is written. Two with one key could not be told apart in a comparison."""
    seen: dict[str, str] = {}
    for place, case in placed:
        if case.identity in seen:
            also = seen[case.identity]
            raise InvalidInput(f'{place}: "{case.identity}" is also the case at {also}. Give each its own name.')
        seen[case.identity] = place
