"""The terms by which entries are found: words cut to their English stems, so that "returns" finds "return"."""

import re
from functools import lru_cache

from misstep.infra.store.fulltext import QUERY_WORDS
from misstep.infra.words import LONGEST_WORD, words_of

MOST_WORDS = 5_000  # of one entry

_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")  # inside "refundMethod", but not "iPhone"

# They make a question of a query, and say nothing of its subject.
FILLERS = frozenset(
    words_of(
        "a about also am an and any are as at be been but by can could d did do does for from had has have he hello "
        "her hi his how i if in into is it its just ll m may me might much my of on or our please re s shall she "
        "should so some t tell than thanks that the their them then there these they this those to us ve was we were "
        "what when where which who why will with would you your"
    )
)


def entry_terms(name: str, text: str) -> str:
    """Separated by spaces. Those of the name stand twice, since a name says what an entry is about."""
    return " ".join(map(stem, (_words_and_parts(name) * 2 + _words_and_parts(text))[:MOST_WORDS]))


def query_terms(text: str) -> list[str]:
    words = list(dict.fromkeys(words_of(text)))
    telling = [word for word in words if word not in FILLERS] or words
    return list(dict.fromkeys(map(stem, telling[:QUERY_WORDS])))


def _words_and_parts(text: str) -> list[str]:
    """Keys and JSON fields are often in camel case, and are asked for in plain words."""
    words, parted = words_of(text), _HUMP.sub(" ", text)
    if parted == text:
        return words
    whole = set(words)
    return words + [part for part in words_of(parted) if part not in whole]


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()):
        return word[:LONGEST_WORD]
    from snowballstemmer.english_stemmer import EnglishStemmer  # it loads every language, which slows a start

    return str(EnglishStemmer().stemWord(word[:LONGEST_WORD]))  # a stemmer holds state, so threads cannot share one
