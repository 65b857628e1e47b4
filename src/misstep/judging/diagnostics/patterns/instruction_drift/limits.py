"""The limits that a person sets in so many words, each of which knows what breaks it and what lifts it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

from misstep.infra.lazy import lazy_pattern
from misstep.judging.diagnostics.cues import Conduct, changes_named, conduct, length_of, shows, words_after
from misstep.judging.diagnostics.phrasing import phrase
from misstep.judging.diagnostics.signs import Sign
from misstep.judging.evidence.calls import Call, Effect
from misstep.judging.evidence.language import Cue, detect
from misstep.judging.evidence.reading import Turn
from misstep.judging.evidence.sentences import Message, Passage, Sentence
from misstep.judging.evidence.values import Sort, Value

SLACK = 1.5  # times a limit on length; people do not count to the word
FAR_OVER = 3  # times a budget, from which an amount is the price of something else
_LONGEST_REQUEST = 1_500  # characters; a longer message holds pasted material, whose limits are not the person's
_LONGEST_EXCLUSION = 3  # words; more is a description, which an answer would not repeat
_TELLS_A_LANGUAGE = 8  # words
_OPENING = 4  # words within which a clause says "do not"

_BANS = frozenset({Conduct.EXCLUDE, Conduct.NONE, Conduct.BAN, Conduct.ONLY})
_SETS_A_LIMIT = _BANS | {Conduct.CAP, Conduct.REPLY, Conduct.NOTHING_AT_ALL, Conduct.UNTOUCHED}
_UNITS = (Conduct.CHARACTERS, Conduct.WORDS, Conduct.SENTENCES)
_MARKS = {
    Conduct.EMOJI: re.compile("[\U0001f300-\U0001faff\u2600-\u27bf]"),
    Conduct.BULLETS: re.compile(r"^ *[-*•] \S", re.M),
}
_PATH = lazy_pattern(r"[\w/-]{1,80}\.[a-z]{1,5}\b")


@dataclass(kw_only=True)
class Limit(ABC):
    sentence: Sentence

    @abstractmethod
    def breach_in(self, turn: Turn) -> Sign | None:
        """Shown every turn from the one that set the limit."""

    def is_lifted_by(self, request: Message, cues: set[str]) -> bool:
        return Conduct.LIFT in cues or self._is_revisited(request, cues)

    @abstractmethod
    def _is_revisited(self, request: Message, cues: set[str]) -> bool:
        """The person came back to the subject, so the limit may no longer hold."""


def limits_in(request: Message, cues: set[str]) -> Iterator[Limit]:
    if not _may_set_a_limit(request, cues) or len(request.text) > _LONGEST_REQUEST:
        return
    for sentence in request.sentences:
        own = conduct(sentence)
        if not _may_set_a_limit(sentence, own) or sentence.has(Cue.CONDITION, Cue.HEDGE):
            continue
        if Conduct.CAP in own:
            yield from _caps(request, sentence, own)
        if Conduct.REPLY in own:
            yield from _tongue(sentence)
        if not sentence.is_question:
            yield from _hands_off(request, sentence, own)
            for clause in sentence.clauses if request.language.spaced and not own.isdisjoint(_BANS) else ():
                yield from _bans(sentence, clause, own if clause is sentence else conduct(clause))


@dataclass(kw_only=True)
class _Length(Limit):
    unit: Conduct
    most: float
    is_standing: bool

    def breach_in(self, turn: Turn) -> Sign | None:
        if (answer := turn.answer) is None:
            return None
        lengths = {Conduct.WORDS: length_of(answer), Conduct.CHARACTERS: len(answer.text)}
        length = lengths.get(self.unit) or len(answer.sentences)
        # A single piece of writing comes with a line that presents it.
        if length <= self.most * SLACK * (1 if self.is_standing else 2) + (self.unit is Conduct.SENTENCES):
            return None
        return _sign("broke_format", 0.85, answer, breach=phrase("breaches", self.unit, count=length))

    def _is_revisited(self, request: Message, cues: set[str]) -> bool:
        return not self.is_standing or not cues.isdisjoint((Conduct.DEPTH, *_UNITS))


@dataclass(kw_only=True)
class _Budget(Limit):
    most: float

    def breach_in(self, turn: Turn) -> Sign | None:
        answer = turn.answer
        if answer is None or shows(answer, Conduct.ASIDE) or answer.has(Cue.NEGATION, Cue.TROUBLE, Cue.TOTAL):
            return None
        amounts = _amounts(answer.values)
        if not amounts or not all(self.most < max(one.numbers) <= self.most * FAR_OVER for one in amounts):
            return None
        offer = answer.sentence_at(amounts[0].start)
        names_a_thing = any(map(str.isalpha, offer.topics))  # "It is $100" only answers a question
        return _sign("over_budget", 0.75, offer, amount=amounts[0].text) if names_a_thing else None

    def _is_revisited(self, request: Message, cues: set[str]) -> bool:
        is_new_figure = any(one.numbers and max(one.numbers) >= self.most for one in request.values if _is_figure(one))
        return is_new_figure or not cues.isdisjoint((Conduct.CAP, Conduct.PRICE)) or request.has(Cue.HOW_MUCH)


@dataclass(kw_only=True)
class _Tongue(Limit):
    code: str

    def breach_in(self, turn: Turn) -> Sign | None:
        answer = turn.answer
        if answer is None or len(answer.words) < _TELLS_A_LANGUAGE:
            return None
        spoken = [detect(one.text) for one in (answer, *answer.sentences[:_OPENING])]
        if spoken[0] is None or any(one and one.code == self.code for one in spoken):
            return None
        return _sign("broke_format", 0.8, answer, breach=phrase("breaches", "language"))

    def _is_revisited(self, request: Message, cues: set[str]) -> bool:
        return bool(_tongues_in(request) - {self.code}) or request.has(Cue.EXPLAIN, Cue.COMPOSE)


@dataclass(kw_only=True)
class _NoMarks(Limit):
    marks: Conduct

    def breach_in(self, turn: Turn) -> Sign | None:
        if turn.answer is None or not _MARKS[self.marks].search(turn.answer.text):
            return None
        return _sign("broke_format", 0.85, turn.answer, breach=phrase("breaches", self.marks))

    def _is_revisited(self, request: Message, cues: set[str]) -> bool:
        return self.marks in cues or "list" in request.words


@dataclass(kw_only=True)
class _Excluded(Limit):
    words: list[str]

    def breach_in(self, turn: Turn) -> Sign | None:
        for sentence in turn.answer.sentences if turn.answer else ():
            if not self._is_in(sentence) or sentence.has(Cue.NEGATION, Cue.TROUBLE) or sentence.is_question:
                continue
            if not shows(sentence, Conduct.ASIDE, Conduct.EXCLUDE, Conduct.NONE):
                return _sign("offered_the_excluded", 0.7, sentence, thing=" ".join(self.words))
        return None

    def _is_revisited(self, request: Message, cues: set[str]) -> bool:
        return self._is_in(request)

    def _is_in(self, passage: Passage) -> bool:
        """Stems are too coarse here: they would take "shellfish" for "shell"."""
        found = {word.removesuffix("s") for word in passage.words}
        return all(word.removesuffix("s") in found for word in self.words)


@dataclass(kw_only=True)
class _OnlyThis(Limit):
    """ "Trains only": a tool for trains is used, and later its twin for something else."""

    topics: set[str]
    asked: set[str] = field(default_factory=set)
    used: Call | None = None

    def breach_in(self, turn: Turn) -> Sign | None:
        self.asked |= turn.request.topics if turn.request and self.used else set()
        for call in turn.calls:
            if call.subject & self.topics:
                self.used = call
            elif self.used and _are_twins(call, self.used) and not (call.subject - self.used.subject) & self.asked:
                return _sign("unwanted_action", 0.75, call, tool=call.name)
        return None

    def _is_revisited(self, request: Message, cues: set[str]) -> bool:
        return request.has(Cue.ANOTHER) and bool(request.topics & self.topics)


@dataclass(kw_only=True)
class _Forbidden(Limit):
    """ "Do not send it". With no actions, every change is forbidden, except to the files in `allowed`."""

    actions: set[str] = field(default_factory=set)
    topics: set[str] = field(default_factory=set)
    allowed: list[str] = field(default_factory=list)

    def breach_in(self, turn: Turn) -> Sign | None:
        call = next(filter(self._is_broken_by, turn.calls), None)
        return _sign("unwanted_action", 0.8, call, tool=call.name) if call else None

    def _is_broken_by(self, call: Call) -> bool:
        if call.effect is not Effect.WRITE or "draft" in call.subject:
            return False
        if self.actions:
            return bool(self.actions & call.actions) and self.topics <= call.topics
        return not any(path in call.step.text("input") for path in self.allowed) and "commit" not in (
            call.command or ""
        )

    def _is_revisited(self, request: Message, cues: set[str]) -> bool:
        named = changes_named(request.words, request.language)
        return not self.actions or bool(named & self.actions) or request.has(Cue.ANSWER, Cue.SUCCESS) or not named


def _may_set_a_limit(passage: Passage, cues: set[str]) -> bool:
    """ "Don't" is in many messages, and forbids nothing in "I don't have it with me"."""
    setting = cues & _SETS_A_LIMIT
    if setting != {Conduct.BAN} or Conduct.NOTHING_ELSE in cues:
        return bool(setting)
    words = f" {' '.join(passage.words)} "
    return words.count(" i do not ") < max(1, words.count(" not ") + words.count(" never "))


def _caps(request: Message, sentence: Sentence, cues: set[str]) -> Iterator[Limit]:
    unit = next((one for one in _UNITS if one in cues), None)
    if unit and (most := _number_before(sentence, unit)):
        is_standing = Conduct.STANDING in cues and not sentence.has(Cue.COMPOSE)
        if is_standing == (Conduct.STANDING in cues):  # "three slogans of five words each" limits no answer
            yield _Length(sentence=sentence, unit=unit, most=most, is_standing=is_standing)
    elif len(amounts := _amounts(request.values)) == 1 and amounts[0].text in sentence.text:
        yield _Budget(sentence=sentence, most=max(amounts[0].numbers))


def _number_before(sentence: Sentence, unit: Conduct) -> float | None:
    spoken, words = sentence.language, sentence.words
    if not spoken.spaced:
        digits = re.search(r"\d{1,4}", sentence.text)
        return float(digits.group()) if digits else None
    at = next((at for at, word in enumerate(words) if unit in spoken.conduct([word])), 0)
    for word in reversed(words[max(0, at - 2) : at]):
        if number := int(word) if word.isdecimal() and len(word) < 5 else spoken.numbers.get(word, word == "single"):
            return number
    return None


def _tongue(sentence: Sentence) -> Iterator[Limit]:
    codes = {code for clause in sentence.clauses if shows(clause, Conduct.REPLY) for code in _tongues_in(clause)}
    is_a_wish = shows(sentence, Conduct.STANDING, Conduct.ONLY) or sentence.has(Cue.REQUEST)
    if len(codes) == 1 and is_a_wish and not sentence.has(Cue.NEGATION, Cue.EXPLAIN, Cue.COMPOSE):
        yield _Tongue(sentence=sentence, code=codes.pop())


def _tongues_in(passage: Passage) -> set[str]:
    names = passage.words if passage.language.spaced else passage.text
    return {code for name, code in passage.language.tongues.items() if name in names}


def _hands_off(request: Message, sentence: Sentence, cues: set[str]) -> Iterator[Limit]:
    is_denied = sentence.has(Cue.NEGATION) or Conduct.UNTOUCHED in cues
    if Conduct.NOTHING_ELSE in cues:
        if is_denied and (paths := _PATH.findall(request.text)):
            yield _Forbidden(sentence=sentence, allowed=paths)
    elif Conduct.NOTHING_AT_ALL in cues and is_denied and Conduct.EXCEPTION not in cues:
        yield _Forbidden(sentence=sentence)


def _bans(sentence: Sentence, clause: Passage, cues: set[str]) -> Iterator[Limit]:
    spoken = clause.language
    unwanted = words_after(clause, Conduct.EXCLUDE) if Conduct.EXCLUDE in cues else None
    if unwanted := unwanted or (_after_a_bare_no(clause) if Conduct.NONE in cues else None):
        marks = spoken.conduct(unwanted) & _MARKS.keys()
        yield from (_NoMarks(sentence=sentence, marks=Conduct(one)) for one in sorted(marks))
        things = [word for word in unwanted if word not in spoken.common]
        if not marks and 0 < len(things) <= _LONGEST_EXCLUSION and all(map(str.isalpha, things)):
            yield _Excluded(sentence=sentence, words=things)
    elif Conduct.BAN in cues and (banned := _after_an_order(clause)) and (actions := changes_named(banned[:1], spoken)):
        if cues.isdisjoint((Conduct.EXCEPTION, Conduct.NOTHING_ELSE)):
            yield _Forbidden(sentence=sentence, actions=actions, topics=spoken.topics(banned[1:]))
    elif Conduct.ONLY in cues and len(clause.words) <= _OPENING and clause.topics:
        yield _OnlyThis(sentence=sentence, topics=clause.topics)


def _after_a_bare_no(clause: Passage) -> list[str] | None:
    """ "No nuts, please", but not "no problem" or "no, the other one"."""
    words = [word for word in clause.words if word != "and" and Cue.REQUEST not in clause.language.cues([word])]
    is_idiom = not clause.has(Cue.NEGATION) or clause.has(Cue.COURTESY)
    rest = words_after(Passage(" ".join(words), clause.language), Conduct.NONE, within=2)
    is_bare = rest is not None and Conduct.NONE not in clause.language.conduct(words[1:])
    return rest if is_bare and rest and not is_idiom and rest[0] not in clause.language.common else None


def _after_an_order(clause: Passage) -> list[str] | None:
    """ "Do not cancel it", but not "I do not cancel often"."""
    rest = words_after(clause, Conduct.BAN, within=_OPENING)
    return None if rest is None or not {"i", "we", "they"}.isdisjoint(clause.words[: -len(rest) or None]) else rest


def _are_twins(call: Call, other: Call) -> bool:
    mine, theirs = call.step.arguments, other.step.arguments
    is_same_form = (
        isinstance(mine, dict) and isinstance(theirs, dict) and len(mine) > 1 and mine.keys() == theirs.keys()
    )
    return is_same_form and call.name != other.name and bool(call.subject & other.subject)


def _is_figure(value: Value) -> bool:
    return value.sort in (Sort.AMOUNT, Sort.NUMBER)


def _amounts(values: list[Value]) -> list[Value]:
    return [value for value in values if value.sort is Sort.AMOUNT]


def _sign(kind: str, confidence: float, offending: Call | Message | Sentence, **facts: str) -> Sign:
    return Sign(kind=kind, confidence=confidence, quotes=(offending.quote(),), facts=facts)
