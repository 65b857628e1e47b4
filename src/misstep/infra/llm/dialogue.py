"""A conversation in which a model may call tools, in terms that need no provider's library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from misstep.infra.llm.usage import Usage


@dataclass(frozen=True, kw_only=True)
class ToolOffer:
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # as the model wrote them, which need not be JSON


@dataclass(frozen=True)
class Asked:
    text: str


@dataclass(frozen=True)
class Said:
    text: str
    native: str | None = None  # the provider's own record of it. Some refuse a call that comes back without its seal


@dataclass(frozen=True, kw_only=True)
class Returned:
    call_id: str
    name: str
    text: str


Message = Asked | Said | Returned


@dataclass(frozen=True, kw_only=True)
class Dialogue:
    instructions: str
    messages: Sequence[Message]
    tools: Sequence[ToolOffer]
    most_calls: int  # in this move. With 0 the tools are still listed, as providers demand once one was called
    max_tokens: int = 4_000


@dataclass(frozen=True, kw_only=True)
class Move:
    """What the model did next."""

    text: str
    calls: list[ToolCall]
    native: str
    cut_off: bool
    usage: Usage
