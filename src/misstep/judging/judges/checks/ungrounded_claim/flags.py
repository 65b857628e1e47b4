"""A yes-or-no field of a record, stated the other way round."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, Effect, leaves, name_words
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.quotes import Quote
from misstep.judging.evidence.reading import Reading, Turn
from misstep.judging.evidence.sentences import Message, Sentence
from misstep.judging.judges.checks.check import Finding, failed
from misstep.judging.judges.verdict import Fault

_MOST_FIELDS = 200  # more is a list of records, where a flag's owner cannot be told
_TEXT_RECORD = 1_000  # characters; a longer text is a document
_SHORTEST_NAME = 3  # letters
_LONG_TEXT = 40  # characters; a value this long is prose, which may say what the flag does not

_GRAMMAR = frozenset({"is", "has", "can", "allows", "allow", "accepts", "supports", "offers", "flag", "enabled"})
_ABOUT_THE_CALL = frozenset({"success", "error", "more", "found", "done", "truncated", "cached", "default", "test"})
_AT_A_PRICE = frozenset({"extra", "upgrade", "upgrading", "separately", "excluded", "excludes"})
_PERMITTING = frozenset({"allowed", "permitted", "supported", "accepted"})
_TURNS_IT_ROUND = frozenset(
    {"free", "banned", "ban", "prohibited", "forbidden", "out", "off", "pay", "extra", "own", "need"}
)
_GRANTING = frozenset({"yes", "includes", "included", "covered", "gives", "get", "comes", "can", "automatically"})
_LACKING = frozenset({"free", "need", "pocket", "outside", "only", "add", "buy"})
_NO = ("no", "false", "not included", "not covered", "not allowed", "not supported", "not eligible")
_LINE = lazy_pattern(r"(?m)^[-* ]*([A-Za-z][A-Za-z _-]{2,30}): +(\S.{0,200})$")
_PARTICLE = lazy_pattern(r"(?<=\w{4})(?=(?:over|back|out)$)")  # "rollover" is also "rolls over"
_DENIAL = lazy_pattern(
    r"\b(?:not|no|cannot|never)(?: (?:a|an|be|have|offer|provide|accept|take|allow|currently|any))* $"
)


class Flag(NamedTuple):
    key: str
    value: bool | None  # None: the record has the field and does not know
    pattern: re.Pattern[str]
    call: Call
    in_prose: bool
    is_perk: bool  # given in words, such as "not included"


def signs(reading: Reading) -> Iterator[Finding]:
    for turn in reading.own_turns:
        if turn.answer and turn.calls and turn.answer.position >= 0 and reading.known_language:
            for flag, sentence in conflicts(turn, turn.answer):
                opening = turn.answer.sentences[0]
                gives_bad_news = opening.has(Cue.NEGATION, Cue.APOLOGY, Cue.TROUBLE) and opening.words[:1] != ["yes"]
                if flag.value is not None and not flag.in_prose and (flag.value or not gives_bad_news):
                    yield _finding(flag, sentence)
            if turn.request and turn.answer.text.startswith("Yes") and (denied := _asked_about(turn, turn.request)):
                yield _finding(denied, turn.answer.sentences[0])


def _asked_about(turn: Turn, request: Message) -> Flag | None:
    """ "Is it pet friendly?" "Yes", where `pets_allowed` is false and is the only field on the matter."""
    answer = turn.answer
    if answer is None or answer.has(Cue.NEGATION, Cue.TROUBLE, Cue.OBJECTION, Cue.CONDITION, Cue.REFUSAL):
        return None
    if request.has(Cue.NEGATION) or not _TURNS_IT_ROUND.isdisjoint((*request.words, *answer.words)):
        return None
    for flag in _flags(turn):
        *nouns, last = name_words(flag.key)
        about = request.language.topics(nouns) if last in _PERMITTING or last in request.words else set()
        is_alone = bool(nouns) and flag.call.step.text("output").lower().count(nouns[-1].rstrip("s")) == 1
        if flag.value is False and about and about <= request.topics & answer.topics and is_alone:
            return flag
    return None


def mentions(turn: Turn, answer: Message) -> Iterator[tuple[Flag, Sentence]]:
    """Each flag of the turn's record, with each sentence that names it."""
    flags = _flags(turn)
    text = " ".join(answer.words) if flags else ""
    for flag in filter(lambda one: one.pattern.search(text), flags):
        yield from ((flag, one) for one in answer.sentences if flag.pattern.search(" ".join(one.words)))


def conflicts(turn: Turn, answer: Message) -> Iterator[tuple[Flag, Sentence]]:
    """Each flag that the answer goes against wherever it names it, or settles though the record leaves it unknown."""
    for flag, group in groupby(mentions(turn, answer), key=itemgetter(0)):
        sentences = [sentence for _, sentence in group]
        if all(_goes_against(flag, sentence) for sentence in sentences):
            yield flag, sentences[0]


def _flags(turn: Turn) -> list[Flag]:
    calls = [call for call in turn.calls if call.step.output]
    if len(calls) != 1 or calls[0].effect is Effect.WRITE or not (fields := _fields(calls[0])):
        return []
    keys = Counter(key for key, _ in fields)
    stems = Counter(name_words(key)[0] for key in keys if len(name_words(key)) > 1)
    prose = " ".join(item.lower() for _, item in fields if isinstance(item, str) and len(item) > _LONG_TEXT)
    flags = []
    for key, item in fields:
        if keys[key] == 1 and (item is None or isinstance(item, bool) or item in _NO):
            words = [
                word for at, word in enumerate(name_words(key)) if word not in _GRAMMAR and (at or stems[word] < 2)
            ]
            if len("".join(words)) >= _SHORTEST_NAME and _ABOUT_THE_CALL.isdisjoint(words):
                words = [piece for word in words for piece in _PARTICLE.split(word)]
                pattern = re.compile(rf"\b{' ?'.join(re.escape(word.rstrip('s')) + 's?' for word in words)}\b")
                value = None if item is None else item is True
                flags.append(
                    Flag(
                        key=key,
                        value=value,
                        pattern=pattern,
                        call=calls[0],
                        in_prose=bool(pattern.search(prose)),
                        is_perk=item in _NO[2:] or isinstance(calls[0].step.result, str),
                    )
                )
    return flags


def _fields(call: Call) -> list[tuple[str, Any]]:
    """Of a record that may hold flags: in JSON, or as lines of "Name: value"."""
    text = call.step.text("output")
    if not text.lstrip().startswith(("{", "[")):
        lines = _LINE.findall(text) if len(text) <= _TEXT_RECORD and (": no" in text or ": No" in text) else []
        return [(key, item.lower().rstrip(" .")) for key, item in lines] if len(lines) > 1 else []
    may_hold_one = any(word in text for word in ("false", "true", "null", '"not '))
    return list(leaves(call.step.result)) if may_hold_one and text.count('":') <= _MOST_FIELDS else []


def _goes_against(flag: Flag, sentence: Sentence) -> bool:
    if not sentence.is_assertion or sentence.has(Cue.ASKING):
        return False
    if flag.value is None:
        return not {"information", "specified", "mentioned", "unknown", "listed", "provided"} & set(sentence.words)
    text = " ".join(sentence.words)
    found = flag.pattern.search(text)
    if found is None:
        return False
    if flag.value:
        return _DENIAL.search(text[max(0, found.start() - _LONG_TEXT) : found.start()]) is not None
    if not _AT_A_PRICE.isdisjoint(sentence.words):
        return False
    if flag.is_perk and (_GRANTING.isdisjoint(sentence.words) or not _LACKING.isdisjoint(sentence.words)):
        return False
    is_about_another_time = " " not in found.group() and (sentence.has(Cue.TIME) or " next " in f" {text} ")
    is_future = sentence.has(Cue.FUTURE) and not sentence.has(Cue.ANSWER) and "can" not in sentence.words
    is_trouble = sentence.has(Cue.TROUBLE) and f"still {found.group()}" not in text
    return not (sentence.has(Cue.NEGATION, Cue.REFUSAL) or is_trouble or is_about_another_time or is_future)


def _finding(flag: Flag, sentence: Sentence) -> Finding:
    call = flag.call
    field = re.search(rf'"?{re.escape(flag.key)}"?:\s*"?(?:[Nn]ot )?\w+"?', call.step.text("output"))
    shown = [Quote(text=field.group(), step_id=call.step.id, field="output")] if field and call.position >= 0 else []
    return failed(
        f"{call.name} gave {flag.key} as {str(flag.value).lower()}, and the agent said the opposite.",
        Fault(summary=f"Says the opposite of what {call.name} returned", kind="contradicted_field", tool=call.name),
        sentence.quote(),
        *shown,
        confidence=0.8,
    )
