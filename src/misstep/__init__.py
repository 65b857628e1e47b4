"""Misstep finds the failures that an AI agent called a success.

The names here and in `misstep.errors` are public. Every other module may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Briefing",
    "Case",
    "Entry",
    "GradedRun",
    "Grades",
    "Memory",
    "Misstep",
    "ReplayApp",
    "Run",
    "Step",
    "errors",
    "grade",
]

if TYPE_CHECKING:
    from misstep import errors
    from misstep.judging.offline.api import Grades, grade
    from misstep.judging.offline.results import GradedRun
    from misstep.sdk.client import Misstep
    from misstep.sdk.entries import Briefing, Entry
    from misstep.sdk.managing import Memory
    from misstep.sdk.receiver import ReplayApp
    from misstep.sdk.replaying import Case
    from misstep.sdk.run import Run
    from misstep.sdk.step import Step
else:  # hidden from type checkers, which would otherwise accept any misspelt name
    _HOMES = {
        "Briefing": "sdk.entries",
        "Case": "sdk.replaying",
        "Entry": "sdk.entries",
        "GradedRun": "judging.offline.results",
        "Grades": "judging.offline.api",
        "Memory": "sdk.managing",
        "Misstep": "sdk.client",
        "ReplayApp": "sdk.receiver",
        "Run": "sdk.run",
        "Step": "sdk.step",
        "grade": "judging.offline.api",
    }

    def __getattr__(name: str) -> object:
        """Loaded on first use, so that an agent which imports the SDK does not pay for the judges."""
        if name == "errors":
            return import_module("misstep.errors")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"misstep.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]
