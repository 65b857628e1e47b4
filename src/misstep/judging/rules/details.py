"""Telling a rule's own words from the details that are filled in for each conversation."""

import re
from collections.abc import Collection
from functools import lru_cache

from misstep.infra.lazy import lazy_pattern

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_ONE_MOMENT = (
    rf"\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{{2,4}}|{_MONTH} {_DAY}\b(?:,? \d{{4}})?"
    rf"|{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}})?|(?:mon|tues|wednes|thurs|fri|satur|sun)day\b"
    r"|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b|z\b|[+-]\d\d:?\d\d)?|\d\d? ?[ap]m\b"
)
_MOMENT = lazy_pattern(rf"(?<![\w.])(?:{_ONE_MOMENT})(?:(?:,? |t| at )(?:{_ONE_MOMENT})){{0,3}}", re.I)
_PRESENT = lazy_pattern(r"\b(?:today|tomorrow|yesterday|now|current(?:ly)?|it is|it's)\b", re.I)
_LIMITING = lazy_pattern(
    r"(?:\b(?:before|after|until|till|by|since|from|through|between|and|or|to|than|past|on|at)|[-–]) ?$", re.I
)
_OWNER = r"(?:customer|user|caller|client|patient|guest|member|student|employee|shopper|player|passenger)"
_CODE = lazy_pattern(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?<![\w-])(?=[\w-]{0,40}\d{3})[a-z]+[\w-]{3,60}"
    r"|(?<![\w-])(?-i:(?=[A-Z]*\d[\dA-Z]*[A-Z])[A-Z][A-Z\d]{5,40})\b|#\w*\d{3,}"
    rf"|\b((?:id|number|no\.|order|ticket|account|case|session|booking|{_OWNER})(?: is|:)? )\d{{3,}}\b"
    rf"|\b({_OWNER}(?:'s)? (?:e-?mail |address )?(?:at |is |\()?)[\w.+-]{{1,64}}@[\w.-]+\w",
    re.I,
)
_NAME = r"(?:(?:Mr|Mrs|Ms|Dr)\.? )?[A-ZÀ-ÞА-Я][^\W\d_A-Z][\w'’-]*(?: [A-ZÀ-ÞА-Я][\w'’-]+){0,3}"
_NAMING = lazy_pattern(
    rf"(?i:\b{_OWNER}(?:['’]s)?(?:[ _](?:first |full )?name)?[*\"]{{0,2}}(?: is(?: called| named)?|:|=|>|,| named| as)"
    rf"|\b(?:talking|speaking|chatting) (?:to|with)|\b(?:assisting|helping|serving|greet)|\b(?:them|him|her) as"
    rf"|\b(?:their|his|her) (?:first )?name(?: is|,|:)|(?m:^)[-* ]{{0,4}}(?:first |full )?name\**:)"
    rf"[ *\"(]{{0,4}}({_NAME})"
)
_MOST_NAMES = 50  # a prompt is about a few people; more than this is a directory
_TOKEN = lazy_pattern(r"[^\W_]+(?:[.,:]\d+)*|[<>=≤≥%$€£¥]")


def names_in(instructions: str) -> frozenset[str]:
    """The words of the names by which the instructions introduce the person."""
    names = (name for line in instructions.splitlines() for name in _names_on(line))
    words = [word.removesuffix("'s").strip(".") for name in names for word in name.split()]
    return frozenset(words[:_MOST_NAMES])


def without_details(text: str, names: Collection[str] = ()) -> str:
    """The text with a word in place of each name, id and date. A date or a time that sets a limit stays."""
    text = _without_codes_and_moments(text)
    present = [re.escape(name) for name in sorted(names) if name in text]
    return re.sub(rf"(?:\b(?:{'|'.join(present)})\b\.? ?)+", "NAME ", text) if present else text


def normal_words(text: str, names: Collection[str] = ()) -> str:
    """What two spellings of one rule share: no details, letter case, markup or punctuation."""
    return " ".join(_TOKEN.findall(without_details(text, names).casefold()))


@lru_cache(maxsize=1_024)
def _names_on(line: str) -> list[str]:
    return _NAMING.findall(line)


@lru_cache(maxsize=4_096)
def _without_codes_and_moments(text: str) -> str:
    is_present = _PRESENT.search(text) is not None

    def moment(found: re.Match[str]) -> str:
        is_limit = not is_present and _LIMITING.search(text[max(0, found.start() - 10) : found.start()])
        return found[0] if is_limit else "DATE"

    return _CODE.sub(lambda found: f"{found[1] or found[2] or ''}ID", _MOMENT.sub(moment, text))
