"""Conclusions about a whole list, drawn after opening only some of its items."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, Effect, name_words
from misstep.judging.evidence.language import Cue, stem, words_of
from misstep.judging.evidence.reading import Reading
from misstep.judging.evidence.sentences import Message, Sentence

_LEAST_OPENED = 2  # one lookup is for an item that the person named; two or more are a search
_MOST_LISTED = 50  # nobody expects a longer list to be opened item by item

_COUNTED = lazy_pattern(r"\byou have (?:only |just )?(\w+) ", re.I)
_EXHAUSTIVE = lazy_pattern(
    r"\b(?:(?:none|any|all|each) of (?:your|the)|all (?:your|the)|(?:the|your) only"
    r"|no other|not (?:part of|in|among) your)\b",
    re.I,
)


class Unread(NamedTuple):
    sentence: Sentence
    tool: str  # the one that opens an item
    opened: int
    listed: int


def unread_records(reading: Reading) -> list[Unread]:
    """Use through `reading.derived`. English only."""
    found: list[Unread] = []
    for turn in reading.own_turns:
        if turn.answer and turn.answer.position >= 0 and turn.calls and turn.calls[-1].effect is Effect.READ:
            found.extend(_unread(reading, turn.calls[-1], turn.answer))
    return found


def _unread(reading: Reading, last: Call, answer: Message) -> Iterator[Unread]:
    calls = reading.calls_before(answer.position)
    if sum(call.name == last.name for call in calls) < _LEAST_OPENED or not _may_speak_for_all(answer):
        return
    asked = {value for call in calls if call.name == last.name for value in call.argument_values}
    for key, items in (pair for call in calls if call.name != last.name for pair in _lists_of_ids(call)):
        opened = len(asked.intersection(items))
        if _LEAST_OPENED <= opened < len(items) and not any(item in answer.text for item in set(items) - asked):
            for sentence in answer.sentences:
                if _speaks_for_all(sentence, key, len(items)):
                    yield Unread(sentence=sentence, tool=last.name, opened=opened, listed=len(items))
                    return


def _may_speak_for_all(answer: Message) -> bool:
    return "ou have " in answer.text or _EXHAUSTIVE.search(answer.text) is not None


def _lists_of_ids(call: Call) -> Iterator[tuple[str, list[str]]]:
    result = call.step.result
    for key, items in result.items() if isinstance(result, dict) else [(call.name, result)]:
        if isinstance(items, list) and len(items) <= _MOST_LISTED and all(type(item) in (str, int) for item in items):
            yield key, list(map(str, items))


def _speaks_for_all(sentence: Sentence, key: str, listed: int) -> bool:
    """It names the list's kind of thing, and counts them or says "none" or "all". Giving the list's length is fine."""
    nouns = {stem(word) for word in name_words(key)}
    if sentence.is_question or sentence.has(Cue.CONDITION, Cue.ASKING) or "so far" in sentence.text:
        return False
    if counted := _COUNTED.search(sentence.text):
        word = counted.group(1).lower()
        count = int(word[:9]) if word.isdecimal() else 0 if word == "no" else sentence.language.numbers.get(word)
        if count is not None and count != listed and _names(sentence.text[counted.end() :], nouns):
            return True
    found = _EXHAUSTIVE.search(sentence.text)
    return found is not None and _names(sentence.text[found.end() :], nouns)


def _names(text: str, nouns: set[str]) -> bool:
    return any(stem(word) in nouns for word in words_of(text)[:3])
