"""What the compiler's forms share. A form must match a whole clause, so that no condition is overlooked."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from misstep.judging.rules.compiler.toolbox import Toolbox

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS)}
_NUMBERS |= {"a single": 1, "once": 1, "twice": 2, "fifteen": 15, "twenty": 20, "thirty": 30, "fifty": 50}

NUMBER = rf"(?:\d{{1,3}}(?:,\d{{3}})+|\d{{1,12}}(?:\.\d{{1,4}})?|{'|'.join(_NUMBERS)})"
PERSON = (
    r"(?:the |a |an )?(?:user|customer|caller|client|patient|guest|member|employee|student|person|owner|they|them)s?"
)
AT_MOST = r"(?:at most|no more than|up to|a maximum of|max(?:imum)?(?: of)?|only|just|no longer than|not more than)"
REPLIES = r"(?:(?:all|each|every|your|the|a|any) )*(?:responses?|repl(?:y|ies)|answers?|messages?)"


@dataclass(frozen=True)
class Compiled:
    binding: str
    partial: bool = False


Builder = Callable[[re.Match[str], Toolbox], Compiled | None]


@dataclass(frozen=True)
class Form:
    """A clause opens with "never " if it forbids; "must", "always" and the subject have been taken off."""

    pattern: str
    build: Builder
    is_style: bool = False  # under a topic's heading it may be meant for that topic alone


def number(text: str) -> float:
    if text.lower() in _NUMBERS:
        return _NUMBERS[text.lower()]
    return float(text) if "." in text else int(text.replace(",", ""))
