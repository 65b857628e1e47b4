"""An operation is one thing that a person or a program can do. Routes, tools and pages all derive from it."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar, get_type_hints

from pydantic import BaseModel, ValidationError

from misstep.accounts.agents import Agent, agent_by_id, all_agents, ensure_agent, find_agent, get_agent
from misstep.accounts.callers import Caller, Role
from misstep.infra.installation import Installation
from misstep.infra.store.transaction import Tx
from misstep.runs.loading import RunRef, get_ref
from misstep.wire.errors import Forbidden, InvalidInput
from misstep.wire.shapes import InvalidFields

Input = TypeVar("Input", bound=BaseModel)
Output = TypeVar("Output")

DEEPEST = 128  # levels: a run's data may have 100, inside a few of its own; Pydantic cannot read 200 back
ANY_DEPTH = object()  # annotates a field whose operation checks it item by item


class Effect(StrEnum):
    READ = "read"
    WRITE = "write"
    DESTRUCTIVE = "destructive"  # it cannot be undone


@dataclass(frozen=True, kw_only=True)
class Download:
    """An operation's output that is a file."""

    filename: str
    media_type: str
    chunks: Iterator[bytes]


@dataclass(frozen=True)
class Call:
    """Who is calling, and where. Agents and runs are looked up through it, which holds a key to its agents."""

    installation: Installation
    caller: Caller

    def __call__(self, operation: "Operation[Any, Output]", /, **fields: Any) -> Output:
        return operation.run(self, fields)

    def read(self) -> AbstractContextManager[Tx]:
        return self.installation.read()

    def write(self) -> AbstractContextManager[Tx]:
        return self.installation.write()

    def reach(self, agent: str) -> None:
        if not self.caller.reaches(agent):
            raise Forbidden(f"This key is limited to other agents: {', '.join(sorted(self.caller.agents or ()))}.")

    def agent(self, tx: Tx, name: str, *, create: bool = False) -> Agent:
        self.reach(name)
        return ensure_agent(tx, name) if create else get_agent(tx, name)

    def agent_with_id(self, tx: Tx, agent_id: int) -> Agent:
        agent = agent_by_id(tx, agent_id)
        self.reach(agent.name)
        return agent

    def agent_ids(self, tx: Tx, name: str | None) -> list[int] | None:
        """The agents that a list covers; None for all. A name that nothing has used yet gives an empty list."""
        if name is not None:
            self.reach(name)
            return [agent.id] if (agent := find_agent(tx, name)) else []
        if self.caller.agents is None:
            return None
        return [agent.id for agent in all_agents(tx) if self.caller.reaches(agent.name)]

    def run(self, tx: Tx, run_id: str) -> RunRef:
        ref = get_ref(tx, run_id)
        self.reach(ref.agent)
        return ref


class Invoke(Protocol):
    """Runs operations, here as a `Call` does or on a server."""

    def __call__(self, operation: "Operation[Any, Output]", /, **fields: Any) -> Output: ...


@dataclass(frozen=True, kw_only=True)
class Operation(Generic[Input, Output]):
    function: Callable[[Call, Input], Output]
    method: str
    path: str  # under /api/v1; each {name} is a field of the input
    effect: Effect
    roles: tuple[Role, ...]  # any one of them will do

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return inspect.cleandoc(self.function.__doc__ or "")

    @cached_property
    def input(self) -> type[Input]:
        shape: type[Input] = get_type_hints(self.function)["request"]
        return shape

    @cached_property
    def output(self) -> type[Output]:
        shape: type[Output] = get_type_hints(self.function)["return"]
        return shape

    def permits(self, caller: Caller) -> bool:
        return any(map(caller.holds, self.roles))

    def admit(self, caller: Caller) -> None:
        """The one place where a role is enforced."""
        if not self.permits(caller):
            needed = " or ".join(self.roles)
            raise Forbidden(f"{self.name} takes the {needed} role, and {caller.name} has the {caller.role} role.")

    def parse(self, fields: Mapping[str, Any]) -> Input:
        for name, field in self.input.model_fields.items():
            if ANY_DEPTH not in field.metadata and _nests_too_deeply(fields.get(name)):
                raise InvalidInput(
                    f'"{name}" is nested more than {DEEPEST} levels deep. Flatten it, or send it as text.'
                )
        try:
            request = self.input.model_validate({name: fields[name] for name in fields if name not in self._ignored})
        except ValidationError as error:
            raise InvalidFields(error) from None
        for name, value in fields.items():  # Pydantic would read `"run_days": true` as one day
            if isinstance(value, bool) and type(getattr(request, name, None)) in (int, float):
                raise InvalidInput(f'"{name}" is {str(value).lower()}; expected a number.')
        return request

    def run(self, call: Call, fields: Mapping[str, Any]) -> Output:
        self.admit(call.caller)
        return self.function(call, self.parse(fields))

    @cached_property
    def _ignored(self) -> set[str]:
        """What clients add to every request out of habit, where it means nothing and does no harm.

        On a write, it can: a backfill with a `limit` would grade every run, and a key with an `agent` reach them all.
        """
        if self.effect is Effect.READ:
            return {"agent", "limit", "cursor"} - self.input.model_fields.keys()
        return set() if self.roles == (Role.ADMIN,) else {"agent"} - self.input.model_fields.keys()


AnyOperation = Operation[Any, Any]


def _nests_too_deeply(value: object) -> bool:
    level = [value]
    for _ in range(DEEPEST + 1):
        holders = [one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list)]
        if not holders:
            return False
        level = [item for holder in holders for item in holder]
    return True


def operation(
    route: str, effect: Effect, *roles: Role
) -> Callable[[Callable[[Call, Input], Output]], Operation[Input, Output]]:
    """Declare `def name(call: Call, request: Input) -> Output`. Its docstring is what people and models read."""
    method, path = route.split()
    return lambda function: Operation(function=function, method=method, path=path, effect=effect, roles=roles)
