"""Names and plain words in a text entry, for which a tool of the same run gives another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from misstep.infra.lazy import lazy_pattern
from misstep.judging.evidence.calls import Call, leaves, name_words, name_words_of
from misstep.judging.evidence.contradictions import gives_rules
from misstep.judging.evidence.language import language, stems
from misstep.judging.evidence.reading import Reading
from misstep.runs.model import Step
from misstep.wire.vocabulary import Kind

# Every entry is held against every field of every result, so all three are bounded.
_MOST_CHARACTERS, _MOST_FIELDS, _MOST_STEPS = 4_000, 60, 12

_WORD = r"[^\W\d_]\w{0,39}(?:[-./@]\w{1,40}){0,5}"  # also baggage-desk, legacy_refund, docs.example.com
_TERM = (
    rf"(?<![\w./@-])(?:[A-Z][a-zA-Z]{{0,39}}(?: [A-Z][a-zA-Z]{{0,39}}){{1,3}}(?![\w/@-])|{_WORD})"  # also Royal Mail
)
_TERMS = lazy_pattern(_TERM)
_SUCCESSOR = lazy_pattern(
    r"\b(?i:use|(?:renamed|moved|changed|switched) to|(?:replaced|superseded) (?:by|with)|now called"
    rf"|(?:must|should) be|expected|did you mean):? (?:the )?(?P<quote>['\"`“‘]?)(?P<term>{_TERM})"
)
_ANOTHER_CHOICE = lazy_pattern(r"\S?(?:,| or) (?:or )?\S+(?:[,.]|$| or )")
_ADVICE_END = lazy_pattern(r"\s*(?:[.;!?)]|instead|$)")
_CLAUSE_END = lazy_pattern(r"[;\n]|[.!?,](?:\s|$)|\s(?:and|but|or|so)\s")
_CONDITION = lazy_pattern(
    r"\b(?:if|unless|when|whenever|where|whose|while|until|once)\b", re.I
)  # on each case's own value
_STATEMENT = lazy_pattern(rf"(?P<subject>.*)(?: is| are|:) (?:the )?['\"`]?(?P<term>{_TERM})['\"`]?\s*")
_FORMAL = stems("name value current default preferred primary")  # words of a field's name that do not say of what

_HABITUAL = stems("default preferred prefers favourite favorite usual usually previous last former")


@dataclass(frozen=True, kw_only=True)
class StaleTerm:
    read: Step
    call: Call
    stale: str
    actual: str
    is_plain: bool  # the result names all that the entry speaks of, so nothing else can be meant


def stale_terms(reading: Reading) -> Iterator[StaleTerm]:
    """Only where one term of the entry can be meant. What a person or the call's own arguments supplied is an echo."""
    run = reading.run
    reads = [step for step in run.steps if step.kind is Kind.MEMORY_READ and step.output][:_MOST_STEPS]
    calls = [call for call in reading.calls if call.step.kind is not Kind.MEMORY_WRITE][-_MOST_STEPS:] if reads else []
    if not calls:
        return
    asked = "\n".join(step.text("output") for step in (*run.context, *run.steps) if step.kind is Kind.USER)
    used = "\n".join(step.text("output") for step in run.steps if step.is_speech)
    for read, call in ((read, call) for read in reads for call in calls):
        text, given = read.text("output")[:_MOST_CHARACTERS], call.step.text("input")
        pairs = _reported(read.name, text, call, f"{used}\n{given}") if call.worked else _refused(text, call)
        for stale, actual, is_plain in pairs:
            if not any(mentions(source, actual) for source in (text, asked, given)):
                yield StaleTerm(read=read, call=call, stale=stale, actual=actual, is_plain=is_plain)


def mentions(text: str, term: str) -> bool:
    return bool(re.search(_whole(term), text, re.I))


def replaced(text: str, stale: str, actual: str) -> str:
    return re.sub(_whole(stale), lambda _: actual, text)


def _whole(term: str) -> str:
    return rf"(?<![\w-]){re.escape(term)}(?![\w-])"


def _refused(entry: str, call: Call) -> list[tuple[str, str, bool]]:
    """As in "Aurora is closed. Use Borealis". A result that worked may quote a stranger, so its advice is not taken."""
    error = (call.failure or "")[:_MOST_CHARACTERS]
    passed = {value.casefold() for value in call.argument_values} | {call.name.casefold()}
    advice = list(_SUCCESSOR.finditer(error))
    if len(advice) != 1 or _ANOTHER_CHOICE.match(error, advice[0].end()):
        return []  # of several choices, none is the right one
    actual = advice[0]["term"]
    refused = [
        term
        for term, is_name in _terms_in(entry).items()
        if (is_name or term.casefold() in passed) and mentions(error, term)
    ]
    stale = [term for term in refused if term.casefold() in passed] or refused
    ends_there = _ADVICE_END.match(error, advice[0].end())
    is_plain = advice[0]["quote"] or _is_name(actual) or (ends_there and len(stale) == 1 and not _is_name(stale[0]))
    return [(stale[0], actual, False)] if len(stale) == 1 and is_plain else []


def _reported(name: str, entry: str, call: Call, used: str) -> Iterator[tuple[str, str, bool]]:
    """As in `"carrier": "Swiftway"`, where the entry says what the carrier is and the agent went by the entry."""
    topics = _topics(f"{name} {entry}")
    for key, actual in islice(leaves(call.step.result), _MOST_FIELDS):
        about = language("en").topics(name_words(key)) - _FORMAL
        if about and about <= topics and isinstance(actual, str) and _TERMS.fullmatch(actual):
            stale = {term for clause in _CLAUSE_END.split(entry) for term in _values_of(about, clause, name, actual)}
            if len(stale) == 1 and mentions(used, term := stale.pop()) and not mentions(call.step.text("output"), term):
                # A label can be both "free" and "emailed". Only names, or two rules, shut each other out.
                are_rivals = (_is_name(term) and _is_name(actual)) or gives_rules(call)
                yield term, actual, are_rivals and _is_all_named(entry, term, key, call)


def _is_all_named(entry: str, term: str, key: str, call: Call) -> bool:
    """An order's `carrier` need not be "the return carrier", and a booking's `seat` is not "the preferred seat"."""
    named = _topics(f"{key} {call.name} {call.step.text('input')[:_MOST_CHARACTERS]}")
    if _CONDITION.search(entry) or not _topics(entry).isdisjoint(_HABITUAL - named):
        return False
    clause = next((one for one in _CLAUSE_END.split(entry) if mentions(one, term)), "")
    statement = _STATEMENT.fullmatch(clause)
    return statement is None or gives_rules(call) or _topics(statement["subject"]) <= named | _topics("current")


def _values_of(about: set[str], clause: str, name: str, actual: str) -> list[str]:
    """What a clause states that thing to be or, in an entry that is named after it, any name of the same form."""
    if _CONDITION.search(clause):
        return []
    statement = _STATEMENT.fullmatch(clause)
    if statement and _is_subject(about, statement["subject"]):
        return [statement["term"]]
    if not about <= _topics(name):
        return []
    names = (term for term, is_name in _terms_in(clause).items() if is_name)
    return [term for term in names if term[0].isupper() == actual[0].isupper() and not _topics(term) & about]


def _is_subject(about: set[str], words: str) -> bool:
    """ "The return carrier is" speaks of a carrier, and "The carrier's label is" does not."""
    return about <= _topics(words) and bool(about & _topics(" ".join(name_words_of(words)[-1:])))


def _topics(text: str) -> set[str]:
    return language("en").topics(name_words_of(text))


def _terms_in(text: str) -> dict[str, bool]:
    """Each term, and whether it is a name. A capital that begins a sentence does not make one."""
    terms: dict[str, bool] = {}
    for sentence in re.split(r"(?<=[.!?:])\s+|\n", text):
        first, _, rest = sentence.strip().partition(" ")
        terms |= {
            term: terms.get(term, False) or _is_name(term[0].lower() + term[1:]) for term in _TERMS.findall(first)
        }
        terms |= {term: _is_name(term) for term in _TERMS.findall(rest)}
    return {term: is_name for term, is_name in terms.items() if term.lower() not in language("en").common}


def _is_name(term: str) -> bool:
    return not (term.isalpha() and term.islower())
