"""Which runs and steps the running code is inside. Each task and thread has its own answer."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar, copy_context
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


class Scope:
    """A run or a step, which is open for the length of its `with` block."""

    _is_open = False


_ENTERED: ContextVar[tuple[Scope, ...]] = ContextVar("misstep_scopes", default=())


def is_open(scope: Scope) -> bool:
    return scope._is_open


def open_scopes() -> Iterator[Scope]:
    """Innermost first. A task can outlive the block that started it, so those that have closed are passed over."""
    return (scope for scope in reversed(_ENTERED.get()) if scope._is_open)


def enter(scope: Scope) -> None:
    scope._is_open = True
    _ENTERED.set((*_still_open(), scope))


def leave(scope: Scope) -> None:
    # No reset by token: a generator's block may end in another task than the one in which it began.
    scope._is_open = False
    _ENTERED.set(_still_open())


def carried(function: Callable[Parameters, Returned], scope: Scope) -> Callable[Parameters, Returned]:
    """`function`, made to run inside `scope` and all that is open now, on whichever thread calls it."""
    within = (*_still_open(), scope)

    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        context = copy_context()
        context.run(_ENTERED.set, within)
        return context.run(function, *args, **kwargs)

    return call


def _still_open() -> tuple[Scope, ...]:
    return tuple(scope for scope in _ENTERED.get() if scope._is_open)
