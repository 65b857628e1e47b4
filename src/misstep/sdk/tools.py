"""The decorator that records a function's calls as tool steps."""

import asyncio
import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from misstep.sdk.definitions import RECEIVERS, name_of, signature_of
from misstep.sdk.notices import Notices
from misstep.sdk.replaying import LOST_THREAD, NotReplayable, current_replay, is_held_back
from misstep.sdk.reviving import revived_output
from misstep.sdk.run import any_run_is_open, current_run, replay_of
from misstep.sdk.step import Step

Function = TypeVar("Function", bound=Callable[..., Any])


def recorded(function: Function, *, name: str | None, notices: Notices, safe_to_call: bool) -> Function:
    tool = _Tool(function, name or name_of(function), notices)

    def call(*args: Any, **kwargs: Any) -> Any:
        act = (None if safe_to_call else tool.stand_in()) or function
        if (step := tool.begin(args, kwargs)) is None:
            return act(*args, **kwargs)
        with step:
            step.output = result = act(*args, **kwargs)
        return result

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if not safe_to_call and tool.stand_in():
            return call(*args, **kwargs)
        if (step := tool.begin(args, kwargs)) is None:
            return await function(*args, **kwargs)
        with step:
            step.output = result = await function(*args, **kwargs)
        return result

    is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    wrapper = functools.wraps(function)(call_async if is_async else call)
    wrapper.__name__ = tool.name  # frameworks and `tools=` offer a function under its name
    return cast(Function, wrapper)


class _Tool:
    def __init__(self, function: Callable[..., Any], name: str, notices: Notices) -> None:
        self.name = name
        self._function = function
        self._signature = signature_of(function)
        self._notices = notices

    def stand_in(self) -> Callable[..., Any] | None:
        """In a replay, what gives the recorded result in the tool's place."""
        run, what = current_run(), f'The tool "{self.name}" was called'
        if replay := replay_of(run) if run else current_replay():
            if not replay.stands_in_for(self.name):
                return None
            return lambda *args, **kwargs: revived_output(
                replay.result(self.name, self._arguments(args, kwargs), near=self._function), self._function
            )
        if run is None and is_held_back(what):
            raise NotReplayable(LOST_THREAD.format(what=what))
        return None

    def begin(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Step | None:
        """The step for this call; None outside a run."""
        if run := current_run():
            return run.tool(self.name, self._arguments(args, kwargs))
        if any_run_is_open() and _on_worker_thread():
            self._notices.warn(
                "unbound",
                f'the tool "{self.name}" was called on a thread that is in no run, and was not recorded. '
                "If the call belongs to a run, hand the thread run.bind(function).",
            )
        return None

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """What the caller passed, by name, as a model would have written it."""
        unnamed = {"args": args, **kwargs} if args else kwargs
        if self._signature is None:
            return unnamed
        try:
            bound = self._signature.bind(*args, **kwargs).arguments
        except TypeError:  # the call itself is about to say what is wrong
            return unnamed
        arguments: dict[str, Any] = {}
        for position, (name, value) in enumerate(bound.items()):
            if self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                arguments |= value
            elif position or name not in RECEIVERS:
                arguments[name] = value
        return arguments


def _on_worker_thread() -> bool:
    """Tasks inherit their run and threads do not, so only a plain thread can have lost it."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return threading.current_thread() is not threading.main_thread()
    return False
