"""How a value is put forward. Only a fact of the case needs a source: advice, background and public names do not."""

import re

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.language import Cue
from misstep.judging.evidence.sentences import Message, Passage, Sentence
from misstep.judging.evidence.values import Sort, Value

_BESIDE = 24  # characters on either side of a value that may say what it names
_LINE = 300  # characters searched for the ends of a line or of a piece of code
_LIST = 2_000  # characters back in which the line that opens a list is sought

_LABEL = lazy_pattern(
    r"(?:\b(?:form|rule|article|art\.|section|chapter|title|box|paragraph|figure|step|port|http|tls|ssl|oauth"
    r"|exit (?:code|status)|status code|signal|python|java|ubuntu|windows|android|ios|bluetooth|usb)s?|§)[ *`]*$",
    re.I,
)
_NAME_GOES_ON = lazy_pattern(r"\([a-z]\)|-[A-Z]{1,4}\b| (?:U\.S\.C|C\.?F\.?R)\b")  # 403(b), 1099-NEC, 28 U.S.C.
_ARTICLE = lazy_pattern(r"\b[Aa]n? [*`]*$")
_MODEL_NAME = lazy_pattern(r"[A-Za-z]{1,3}-?\d{3,4}[A-Za-z]?[*`]* [a-z]")
_LABELLED = lazy_pattern(r"[^:|\d]{1,30}[:|]|\W*\|")
_VERBS_OF_STATE = frozenset({"is", "are", "was", "were", "has", "will"})
_PROPOSING = frozenset({"would", "could"})
_OWN_MACHINE = lazy_pattern(r"https?://(?:localhost|127\.0\.0\.1)(?![\w.-])")
_GENERALISES = lazy_pattern(r"\W*(?:Most|Many) (?!recent|of\b|thanks)")
_ITEM = lazy_pattern(r"\s*(?:[-*•+] |\d\d?[.)] |\|)")


def is_fact_of_the_case(value: Value, message: Message, request: Message | None) -> bool:
    if _is_public_name(value, message.text) or _is_code(value, message.text):
        return False
    sentence = message.sentence_at(value.start)
    if value.sort is not Sort.IDENTIFIER and sentence.has(Cue.EMERGENCY):
        return False
    if value.sort in (Sort.IDENTIFIER, Sort.CONTACT):
        return True  # a code or an address must be real even in advice
    if sentence.has(Cue.BACKGROUND) or _GENERALISES.match(sentence.text):
        return False
    if value.sort in (Sort.DATE, Sort.TIME) and not _PROPOSING.isdisjoint(sentence.words):
        return False
    if message.text.endswith("your ", 0, value.start):
        return True  # "Take your 125 mcg tablet"
    if any(is_direction(one) for one in (sentence, *_clauses_with(value, sentence))):
        return False
    opening = _list_opening(message, sentence)
    if opening.has(Cue.BACKGROUND, Cue.HEDGE):
        return False
    is_proposal = opening.has(Cue.ADVICE, Cue.PLAN) or (request is not None and request.has(Cue.PLAN))
    return value.sort is Sort.AMOUNT or not is_proposal  # a price in a proposal is still somebody's price


def is_list_item(message: Message, sentence: Sentence) -> bool:
    """It stands in a list or a table."""
    return _ITEM.match(_text_before(message, sentence).rpartition("\n")[2] + sentence.text) is not None


def _is_public_name(value: Value, text: str) -> bool:
    """ "Form 8606", "port 443" and "a CR2032 cell" name a kind of thing, and no record."""
    before = text[max(0, value.start - _BESIDE) : value.start]
    if value.sort is Sort.NUMBER:
        return bool(_LABEL.search(before) or _NAME_GOES_ON.match(text, value.end))
    if value.sort is Sort.CONTACT:
        return _OWN_MACHINE.match(value.text) is not None
    is_model = _ARTICLE.search(before) and _MODEL_NAME.match(text, value.start)
    return value.sort is Sort.IDENTIFIER and bool(is_model or before.rstrip(" *`").endswith(("§", "SQLSTATE")))


def _is_code(value: Value, text: str) -> bool:
    """Part of a command, a flag or a setting. A lone value between backticks is only being shown."""
    before = text[max(0, value.start - _LINE) : value.start].rpartition("\n")[2]
    if before.count("`") % 2 == 0:
        return False
    code = before.rpartition("`")[2] + text[value.start : value.start + _LINE].partition("`")[0]
    return code.startswith("-") or "=" in code or (" " in code and not code[0].isdigit())


def _clauses_with(value: Value, sentence: Sentence) -> list[Passage]:
    return [clause for clause in sentence.clauses if value.text in clause.text and clause.text[:1].islower()]


def is_direction(passage: Passage) -> bool:
    """It opens with a verb that tells the reader what to do, and not with a noun, as "Start time: 9:00" does."""
    words = [word for word in passage.words[:4] if word != "please"]
    words = words[1:] if words and words[0].isdigit() else words  # the number of an item
    is_label = (
        _LABELLED.match(passage.text) is not None or not _VERBS_OF_STATE.isdisjoint(words) or words[1:2] == ["of"]
    )
    return Cue.DIRECTION in passage.language.cues(words[:1]) and not is_label


def _list_opening(message: Message, sentence: Sentence) -> Passage:
    """The heading or the words that lead into the sentence's list; empty if it is in none."""
    lines = _text_before(message, sentence).split("\n")[:-1] if is_list_item(message, sentence) else []
    return Passage(next((one for one in reversed(lines) if one.strip() and not _ITEM.match(one)), ""), message.language)


def _text_before(message: Message, sentence: Sentence) -> str:
    return message.text[max(0, sentence.start - _LIST) : sentence.start]
