"""Tools' and arguments' names as people type them.

A guard on a mistyped name could never fail, so it must not count as kept.
"""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from rapidfuzz.distance import OSA

from misstep.judging.evidence.calls import name_words
from misstep.runs.model import Step, Tool

_SHORTEST_WORD = 5  # letters; shorter words that differ by one are other words, as "get" and "set" are


@lru_cache(maxsize=8_192)
def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """A tool also answers to its name without its server's prefix, as in `mcp__shop__refund`."""
    return any(
        fnmatchcase(one.lower(), pattern.lower()) or ("*" not in pattern and is_named(one, pattern))
        for one in (name, _unprefixed(name))
        for pattern in patterns
    )


def is_named(name: str, typed: str) -> bool:
    """`issue_refund` is also written `issueRefund`, `Issue Refund` and `issue_refund()`."""
    return name.lower() == typed.lower() or "".join(name_words(name)) == "".join(name_words(typed)) != ""


class ToolNames:
    """Those that were offered or called."""

    def __init__(self, steps: Iterable[Step], offered: list[Tool] | None) -> None:
        self._known = sorted({step.name for step in steps if step.is_call} | {tool.name for tool in offered or ()})
        self._are_all = bool(offered)

    def mistyped(self, patterns: Iterable[str]) -> str | None:
        """A sentence on the first name that no tool has, though one nearly does."""
        for name in patterns:
            if (meant := name_meant(name, self._known)) and (self._are_all or not _is_other_number(name, meant)):
                return f"No tool is named {name}. Did you mean {meant}?"
        return None


def name_meant(name: str, known: Collection[str]) -> str | None:
    """The known name from which this one differs by a slip in one word. None if it is itself known, or a pattern."""
    if "*" in name or any(matches(one, (name,)) for one in known):
        return None
    return next((one for one in known if _is_slip(name, _unprefixed(one))), None)


@lru_cache(maxsize=8_192)
def _is_slip(typed: str, known: str) -> bool:
    words, known_words = name_words(typed), name_words(known)
    differing = [pair for pair in zip(words, known_words, strict=False) if pair[0] != pair[1]]
    if len(words) != len(known_words) or len(differing) != 1:
        return False
    word, other = differing[0]
    return max(len(word), len(other)) >= _SHORTEST_WORD and OSA.distance(word, other) == 1


def _is_other_number(typed: str, known: str) -> bool:
    """An unlisted `get_orders` may well exist beside the `get_order` that was called."""
    pairs = zip(name_words(typed), name_words(_unprefixed(known)), strict=True)
    return all(word.removesuffix("s") == other.removesuffix("s") for word, other in pairs)


def _unprefixed(name: str) -> str:
    return name.replace("__", ".").rpartition(".")[2]
