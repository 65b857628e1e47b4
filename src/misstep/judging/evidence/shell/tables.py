"""The goals that an agent may claim to have reached, and the data files that describe them."""

import re
import tomllib
from collections.abc import Iterable
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any


class Goal(StrEnum):
    TESTS = "tests"
    BUILD = "build"
    LINT = "lint"
    TYPES = "types"
    FORMAT = "format"
    COMMIT = "commit"
    PUSH = "push"

    @property
    def is_git(self) -> bool:
        return self in (Goal.COMMIT, Goal.PUSH)


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def listed(name: str, *keys: str) -> frozenset[str]:
    """A list that a file gives as words with spaces between."""
    return frozenset(_entry(name, keys).split())


@cache
def pattern(name: str, *keys: str) -> re.Pattern[str]:
    """The pattern that a file gives under these keys. A list stands for any of its items."""
    found = _entry(name, keys)
    return re.compile(any_of([found] if isinstance(found, str) else found), re.M)


def any_of(patterns: Iterable[str]) -> str:
    return "|".join(f"(?:{one})" for one in patterns)


def _entry(name: str, keys: tuple[str, ...]) -> Any:
    found: Any = table(name)
    for key in keys:
        found = found[key]
    return found
