"""An attribute and a pattern that are worked out on first use."""

import re
from collections.abc import Callable
from typing import Any, AnyStr, Generic, TypeVar, cast

_T = TypeVar("_T")


class lazy(Generic[_T]):
    """`functools.cached_property` without the lock, which on Python 3.11 is slow and shared by all instances."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, _owner: type | None = None) -> _T:
        if instance is None:
            raise AttributeError(self._name)
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


class _LazyPattern:
    def __init__(self, pattern: Any, flags: int) -> None:
        self._arguments = pattern, flags

    def __getattr__(self, name: str) -> Any:
        """Each method is kept as it is first asked for, so later calls cost what a compiled pattern's do."""
        value = self.__dict__[name] = getattr(re.compile(*self._arguments), name)
        return value


def lazy_pattern(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """`re.compile`, on first use. Most runs need few of the patterns, and compiling them all slows every start.

    Use it by its own methods: `re.search(it, text)` does not take it.
    """
    return cast("re.Pattern[AnyStr]", _LazyPattern(pattern, flags))
