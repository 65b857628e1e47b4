"""A tool is one operation, or several that an `action` argument chooses between."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from misstep.accounts.callers import Caller
from misstep.fronts.mcp.spellings import Arguments
from misstep.operations.operation import AnyOperation, Effect, Operation
from misstep.wire.errors import InvalidInput
from misstep.wire.text import shorten

PREFIX = "misstep_"
PAGE = 10  # items, unless more are asked for: every one of them fills the model's context
LARGEST_PAGE = 50

# The server fills these in from what it knows of the client.
SUPPLIED = frozenset({"client_id", "trace_id", "environment"})


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    actions: Mapping[str, AnyOperation]  # the first is the default
    hidden: Collection[str]  # fields that a model has no use for
    required: Collection[str]  # besides those that the operation requires
    renamed: Mapping[str, str]  # by field, its argument: a tool has no path to say what an `id` is of
    respell: Callable[[Arguments], Arguments]
    quotes_runs: bool

    @property
    def default_action(self) -> str:
        return next(iter(self.actions))

    def actions_for(self, caller: Caller) -> dict[str, AnyOperation]:
        return {action: operation for action, operation in self.actions.items() if operation.permits(caller)}

    def fields_of(self, operation: AnyOperation) -> list[str]:
        return [name for name in operation.input.model_fields if name not in SUPPLIED and name not in self.hidden]

    def required_by(self, operation: AnyOperation) -> list[str]:
        """`agent` never is, since it defaults to the client's identity."""
        fields = operation.input.model_fields
        wanted = (name for name in self.fields_of(operation) if fields[name].is_required() or name in self.required)
        return [name for name in wanted if name != "agent"]

    def arguments(self, fields: Iterable[str]) -> list[str]:
        return [self.renamed.get(name, name) for name in fields]

    def as_fields(self, arguments: Arguments) -> Arguments:
        fields = {argument: name for name, argument in self.renamed.items()}
        return {fields.get(argument, argument): value for argument, value in self.respell(arguments).items()}

    def choose(self, action: object, given: Collection[str]) -> AnyOperation:
        """With no action named: the default, unless the arguments fit only another one that changes nothing."""
        if action is None:
            default = self.actions[self.default_action]
            harmless = [one for one in self.actions.values() if one.effect is Effect.READ is default.effect]
            return next((one for one in harmless if self.complaint(one, given) is None), default)
        if operation := self.actions.get(str(action).strip().lower()):
            return operation
        choices = f"one of {', '.join(self.actions)}" if len(self.actions) > 1 else "none, as this tool does one thing"
        raise InvalidInput(f'"action" is "{shorten(str(action), 40)}"; expected {choices}.')

    def complaint(self, operation: AnyOperation, given: Collection[str]) -> str | None:
        """What is wrong with the names of the arguments. The operation checks their values."""
        fields = self.fields_of(operation)
        action = next(action for action, one in self.actions.items() if one is operation)
        subject = f'The action "{action}"' if len(self.actions) > 1 else self.name
        if stray := [name for name in given if name not in fields and name != "agent"]:
            taken = ", ".join(self.arguments(fields)) or "none"
            others = [other for other, one in self.actions.items() if set(given) <= {"agent", *self.fields_of(one)}]
            advice = f' These arguments fit "action": {" or ".join(others)}.' if others else ""
            return f'{subject} has no argument "{shorten(stray[0], 40)}". It takes: {taken}.{advice}'
        if missing := [name for name in self.required_by(operation) if name not in given]:
            return f"{subject} needs {' and '.join(self.arguments(missing))}."
        return None


def tool(
    name: str,
    does: AnyOperation | Mapping[str, AnyOperation],
    *,
    hide: Collection[str] = (),
    require: Collection[str] = (),
    rename: Mapping[str, str] = {},
    respell: Callable[[Arguments], Arguments] = dict,
    quotes_runs: bool = True,
) -> Tool:
    actions = {name: does} if isinstance(does, Operation) else does
    return Tool(
        name=PREFIX + name,
        actions=actions,
        hidden=hide,
        required=require,
        renamed=rename,
        respell=respell,
        quotes_runs=quotes_runs,
    )
