"""The lists of words by which rules and consent are read, from `wording.toml`."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def words(name: str) -> frozenset[str]:
    return frozenset(_lists()[name].split())


def synonyms() -> list[list[str]]:
    return [line.split() for line in _lists()["synonyms"].strip().splitlines()]


@cache
def consent_phrases(kind: str, code: str) -> re.Pattern[str]:
    """Finds, in lower-case text, a language's phrases of one kind. English ones count in every language."""
    lists = _lists()["consent"]
    listed = ",".join(lists[one][kind] for one in dict.fromkeys((code, "en")))
    phrases = "|".join(filter(None, (re.escape(phrase.strip()) for phrase in re.split("[,\n]", listed))))
    return re.compile(phrases if code in ("zh", "ja") else rf"\b(?:{phrases})\b")


@cache
def _lists() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("wording.toml").read_text(encoding="utf-8"))
