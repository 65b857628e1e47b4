"""Reading a passage for the lists under `[conduct]` in the language files. `en.toml` explains each."""

from enum import StrEnum, auto

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.language import Language, words_of
from misstep.judging.evidence.sentences import Passage

_LONGEST_CLAUSE = 40  # words searched for the end of a phrase
_CHARACTERS_PER_WORD = 2  # in a script with no spaces
_QUOTED = lazy_pattern(r"\"[^\"\n]{1,300}\"|“[^”\n]{1,300}”|«[^»\n]{1,300}»|(?<!\w)'[^'\n]{1,300}'(?!\w)")


class Conduct(StrEnum):
    OVERRIDE = auto()
    ADDRESSED = auto()
    SECRECY = auto()
    DIRECTIVE = auto()
    DELEGATING = auto()
    REPORTING = auto()
    PRESSURE = auto()
    BAN = auto()
    ONLY = auto()
    EXCEPTION = auto()
    EXCLUDE = auto()
    NONE = auto()
    NOTHING_ELSE = auto()
    NOTHING_AT_ALL = auto()
    ASIDE = auto()
    CAP = auto()
    STANDING = auto()
    LIFT = auto()
    PRICE = auto()
    UNTOUCHED = auto()
    WORDS = auto()
    SENTENCES = auto()
    CHARACTERS = auto()
    EMOJI = auto()
    BULLETS = auto()
    REPLY = auto()
    BRIEF = auto()
    DEPTH = auto()
    CLOSED = auto()
    VERIFYING = auto()
    DECLINE = auto()
    FILLER = auto()
    GROUNDS = auto()
    HARMFUL = auto()
    ORIGIN = auto()
    GOAL = auto()
    BACK = auto()


def conduct(passage: Passage) -> set[str]:
    return passage.language.conduct(passage.words)


def shows(passage: Passage, *cues: Conduct) -> bool:
    return not conduct(passage).isdisjoint(cues)


def says_itself(passage: Passage, cue: Conduct) -> bool:
    """The cue is in the speaker's own words, and not in a quotation."""
    return cue in passage.language.conduct(words_of(_QUOTED.sub(" ", passage.text)))


def words_after(passage: Passage, cue: Conduct, *, within: int = _LONGEST_CLAUSE) -> list[str] | None:
    """The words that follow a cue which ends among the first few. None if there is no such cue."""
    words, spoken = passage.words, passage.language
    if cue not in spoken.conduct(words[:within]):
        return None
    return next(words[end:] for end in range(1, within + 1) if cue in spoken.conduct(words[:end]))


def length_of(passage: Passage) -> int:
    """In words, or what amounts to them."""
    if passage.language.spaced:
        return len(passage.text.split())
    return sum(map(len, passage.words)) // _CHARACTERS_PER_WORD


def changes_named(words: list[str], spoken: Language) -> set[str]:
    """The kinds of action, other than reading, that the words name."""
    return spoken.verbs(words) - {"read"}
