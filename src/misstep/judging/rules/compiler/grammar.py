"""The wordings of `grammar.toml`, as patterns."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from misstep.infra.lazy import lazy_pattern

Setting = Literal["general", "topic", "lasting", "any"]

_PART = lazy_pattern(r"<([A-Z_]+)>")
_NUMBER_WORDS = (
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
)
_NUMBERS = {word: number for number, word in enumerate(_NUMBER_WORDS)}
_NUMBERS |= {"a single": 1, "once": 1, "twice": 2, "fifteen": 15, "twenty": 20, "thirty": 30, "fifty": 50}


@dataclass(frozen=True)
class Compiled:
    binding: str
    partial: bool = False


@dataclass(frozen=True, kw_only=True)
class Form:
    template: str
    build: str
    needs: str
    under: Setting


@cache
def pattern(template: str) -> re.Pattern[str]:
    """With each `<PART>` filled in."""
    while _PART.search(template):
        template = _PART.sub(lambda name: _grammar()["parts"][name[1]].replace("\n", ""), template)
    return re.compile(template, re.I | re.ASCII)


@cache
def forms() -> list[Form]:
    return [
        Form(template=one, build=form["build"], needs=form["needs"], under=form.get("under", "any"))
        for form in _grammar()["form"]
        for one in form["patterns"]
    ]


def number(text: str) -> float:
    if text.lower() in _NUMBERS:
        return _NUMBERS[text.lower()]
    return float(text) if "." in text else int(text.replace(",", ""))


@cache
def _grammar() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("grammar.toml").read_text(encoding="utf-8"))
