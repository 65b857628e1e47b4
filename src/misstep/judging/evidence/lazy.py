"""An attribute that is worked out on first use."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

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
