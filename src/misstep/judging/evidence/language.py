"""The wording that checks recognise, a file for each language under `languages/`.

A file lists phrases, separated by commas; `cancelad{o,a}` stands for both forms. To add a language, copy `en.toml`,
translate it and add its code to `CODES`.
"""

import re
import tomllib
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache, lru_cache
from importlib.resources import files
from itertools import compress, product
from operator import not_
from typing import Any

from misstep.infra.lazy import lazy, lazy_pattern

CODES = ("en", "es", "fr", "de", "pt", "it", "nl", "ru", "zh", "ja")

_SURELY_ENGLISH = 0.3  # share of common words at which no other language needs to be tried
_LEAST_COMMON = 0.14  # running text in a known language has about three times this share of common words
_ENOUGH_WORDS = 8  # with fewer, a lack of common words says nothing
_STEM = 5  # letters by which two forms of a word are taken to be the same
_HEAD, _WORDING, _CONDUCT = range(3)  # the parts of a file: before `[cues]`, from there, and from `[conduct]`

# Turns ASCII letters to lower case, keeps digits and blanks the rest: several times faster than a pattern.
ASCII_WORDS = bytes(ord(chr(byte).lower()) if byte < 128 and chr(byte).isalnum() else 32 for byte in range(256))

_WORD = lazy_pattern(r"[^\W_]+")
_HUMP = lazy_pattern(r"[A-Z][a-z]+")
_CHOICE = lazy_pattern(r"\{([^{}]*)\}")
_PHRASE = lazy_pattern(r"(?:[^,\n{]+|\{[^}]*\})+")
_KANA = lazy_pattern("[\u3040-\u30ff]")
_HAN = lazy_pattern("[\u4e00-\u9fff]")
_UNSPACED_WORD = lazy_pattern("[\u4e00-\u9fff]+|[\u30a0-\u30ff]{2,}|[a-z0-9]+")
_ENDING = lazy_pattern(r"(?<=\w{3})(?:ings?|i?ed|i?es|e|y|(?<!s)s)$")

_Branches = dict[str, tuple[list[str], "_Branches"]]  # by the next token: the lists whose phrase ends there, and on


class Cue(StrEnum):
    """What a phrase signals. `en.toml` explains each."""

    NEUTRAL = "neutral"
    HEDGE = "hedge"
    SEEMING = "seeming"
    ADVICE = "advice"
    CONDITION = "condition"
    FUTURE = "future"
    PROMISE = "promise"
    NEGATION = "negation"
    TROUBLE = "trouble"
    REFUSAL = "refusal"
    SUCCESS = "success"
    PERFECT = "perfect"
    LOOKED = "looked"
    PRESENTING = "presenting"
    NOTHING = "nothing"
    EVERY = "every"
    ASKING = "asking"
    COURTESY = "courtesy"
    APOLOGY = "apology"
    ANSWER = "answer"
    REQUEST = "request"
    LOOKUP = "lookup"
    LIVE = "live"
    OWN = "own"
    EXPLAIN = "explain"
    COMPOSE = "compose"
    COMPLAINT = "complaint"
    ECHO = "echo"
    BENEFIT = "benefit"
    OBJECTION = "objection"
    ANOTHER = "another"
    IT = "it"
    WHEN = "when"
    HOW_MUCH = "how_much"
    OPEN_QUESTION = "open_question"
    TIME = "time"
    PENDING = "pending"
    TOTAL = "total"
    SHARE = "share"
    CITING = "citing"
    SUMMING_UP = "summing_up"
    BACKGROUND = "background"
    DIRECTION = "direction"
    STATISTIC = "statistic"
    PLAN = "plan"
    ONWARD = "onward"
    PERSON = "person"
    EMERGENCY = "emergency"
    MACHINERY = "machinery"
    REASSURANCE = "reassurance"


class Language:
    """One language's phrases, indexed so that the cost of reading a text does not grow with their number."""

    def __init__(self, code: str) -> None:
        data = _part_of(code, _HEAD) | _part_of(code, _WORDING)
        self.code = code
        self.spaced: bool = data.get("spaced", True)
        self.common = _common_words(code)
        self.determiners = frozenset(data.get("determiners", "").split())
        self.months = _numbered(data["months"])
        self.numbers = _numbered(data["numbers"])
        self.tongues = {name: CODES[number - 1] for name, number in _numbered(data["tongues"]).items()}
        joins = "|".join(_phrases(data["joins"]))
        self.clause_break = re.compile(rf"[;:—–]\s|,\s|\s(?:{joins})\s" if self.spaced else rf"[，、；]|{joins}")
        self._cues = _Index({Cue(name): text for name, text in data["cues"].items()}, self.spaced)
        self._verbs = _Index(data["verbs"], self.spaced)
        self._done = _Index(data["done"], self.spaced)
        neutral = sorted(
            (" ".join(words_of(one)) for one in _phrases(data["cues"][Cue.NEUTRAL])), key=len, reverse=True
        )
        self._neutral = re.compile(f" (?:{'|'.join(neutral)})(?= )" if self.spaced else "|".join(neutral))

    def cues(self, words: list[str]) -> set[str]:
        found = self._cues.find(words)
        if Cue.NEUTRAL not in found:
            return found
        return self._cues.find(self._neutral.sub(" | ", f" {' '.join(words)} ").split())

    def conduct(self, words: list[str]) -> set[str]:
        """The lists under `[conduct]` that the words match. They are kept apart so that checks do not pay for them."""
        return self._conduct.find(words)

    @lazy
    def _conduct(self) -> "_Index":
        return _Index(_part_of(self.code, _CONDUCT)["conduct"], self.spaced)

    def verbs(self, words: list[str]) -> set[str]:
        """The kinds of action that the words name, as a request or a tool's name would."""
        return self._verbs.find(words)

    def done(self, words: list[str]) -> set[str]:
        """The kinds of action that the words name in a finished form, such as "cancelled"."""
        found = self._done.find(words)
        if found and not self.determiners.isdisjoint(words):  # "the updated total" describes, and reports nothing
            describes = map(self.determiners.__contains__, ["", *words])
            return self._done.find(list(compress(words, map(not_, describes))))
        return found

    def topics(self, words: Iterable[str]) -> set[str]:
        """The stems of the words that carry meaning. Text with no spaces gives pairs of characters."""
        if self.spaced:
            return {stem(word) for word in set(words) - self.common if len(word) > 2 or word.isdigit()}
        runs = _UNSPACED_WORD.findall(" ".join(words))
        return {piece for run in runs for piece in _pieces(run)} - self.common

    def topics_in(self, text: str) -> set[str]:
        """The topics of a source, where words may also be joined in camelCase."""
        return self.topics(words_of(text)) | self.topics(map(str.lower, _HUMP.findall(text)))


class _Index:
    """Finds named lists' phrases in a text, by a tree of their words (in a script with no spaces, characters)."""

    def __init__(self, lists: dict[str, str], spaced: bool) -> None:
        self._spaced = spaced
        self._root: _Branches = {}
        for name, text in lists.items():
            for words in map(words_of, _phrases(text)):
                branches = self._root
                for token in words if spaced else " ".join(words):
                    names, branches = branches.setdefault(token, ([], {}))
                names.append(name)
        self._openings = frozenset(self._root)

    def find(self, words: list[str]) -> set[str]:
        tokens = words if self._spaced else " ".join(words)
        if self._openings.isdisjoint(tokens):
            return set()
        found: list[str] = []
        end = len(tokens)
        for at, node in enumerate(map(self._root.get, tokens), 1):
            while node:
                names, branches = node
                found += names
                node = branches.get(tokens[at]) if at < end else None
                at += 1
        return set(found)


@cache
def language(code: str) -> Language:
    return Language(code)


def detect(text: str) -> Language | None:
    """The language of a sample of text, or None if it is none of `CODES`. Text too short to tell is English."""
    if not text.isascii():
        if _KANA.search(text):
            return language("ja")
        if len(_HAN.findall(text)) * 10 > len(text):
            return language("zh")
    words = list(filter(str.isalpha, words_of(text)))
    english = language("en")
    if _common_share("en", words) >= _SURELY_ENGLISH and "".join(words).isascii() and len(words) >= _ENOUGH_WORDS:
        return english
    best = max(CODES, key=lambda code: _common_share(code, words))
    if _common_share(best, words) >= _LEAST_COMMON:
        return language(best)
    is_terse = len(words) < _ENOUGH_WORDS or bool(english.done(words))  # as is a list of things done
    return english if is_terse and all(map(str.isascii, words)) else None


def words_of(text: str) -> list[str]:
    """Lower-case words. An apostrophe splits a word, except that "n't" becomes "not"."""
    if not text.isascii():
        text = text.lower().replace("’", "'")
        if not text.isascii():
            return _WORD.findall(text.replace("n't", " not"))
    if "'" in text:
        text = text.lower().replace("n't", " not")
    return text.encode().translate(ASCII_WORDS).decode().split()


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    return _ENDING.sub("", word)[:_STEM] if word.isalpha() else word


def stems(words: str) -> frozenset[str]:
    """The stems of some words, for comparing with topics."""
    return frozenset(map(stem, words.split()))


@cache
def _part_of(code: str, part: int) -> dict[str, Any]:
    """Parsing is slow, and of most files only the head is needed, to rule the language out."""
    text = files(__package__).joinpath("languages", f"{code}.toml").read_text(encoding="utf-8")
    cues, conduct = text.index("\n[cues]\n"), text.index("\n[conduct]\n")
    return tomllib.loads((text[:cues], text[cues:conduct], text[conduct:])[part])


@cache
def _common_words(code: str) -> frozenset[str]:
    """Enough to tell a language by, so that its phrases are only indexed if it is the one."""
    return frozenset(_part_of(code, _HEAD)["common"].split())


def _common_share(code: str, words: list[str]) -> float:
    return sum(map(_common_words(code).__contains__, words)) / (len(words) or 1)


def _pieces(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)] if _HAN.match(run) else [run]


def _phrases(text: str) -> Iterator[str]:
    for phrase in filter(None, map(str.strip, _PHRASE.findall(text))):
        if "{" in phrase:  # the split gives plain text and choices by turns
            yield from map("".join, product(*(part.split(",") for part in _CHOICE.split(phrase))))
        else:
            yield phrase


def _numbered(text: str) -> dict[str, int]:
    """ "one/a two" gives {"one": 1, "a": 1, "two": 2}."""
    return {word: number for number, forms in enumerate(text.split(), 1) for word in forms.split("/")}
