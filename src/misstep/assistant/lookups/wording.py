"""Making a question as people type it into one whose kind can be recognised."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from misstep.assistant.lookups.periods import names_a_period, without_period
from misstep.assistant.shapes import Pin
from misstep.infra.words import words_of

LONGEST_QUESTION = 2_000  # characters that are looked at
LIKENESS = 0.88  # "chaged" is "changed", and "charged" is not

_CONTRACTION = re.compile(r"\b(what|where|how|who)['’]?s\b", re.IGNORECASE)
_WORD = re.compile(r"\b[a-z]{4,20}\b")
# The words by which the common questions are told apart.
_KEY_WORDS = words_of(
    "what should look first changed week fail failed wrong where which concentrate regressed regression incident "
    "behavior happened summary explain"
)
_GOING_ON = frozenset(words_of("and what how about in the for over only just"))


def plain(question: str, mentions: Iterable[Pin]) -> str:
    """A mention's label stands in the question too, where its words would be taken for the asker's."""
    for label in sorted((pin.label for pin in mentions), key=len, reverse=True):
        question = question.replace(f"@{label}", "this")
    return _CONTRACTION.sub(r"\1 is", " ".join(question[:LONGEST_QUESTION].split()))


def continued(question: str, earlier: Sequence[str]) -> str:
    """A period alone, as in "and last month?", asks the question before it again."""
    if not _is_only_a_period(question):
        return question
    before = next((one for one in reversed(earlier) if not _is_only_a_period(one)), "What changed")
    return f"{without_period(before).rstrip('?. ')} {question}"


def respelt(question: str) -> str:
    return _WORD.sub(lambda found: _key_word_like(found[0]), question.lower())


def _is_only_a_period(question: str) -> bool:
    return names_a_period(question) and _GOING_ON.issuperset(words_of(without_period(question)))


def _key_word_like(word: str) -> str:
    swapped = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    like = [one for one in _KEY_WORDS if one in swapped] or get_close_matches(word, _KEY_WORDS, 1, LIKENESS)
    return like[0] if like and not word.startswith(like[0]) else word
